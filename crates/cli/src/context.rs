//! What every command shares: where the ledger is, and how to answer.

use crate::cli::Global;
use crate::exit::{Ended, Exit, Failure};
use crate::{output, show};
use outlay::{Command, Home, Outcome, Outlay};
use std::cell::OnceCell;
use std::path::PathBuf;

pub(crate) struct Context {
    pub(crate) global: Global,
    outlay: OnceCell<Outlay>,
}

impl Context {
    pub(crate) fn new(global: Global) -> Self {
        Self { global, outlay: OnceCell::new() }
    }

    /// The state directory's path, whether or not it exists.
    pub(crate) fn dir(&self) -> Result<PathBuf, Failure> {
        Ok(Home::locate(self.global.dir.as_deref())?)
    }

    pub(crate) fn home(&self) -> Result<Home, Failure> {
        let dir = self.dir()?;
        Ok(if self.global.init { Home::init(dir) } else { Home::at(dir) }?)
    }

    /// The ledger in the state directory, opened once.
    pub(crate) fn outlay(&self) -> Result<&Outlay, Failure> {
        match self.outlay.get() {
            Some(outlay) => Ok(outlay),
            None => {
                let outlay = self.home()?.open()?;
                Ok(self.outlay.get_or_init(|| outlay))
            }
        }
    }

    pub(crate) fn execute(&self, command: Command) -> Result<Outcome, Failure> {
        Ok(self.outlay()?.execute(command)?)
    }

    /// Runs a command and prints its outcome.
    pub(crate) fn answer(&self, command: Command) -> Ended {
        let name = command.name();
        self.print(name, &self.execute(command)?)?;
        Ok(Exit::DONE)
    }

    pub(crate) fn print(&self, command: &str, outcome: &Outcome) -> Result<(), Failure> {
        self.say(|| outcome.to_json(), || show::outcome(command, outcome))
    }

    /// Prints one answer, in the form that was asked for.
    pub(crate) fn say<J: ToString>(
        &self,
        json: impl FnOnce() -> J,
        for_people: impl FnOnce() -> String,
    ) -> Result<(), Failure> {
        output::print(&if self.global.json { json().to_string() } else { for_people() })
    }
}
