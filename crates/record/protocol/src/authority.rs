//! Whatever runs commands: a ledger in this process, or a server's.

use crate::{Command, Error, Outcome};
use outlay_core_types::Constraints;
use std::sync::{Mutex, PoisonError};

/// A ledger that can be asked, such as an `outlay::Outlay` or an `outlay_client::Client`.
pub trait Authority: Send + Sync {
    fn execute(&self, command: Command) -> Result<Outcome, Error>;

    /// Runs commands in order, in one transaction if it can, and gives an answer for each.
    fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        commands.into_iter().map(|command| self.execute(command)).collect()
    }

    /// Why it cannot keep the constraints that are the ledger's to keep.
    #[doc(hidden)]
    fn objection(&self, _constraints: &Constraints) -> Option<String> {
        None
    }
}

/// A connection that one thread uses at a time. In a [`Mutex`] it is an [`Authority`].
pub trait Exclusive: Send {
    fn execute(&mut self, command: Command) -> Result<Outcome, Error>;
}

impl<T: Exclusive> Authority for Mutex<T> {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.lock().unwrap_or_else(PoisonError::into_inner).execute(command)
    }
}
