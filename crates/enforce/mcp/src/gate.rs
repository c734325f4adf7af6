//! A tool call's life in the ledger: decided, perhaps reviewed, attempted, and then observed.

use crate::{Settings, catalog::tightened, log, message::Message, reply::Reply};
use outlay::boundary::{Authority, Warrant};
use outlay::ledger::effects::{Begin, Observation, Observe, Source};
use outlay::types::{Name, control};
use outlay::{ActionOutcome, Command, Error, Json, Risk, Verdict};
use outlay_toolcall::{Mapping, Places, Proposal, explain};
use std::{sync::Arc, time::Duration};

pub(crate) struct Gate {
    ledger: Arc<dyn Authority>,
    settings: Arc<Settings>,
    places: Places,
    run: Option<Name>,
}

/// A call that has been decided.
pub(crate) struct Decided {
    /// What the server is to be sent.
    pub(crate) message: Message,
    asked: Json,
    mapping: Mapping,
    proposal: Proposal,
}

/// A call that has been claimed. Only this lets a `tools/call` reach the server.
pub(crate) struct Running {
    warrant: Warrant,
    /// The arguments as the client wrote them, and as they are after any rewrite.
    pub(crate) asked: Json,
    pub(crate) arguments: Json,
    free_on_error: bool,
}

/// Why a call does not run, in words for the model.
pub(crate) type Refused = String;

impl Gate {
    pub(crate) fn new(
        ledger: Arc<dyn Authority>,
        settings: Arc<Settings>,
        run: Option<String>,
    ) -> Self {
        // Each server has its own idea of where a relative path starts.
        let places = Places::new(None, settings.home.clone());
        Self { ledger, places, run: settings.run.clone().or(run.map(Name::from)), settings }
    }

    pub(crate) fn decide(
        &self,
        mut message: Message,
        annotated: Option<Risk>,
    ) -> Result<Decided, Refused> {
        let tool = message.subject().unwrap_or_default();
        let mut mapping = self.settings.mapping(tool);
        mapping.risk = tightened(mapping.risk, annotated);
        let proposal = mapping.propose(tool, message.arguments(), &self.places, |mut request| {
            (request.agent, request.run) = (self.settings.agent.clone(), self.run.clone());
            self.execute(request)
        });
        let proposal = proposal.map_err(|error| error.message)?;
        let asked = message.arguments().clone();
        if proposal.arguments != asked {
            message.set(&["params"], "arguments", proposal.arguments.clone());
        }
        Ok(Decided { message, asked, mapping, proposal })
    }

    /// Waits for a person, for at most `patience`.
    pub(crate) fn wait(&self, call: &mut Decided, patience: Duration) -> Result<(), Refused> {
        let outcome =
            call.outcome().await_answer(Some(patience), |id| self.execute(Command::show(id)));
        call.proposal.outcome = outcome.map_err(|error| error.message)?;
        Ok(())
    }

    /// Records the attempt and claims the action, or else leaves nothing held.
    pub(crate) fn begin(&self, call: &Decided) -> Result<Running, Refused> {
        let outcome = call.outcome();
        if !outcome.proceed {
            return Err(explain(outcome));
        }
        let mut begin = Begin::new(&outcome.id);
        let objection = self.objection(call);
        begin.objection = objection.clone();
        let warrant =
            self.execute(begin).map(|mut begun| Warrant::take(&mut begun)).map_err(|error| {
                self.withdraw(&outcome.id);
                error.message.replace(", which stays held", "").replace(" stays held", "")
            })?;
        let why = || objection.unwrap_or_else(|| "its constraints admit nothing".into());
        Ok(Running {
            warrant: warrant.ok_or_else(|| format!("{} (action {})", why(), outcome.id))?,
            asked: call.asked.clone(),
            arguments: call.proposal.arguments.clone(),
            free_on_error: call.mapping.free_on_error == Some(true),
        })
    }

    fn objection(&self, call: &Decided) -> Option<String> {
        let Decided { message, mapping, proposal, .. } = call;
        let limits = &proposal.outcome.constraints;
        let was_reviewed = proposal.outcome.verdict != Verdict::Approve;
        let tool = message.subject().unwrap_or_default();
        let targets_now = || mapping.describe(tool, &proposal.arguments, &self.places);
        let watches_answer = limits.max_size_mb.is_some() || limits.timeout_seconds.is_some();
        Some(if limits.max_rows.is_some() {
            "the proxy cannot enforce max_rows".into()
        } else if limits.timeout_seconds.is_some_and(|seconds| seconds.millionths() == 0) {
            "timeout_seconds is 0, which admits nothing".into()
        } else if watches_answer && message.param("task").is_some() {
            "the proxy cannot limit the size or time of a task".into()
        } else if let Some(most) = limits.max_size_mb
            && proposal.arguments.to_string().len() as u128 > most.millionths()
        {
            format!("the arguments are larger than max_size_mb allows: {} bytes", most.millionths())
        } else if let Some(doubt) = mapping.doubt(&proposal.request).filter(|_| !was_reviewed) {
            format!("no rule can approve a line that has {doubt}")
        } else if was_reviewed && targets_now().ok().as_ref() != Some(&proposal.request) {
            "its paths lead elsewhere than when it was reviewed".into()
        } else {
            return None;
        })
    }

    /// A call's later rounds are not decided again, but whatever stops a claim stops them.
    pub(crate) fn resume(&self, call: &Running) -> Result<(), Refused> {
        const STOPS: [&str; 3] = [control::FREEZE, control::SANCTIONS, control::IDENTITY];
        let mut request = call.warrant.request().clone().dry_run();
        request.id = None;
        let now = self.execute(request).map_err(|error| error.message)?;
        let mut rejections = now.reasons.iter().filter(|f| f.verdict == Some(Verdict::Reject));
        let stop = rejections.find(|finding| STOPS.contains(&finding.control.as_str()));
        stop.map_or(Ok(()), |stop| Err(stop.detail.to_string()))
    }

    /// Frees the hold, or the place in the queue, of a call that was never sent.
    pub(crate) fn withdraw(&self, id: &str) {
        report(id, self.execute(Command::void(id)));
    }

    pub(crate) fn observe(&self, call: &Running, observation: Observation) {
        let id = call.warrant.id();
        report(id, self.execute(Observe::new(id, Source::Adapter, observation)));
    }

    fn execute(&self, command: impl Into<Command>) -> Result<ActionOutcome, Error> {
        self.ledger.execute(command.into())?.into_action()
    }
}

impl Decided {
    pub(crate) fn outcome(&self) -> &ActionOutcome {
        &self.proposal.outcome
    }
}

impl Running {
    pub(crate) fn id(&self) -> &Name {
        self.warrant.id()
    }

    pub(crate) fn tool(&self) -> Option<&str> {
        self.warrant.request().tool.as_deref()
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        let micros = self.warrant.constraints().timeout_seconds?.millionths();
        Some(Duration::from_micros(u64::try_from(micros).unwrap_or(u64::MAX)))
    }

    /// What the server's answer says of the effect. A tool that fails may have done its work.
    pub(crate) fn observation(&self, answer: &Reply) -> Observation {
        let failed = answer.is_error() || answer.raw(&["result", "isError"]) == Some("true");
        match failed {
            _ if answer.is_rejection() => Observation::absent("the server rejected the request"),
            true if self.free_on_error => Observation::absent("the tool reported an error"),
            true => Observation::applied().detail("the tool reported an error"),
            false => Observation::applied(),
        }
    }

    /// Why the client may not have this answer.
    pub(crate) fn objection_to(&self, answer: &Reply) -> Option<&'static str> {
        let limits = self.warrant.constraints();
        let is_task = || answer.raw(&["result", "resultType"]) == Some(r#""task""#);
        match limits.max_size_mb {
            Some(most) if answer.text().len() as u128 > most.millionths() => {
                Some("it is larger than max_size_mb allows")
            }
            Some(_) if is_task() => Some("it is a task, whose size cannot be limited"),
            _ if limits.timeout_seconds.is_some() && is_task() => {
                Some("it is a task, whose time cannot be limited")
            }
            _ => None,
        }
    }
}

fn report<T>(id: &str, result: Result<T, Error>) {
    if let Err(error) = result {
        log(&format!("action {id} could not be closed: {error}"));
    }
}
