//! From a request to the right to run it.

use crate::recorder::Recorder;
use crate::{Objection, Observation, Reason, Refused, Runner, Running, Unrecorded};
use outlay_core_types::{Name, Request};
use outlay_protocol::effects::{Observe, Source};
use outlay_protocol::{ActionOutcome, Authority, Code, Command, Error};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How often a wait looks again.
const POLL: Duration = Duration::from_millis(100);

/// Stands between a runner and its effects. Clones are cheap, and any number of gates, in any
/// processes, may share a ledger.
#[derive(Clone)]
pub struct Gate {
    recorder: Recorder,
}

/// What the gate says to a request.
#[derive(Debug)]
#[must_use = "an action that is running or pending keeps its hold or its review"]
pub enum Admission {
    /// It must not run.
    Refused(Box<Refused>),
    /// It waits for a person. [`Gate::wait`] for them and then [`Gate::start`] it, or [`Gate::withdraw`] it.
    Pending(Box<ActionOutcome>),
    /// It is held and claimed, and this caller alone may run it.
    Running(Box<Running>),
}

impl Gate {
    /// How long a process that is about to end should wait for a store that is away.
    pub const LAST_WAIT: Duration = Duration::from_secs(20);

    /// A gate that answers to this ledger or server.
    pub fn new(authority: impl Authority + 'static) -> Self {
        Self { recorder: Recorder::new(Arc::new(authority)) }
    }

    /// Makes a close wait this long for a store that is away, before it returns and goes on trying
    /// in the background. The default is not to wait.
    #[must_use]
    pub fn with_patience(mut self, patience: Duration) -> Self {
        self.recorder.patience = patience;
        self
    }

    /// Tells `warn` of each close or withdrawal that could not be recorded.
    #[must_use]
    pub fn with_warnings(mut self, warn: impl Fn(&Unrecorded) + Send + Sync + 'static) -> Self {
        self.recorder.warn = Arc::new(warn);
        self
    }

    /// The ledger or server that it answers to.
    pub fn authority(&self) -> &dyn Authority {
        &*self.recorder.authority
    }

    /// Runs any command that is about one action.
    pub fn ask(&self, command: impl Into<Command>) -> Result<ActionOutcome, Error> {
        self.authority().execute(command.into())?.into_action()
    }

    /// Decides a request and, if it may proceed, claims it. After an error, nothing may run.
    pub fn admit(&self, mut request: Request, runner: &Runner) -> Result<Admission, Error> {
        if !runner.is_one_off {
            return self.start(self.ask(request)?, runner);
        }
        let id = request.id.clone().map_or_else(|| fresh_id("a"), Ok)?;
        request.id = Some(id.clone());
        // Nobody else knows this id, so the claim can share the decision's transaction and its sync.
        let mut commands = vec![request.into()];
        if self.authority().commits_together() {
            let mut begin = runner.begin(&id, runner.objection.as_ref());
            begin.if_unconstrained = true;
            commands.push(begin.into());
        }
        let answers = self.authority().execute_all(commands);
        let mut answers = answers.into_iter().map(|answer| answer?.into_action());
        let decided =
            answers.next().unwrap_or_else(|| Err(Error::new(Code::Internal, "no answer")));
        match (decided, answers.next()) {
            (Err(error), _) if error.code == Code::Uncertain => Err(self.abandon(&id, error)),
            (Ok(_), Some(Ok(begun))) => Ok(self.admitted(begun, runner.objection.clone())),
            (decided, _) => self.start(decided?, runner),
        }
    }

    /// The second half of [`Gate::admit`], for a runner that must see the decision first or that
    /// has waited for a person. `decided` is the answer to `authorize`, `show` or [`Gate::wait`].
    pub fn start(&self, mut decided: ActionOutcome, runner: &Runner) -> Result<Admission, Error> {
        decided.request = None;
        if decided.is_pending() {
            return Ok(Admission::Pending(decided.into()));
        }
        if !decided.proceed {
            return Ok(refused(Reason::of(&decided), decided));
        }
        let objection = runner.objection_to(&decided.constraints);
        match self.ask(runner.begin(&decided.id, objection.as_ref())) {
            Ok(begun) => Ok(self.admitted(begun, objection)),
            Err(error) if matches!(error.code, Code::WrongState | Code::Forbidden) => {
                let reason = objection.map_or(Reason::Stopped(error), Reason::Objection);
                self.not_claimed(&decided.id, reason, runner)
            }
            Err(error) if runner.is_one_off => Err(self.abandon(&decided.id, error)),
            Err(error) => Err(error),
        }
    }

    /// Blocks until the action is no longer pending or `patience` runs out, and gives it as it then
    /// stands. A review outlives a server's restart, and so does the wait, until the review expires.
    pub fn wait(
        &self,
        mut outcome: ActionOutcome,
        patience: Option<Duration>,
    ) -> Result<ActionOutcome, Error> {
        let started = Instant::now();
        while outcome.is_pending() {
            let left = patience.map_or(POLL, |patience| patience.saturating_sub(started.elapsed()));
            if left.is_zero() {
                break;
            }
            std::thread::sleep(left.min(POLL));
            let is_open = outcome.expires.is_some_and(|expires| outlay_protocol::now() < expires);
            match self.ask(Command::show(&outcome.id)) {
                Err(error) if error.code == Code::Unavailable && is_open => {}
                shown => outcome = shown?,
            }
        }
        Ok(outcome)
    }

    /// Frees the hold, or the place in the queue, of an action that was never claimed.
    pub fn withdraw(&self, id: &str) -> Result<ActionOutcome, Unrecorded> {
        self.recorder.record(id, vec![Command::void(id)])
    }

    /// Records what somebody has learnt of an attempt, such as its destination when asked later.
    pub fn observe(
        &self,
        id: &str,
        source: Source,
        seen: Observation,
    ) -> Result<ActionOutcome, Unrecorded> {
        self.recorder.record(id, vec![Observe::new(id, source, seen).into()])
    }

    /// How many closes and withdrawals are still being tried in the background.
    pub fn backlog(&self) -> usize {
        self.recorder.backlog()
    }

    /// Waits at most `patience` for the backlog to be recorded, and says whether it was. What is
    /// left when the process ends stays held, and `outlay reconcile` lists it.
    pub fn flush(&self, patience: Duration) -> bool {
        let started = Instant::now();
        while self.backlog() > 0 && started.elapsed() < patience {
            std::thread::sleep(POLL);
        }
        self.backlog() == 0
    }

    /// Reads the ledger's answer to an attempt: either the claim, or a refusal on the record.
    fn admitted(&self, mut begun: ActionOutcome, objection: Option<Objection>) -> Admission {
        drop(begun.take_permit());
        match begun.request.take().filter(|_| begun.proceed && begun.claimed) {
            Some(request) => Admission::Running(Running::new(self.clone(), *request, begun).into()),
            None => refused(objection.map_or_else(|| Reason::of(&begun), Reason::Objection), begun),
        }
    }

    /// The ledger took no attempt: either somebody was quicker, or the action may not run now.
    fn not_claimed(&self, id: &str, reason: Reason, runner: &Runner) -> Result<Admission, Error> {
        let mut outcome = self.ask(Command::show(id))?;
        outcome.request = None;
        if !std::mem::take(&mut outcome.proceed) {
            return Ok(refused(Reason::of(&outcome), outcome));
        }
        if runner.is_one_off {
            match self.withdraw(id) {
                Ok(voided) => outcome = voided,
                Err(failure) => outcome.warnings.push(failure.to_string()),
            }
        }
        Ok(refused(reason, outcome))
    }

    /// Ends a one-off action after `error` has hidden how far it came. It was certainly never run.
    fn abandon(&self, id: &str, error: Error) -> Error {
        let unsent = Observe::new(id, Source::Adapter, Observation::absent("it was never started"));
        // The caller is given the first error, and the gate's warnings hear of this one.
        drop(self.recorder.record(id, vec![unsent.into(), Command::void(id)]));
        error
    }
}

impl Admission {
    /// The action as it stands.
    pub fn outcome(&self) -> &ActionOutcome {
        match self {
            Self::Refused(refused) => &refused.outcome,
            Self::Pending(outcome) => outcome,
            Self::Running(running) => running.outcome(),
        }
    }
}

impl std::fmt::Debug for Gate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}

/// An id that no other action has. The time follows `prefix`, so that new ids sit together in the
/// store's index.
pub fn fresh_id(prefix: &str) -> Result<Name, Error> {
    let random = getrandom::u64().map_err(|error| {
        Error::unavailable(format!("the system gave no random numbers: {error}"))
    })?;
    Ok(format!("{prefix}{:011x}{random:016x}", outlay_protocol::now().micros() / 1000).into())
}

fn refused(reason: Reason, outcome: ActionOutcome) -> Admission {
    Admission::Refused(Box::new(Refused { reason, outcome }))
}
