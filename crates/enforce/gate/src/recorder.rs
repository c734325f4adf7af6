//! Records how an action ended, however long the store is away.

use outlay_core_types::Name;
use outlay_protocol::{ActionOutcome, Authority, Code, Command, Error};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::{fmt, thread, time::Duration};

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A close or a withdrawal that the ledger has not taken. The action keeps its hold meanwhile.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unrecorded {
    /// The action's id.
    pub id: Name,
    /// What the ledger answered.
    pub error: Error,
    /// The store is away, and the gate goes on trying for as long as this process lives.
    pub is_retried: bool,
}

#[derive(Clone)]
pub(crate) struct Recorder {
    pub(crate) authority: Arc<dyn Authority>,
    pub(crate) patience: Duration,
    pub(crate) warn: Arc<dyn Fn(&Unrecorded) + Send + Sync>,
    backlog: Arc<AtomicUsize>,
}

/// Counts in the backlog until it is dropped, however its thread ends.
struct Waiting(Arc<AtomicUsize>);

impl Recorder {
    pub(crate) fn new(authority: Arc<dyn Authority>) -> Self {
        Self {
            authority,
            patience: Duration::ZERO,
            warn: Arc::new(|_| {}),
            backlog: Arc::default(),
        }
    }

    pub(crate) fn backlog(&self) -> usize {
        self.backlog.load(SeqCst)
    }

    /// Sends the commands in order, and gives the last one's answer.
    pub(crate) fn record(
        &self,
        id: &str,
        commands: Vec<Command>,
    ) -> Result<ActionOutcome, Unrecorded> {
        let error = match self.send_all(&commands) {
            Err(error) if is_transient(&error) => error,
            answer => return answer.map_err(|error| self.report(id, error, false)),
        };
        // Each close has a thread to itself. None can begin while the store is away, so there are
        // no more threads than actions that were running.
        self.backlog.fetch_add(1, SeqCst);
        let waiting = Waiting(self.backlog.clone());
        let (sender, answer) = mpsc::channel();
        let (recorder, own_id) = (self.clone(), Name::new(id));
        let retrying = thread::Builder::new().name("outlay-close".into()).spawn(move || {
            let answer = recorder.retry(&commands);
            drop(sender.send(answer.map_err(|error| recorder.report(&own_id, error, false))));
            drop(waiting);
        });
        (answer.recv_timeout(self.patience))
            .unwrap_or_else(|_| Err(self.report(id, error, retrying.is_ok())))
    }

    fn retry(&self, commands: &[Command]) -> Result<ActionOutcome, Error> {
        let mut pause = FIRST_PAUSE;
        loop {
            thread::sleep(pause);
            match self.send_all(commands) {
                Err(error) if is_transient(&error) => pause = LONGEST_PAUSE.min(pause * 2),
                answer => return answer,
            }
        }
    }

    fn send_all(&self, commands: &[Command]) -> Result<ActionOutcome, Error> {
        let mut answer = Err(Error::new(Code::Internal, "there was nothing to record"));
        for command in commands {
            answer = self.send(command.clone());
            if answer.as_ref().is_err_and(is_transient) {
                break;
            }
        }
        answer
    }

    /// A receipt that is too large or too deep for the journal must not cost us the observation.
    fn send(&self, command: Command) -> Result<ActionOutcome, Error> {
        match (self.authority.execute(command.clone()), command) {
            (Err(error), Command::Observe(mut observe))
                if error.code == Code::Invalid && observe.observation.receipt.is_some() =>
            {
                observe.observation.receipt = None;
                observe.observation.detail = Some(format!("its receipt was dropped: {error}"));
                self.send(observe.into())
            }
            (answer, _) => answer?.into_action(),
        }
    }

    fn report(&self, id: &str, error: Error, is_retried: bool) -> Unrecorded {
        let unrecorded = Unrecorded { id: Name::new(id), error, is_retried };
        (self.warn)(&unrecorded);
        unrecorded
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl fmt::Display for Unrecorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let yet = if self.is_retried { " yet" } else { "" };
        write!(f, "the end of {:?} could not be recorded{yet}: {}", self.id, self.error)
    }
}

impl std::error::Error for Unrecorded {}

impl From<Unrecorded> for Error {
    fn from(unrecorded: Unrecorded) -> Self {
        unrecorded.error
    }
}

/// Sending a close again is safe even when it may have arrived: a second one moves no money.
fn is_transient(error: &Error) -> bool {
    matches!(error.code, Code::Unavailable | Code::Uncertain)
}
