//! What the proxy adds to the gate: how a tool call is described, and what its answer says.

use crate::{Settings, catalog::tightened, message::Message, reply::Reply};
use outlay::gate::{self, Admission, Gate, Limit, Observation, Reason, Runner};
use outlay::types::{Name, control};
use outlay::{ActionOutcome, Json, Risk, Verdict};
use outlay_toolcall::{Mapping, Places, Proposal, explain};
use std::{sync::Arc, time::Duration};

/// One session's way to the gate.
pub(crate) struct Calls {
    gate: Gate,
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
    action: gate::Running,
    /// The arguments as the client wrote them, and as they are after any rewrite.
    pub(crate) asked: Json,
    pub(crate) arguments: Json,
    free_on_error: bool,
}

/// Why a call does not run, in words for the model.
pub(crate) type Refused = String;

impl Calls {
    pub(crate) fn new(gate: Gate, settings: Arc<Settings>, run: Option<String>) -> Self {
        // Each server has its own idea of where a relative path starts.
        let places = Places::new(None, settings.home.clone());
        Self { gate, places, run: settings.run.clone().or(run.map(Name::from)), settings }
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
            self.gate.ask(request)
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
        let outcome = self.gate.wait(call.outcome().clone(), Some(patience));
        call.proposal.outcome = outcome.map_err(|error| error.message)?;
        Ok(())
    }

    /// Records the attempt and claims the action, or else leaves nothing held.
    pub(crate) fn begin(&self, call: &Decided) -> Result<Running, Refused> {
        let runner = Runner::new("the proxy")
            .enforcing(&[Limit::Size, Limit::Time])
            .sending(call.proposal.arguments.to_string().len())
            .objecting(self.objection(call))
            .one_off();
        match self.gate.start(call.outcome().clone(), &runner).map_err(|error| error.message)? {
            Admission::Running(action) => Ok(Running {
                action: *action,
                asked: call.asked.clone(),
                arguments: call.proposal.arguments.clone(),
                free_on_error: call.mapping.free_on_error == Some(true),
            }),
            Admission::Refused(refused) if refused.reason != Reason::NotAllowed => {
                Err(format!("{refused} (action {})", refused.outcome.id))
            }
            other => Err(explain(other.outcome())),
        }
    }

    fn objection(&self, call: &Decided) -> Option<String> {
        let Decided { message, mapping, proposal, .. } = call;
        let limits = &proposal.outcome.constraints;
        let was_reviewed = proposal.outcome.verdict != Verdict::Approve;
        let tool = message.subject().unwrap_or_default();
        let targets_now = || mapping.describe(tool, &proposal.arguments, &self.places);
        let watches_answer = limits.max_size_mb.is_some() || limits.timeout_seconds.is_some();
        if watches_answer && message.param("task").is_some() {
            Some("the proxy cannot limit the size or time of a task".into())
        } else if !was_reviewed {
            let doubt = mapping.doubt(&proposal.request)?;
            Some(format!("no rule can approve a line that has {doubt}"))
        } else if targets_now().ok().as_ref() != Some(&proposal.request) {
            Some("its paths lead elsewhere than when it was reviewed".into())
        } else {
            None
        }
    }

    /// A call's later rounds are not decided again, but whatever stops a claim stops them.
    pub(crate) fn resume(&self, call: &Running) -> Result<(), Refused> {
        const STOPS: [&str; 3] = [control::FREEZE, control::SANCTIONS, control::IDENTITY];
        let mut request = call.action.request().clone().dry_run();
        request.id = None;
        let now = self.gate.ask(request).map_err(|error| error.message)?;
        let mut rejections = now.reasons.iter().filter(|f| f.verdict == Some(Verdict::Reject));
        let stop = rejections.find(|finding| STOPS.contains(&finding.control.as_str()));
        stop.map_or(Ok(()), |stop| Err(stop.detail.to_string()))
    }

    /// Frees the hold, or the place in the queue, of a call that was never sent.
    pub(crate) fn withdraw(&self, id: &str) {
        drop(self.gate.withdraw(id));
    }
}

impl Decided {
    pub(crate) fn outcome(&self) -> &ActionOutcome {
        &self.proposal.outcome
    }
}

impl Running {
    pub(crate) fn id(&self) -> &Name {
        self.action.id()
    }

    pub(crate) fn tool(&self) -> Option<&str> {
        self.action.request().tool.as_deref()
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.action.limits().timeout
    }

    /// The gate logs a close that cannot be recorded, and tries again.
    pub(crate) fn close(self, seen: Observation) {
        drop(self.action.close(seen));
    }

    /// Closes a call whose question the client never answered. The tool may have acted before it asked.
    pub(crate) fn abandon(self) {
        let why = "the tool asked for input, and got none";
        let seen = match self.free_on_error {
            true => Observation::absent(why),
            false => Observation::applied().estimated().detail(why),
        };
        self.close(seen);
    }

    /// What the server's answer says of the effect. A tool that fails may have done its work.
    pub(crate) fn observation(&self, answer: &Reply) -> Observation {
        let failed = answer.is_error() || answer.raw(&["result", "isError"]) == Some("true");
        match failed {
            _ if answer.is_unprocessed() => Observation::absent("the server rejected the request"),
            true if self.free_on_error => Observation::absent("the tool reported an error"),
            true if answer.is_rejection() => Observation::unknown(
                "the server found something invalid, perhaps after the tool had acted",
            ),
            true => Observation::applied().detail("the tool reported an error"),
            false => Observation::applied(),
        }
    }

    /// Why the client may not have this answer.
    pub(crate) fn objection_to(&self, answer: &Reply) -> Option<&'static str> {
        let limits = self.action.limits();
        let is_task = || answer.raw(&["result", "resultType"]) == Some(r#""task""#);
        match limits.max_bytes {
            Some(most) if answer.text().len() as u64 > most => {
                Some("it is larger than max_size_mb allows")
            }
            Some(_) if is_task() => Some("it is a task, whose size cannot be limited"),
            _ if limits.timeout.is_some() && is_task() => {
                Some("it is a task, whose time cannot be limited")
            }
            _ => None,
        }
    }
}
