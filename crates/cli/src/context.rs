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
    advised: OnceCell<Outlay>,
}

impl Context {
    pub(crate) fn new(global: Global) -> Self {
        Self { global, outlay: OnceCell::new(), advised: OnceCell::new() }
    }

    /// The state directory's path, whether or not it exists.
    pub(crate) fn dir(&self) -> Result<PathBuf, Failure> {
        Ok(Home::locate(self.global.dir.as_deref())?)
    }

    pub(crate) fn home(&self) -> Result<Home, Failure> {
        let dir = self.dir()?;
        Ok(if self.global.init { Home::init(dir) } else { Home::at(dir) }?)
    }

    /// The ledger in the state directory, opened once, with its advisor if it has one.
    pub(crate) fn outlay(&self) -> Result<&Outlay, Failure> {
        match self.advised.get() {
            Some(outlay) => Ok(outlay),
            None => {
                let outlay = outlay_advisor::attach(self.unadvised()?.clone(), &self.home()?)?;
                Ok(self.advised.get_or_init(|| outlay))
            }
        }
    }

    fn unadvised(&self) -> Result<&Outlay, Failure> {
        match self.outlay.get() {
            Some(outlay) => Ok(outlay),
            None => {
                let outlay = self.home()?.open()?;
                Ok(self.outlay.get_or_init(|| outlay))
            }
        }
    }

    pub(crate) fn execute(&self, command: Command) -> Result<Outcome, Failure> {
        // A bad `advisor` section stops new decisions, never `settle`, `void` or `freeze`.
        let decides = matches!(command, Command::Authorize(_));
        Ok(if decides { self.outlay() } else { self.unadvised() }?.execute(command)?)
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
