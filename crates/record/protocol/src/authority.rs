//! Whatever runs commands: a ledger in this process, or a server's.

use crate::{Command, Error, Outcome};
use std::sync::{Mutex, PoisonError};

/// A ledger that can be asked, such as an `outlay::Outlay` or an `outlay_client::Client`.
pub trait Authority: Send + Sync {
    /// Runs one command, and answers once it is durable. A refusal is an outcome, not an error.
    fn execute(&self, command: Command) -> Result<Outcome, Error>;

    /// Runs commands in order, in one transaction if it can, and gives an answer for each.
    fn execute_all(&self, commands: Vec<Command>) -> Vec<Result<Outcome, Error>> {
        commands.into_iter().map(|command| self.execute(command)).collect()
    }

    /// Whether [`Authority::execute_all`] costs less than running the commands one by one.
    fn commits_together(&self) -> bool {
        false
    }
}

/// A connection that one thread uses at a time. In a [`Mutex`] it is an [`Authority`].
pub trait Exclusive: Send {
    /// Runs one command.
    fn execute(&mut self, command: Command) -> Result<Outcome, Error>;
}

impl<T: Exclusive> Authority for Mutex<T> {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.lock().unwrap_or_else(PoisonError::into_inner).execute(command)
    }
}
