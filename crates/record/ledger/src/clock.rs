//! Where the ledger gets the time.

use outlay_core_types::{Duration, Timestamp};
use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

/// A clock, which may jump either way. The ledger's own time never follows it backwards.
pub trait Clock: Send + Sync {
    /// The time now.
    fn now(&self) -> Timestamp;
}

/// The machine's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        outlay_protocol::now()
    }
}

/// A clock that moves only when told to. Its clones move with it.
#[derive(Clone, Debug, Default)]
pub struct ScriptedClock(Arc<AtomicI64>);

impl ScriptedClock {
    /// A clock that stands at `start` until it is moved.
    pub fn new(start: Timestamp) -> Self {
        Self(Arc::new(start.micros().into()))
    }

    /// Moves the clock to this instant.
    pub fn set(&self, now: Timestamp) {
        self.0.store(now.micros(), Ordering::SeqCst);
    }

    /// Moves the clock on.
    pub fn advance(&self, by: Duration) {
        self.set(self.now().plus(by));
    }
}

impl Clock for ScriptedClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_micros(self.0.load(Ordering::SeqCst))
    }
}
