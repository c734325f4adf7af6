//! What every command shares: where the ledger is, and how to answer.

use crate::backend::Backend;
use crate::cli::Global;
use crate::exit::{Ended, Exit, Failure};
use crate::{output, show};
use outlay::config::Document;
use outlay::{Command, Engine, Error, Home, Outcome, Outlay};
use outlay_client::Client;
use outlay_evidence::Publisher;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) struct Context {
    pub(crate) global: Global,
    /// The custom engines that this program is built with.
    pub(crate) engines: Vec<Arc<dyn Engine>>,
    /// Whether the command makes a decision or two at most.
    is_brief: bool,
    outlay: OnceCell<Outlay>,
    advised: OnceCell<Outlay>,
    client: OnceCell<Client>,
}

impl Context {
    pub(crate) fn new(global: Global, engines: Vec<Arc<dyn Engine>>, is_brief: bool) -> Self {
        let (outlay, advised, client) = Default::default();
        Self { global, engines, is_brief, outlay, advised, client }
    }

    /// The state directory's path, whether or not it exists.
    pub(crate) fn dir(&self) -> Result<PathBuf, Failure> {
        Ok(Home::locate(self.global.dir.as_deref())?)
    }

    /// The directory that `--dir` or `OUTLAY_DIR` names, with no search.
    pub(crate) fn named_dir(&self) -> Option<PathBuf> {
        Home::named(self.global.dir.as_deref())
    }

    /// Fails when a server is named, so that no command acts on a local ledger by mistake.
    pub(crate) fn home(&self) -> Result<Home, Failure> {
        if self.has_server() {
            return Err(Failure::invalid(
                "this command needs the state directory: run it there, without --server or OUTLAY_SERVER",
            ));
        }
        let dir = self.dir()?;
        Ok(match self.global.init {
            true => Home::init_with_engines(dir, outlay::config::STARTER_POLICY, &self.engines)?,
            false => Home::at(dir)?.with_engines(&self.engines),
        })
    }

    /// `outlay.yaml`. With a server, its folder need be no state directory.
    pub(crate) fn settings(&self) -> Result<Document, Failure> {
        if !self.has_server() {
            return Ok(self.home()?.settings()?);
        }
        let (named, working) = (self.named_dir(), std::env::current_dir().unwrap_or_default());
        let has_settings = |dir: &&Path| dir.join(Home::SETTINGS).symlink_metadata().is_ok();
        // Settings that are not found would leave every call without its price.
        let dir = match named.as_deref() {
            Some(dir) => Some(dir).filter(has_settings).ok_or_else(|| {
                Failure::invalid(format!("there is no {} in {}", Home::SETTINGS, dir.display()))
            })?,
            None => working.ancestors().find(has_settings).unwrap_or_else(|| {
                output::note("warning: there is no outlay.yaml from here up, so no tool has a price or targets");
                &working
            }),
        };
        Ok(outlay::config::read_settings(&dir.join(Home::SETTINGS)).map_err(Error::invalid)?)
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

    pub(crate) fn unadvised(&self) -> Result<&Outlay, Failure> {
        match self.outlay.get() {
            Some(outlay) => Ok(outlay),
            None => {
                let ledger = self.home()?.connect()?;
                let outlay =
                    Outlay::new(if self.is_brief { ledger.for_few_commands() } else { ledger });
                Ok(self.outlay.get_or_init(|| outlay))
            }
        }
    }

    pub(crate) fn has_server(&self) -> bool {
        self.server().is_some()
    }

    fn server(&self) -> Option<&str> {
        self.global.server_url.as_deref().filter(|url| !url.is_empty())
    }

    /// The server that `--server` names, if it names one.
    pub(crate) fn client(&self) -> Result<Option<&Client>, Failure> {
        match (self.server(), self.global.token.as_deref()) {
            (Some(url), token) if self.client.get().is_none() => {
                let client = Client::new(url, token)?;
                Ok(Some(self.client.get_or_init(|| client)))
            }
            (None, Some(_)) => Err(Failure::invalid("--token needs --server, or OUTLAY_SERVER")),
            _ => Ok(self.client.get()),
        }
    }

    pub(crate) fn backend(&self) -> Result<Backend, Failure> {
        Ok(match self.client()? {
            Some(client) => Backend::Server(client.clone()),
            None => Backend::Local(self.outlay()?.clone()),
        })
    }

    /// For commands that decide nothing, which a bad `advisor` section must not stop.
    pub(crate) fn unadvised_backend(&self) -> Result<Backend, Failure> {
        Ok(match self.client()? {
            Some(client) => Backend::Server(client.clone()),
            None => Backend::Local(self.unadvised()?.clone()),
        })
    }

    /// For commands that run long: publishes to the anchors in `outlay.yaml` until it is dropped.
    pub(crate) fn publish_regularly(&self) -> Result<Vec<Publisher>, Failure> {
        if self.has_server() {
            return Ok(Vec::new());
        }
        let warn = |error: &Error| {
            output::note(&format!(
                "warning: the journal is not anchored: {}",
                output::plain(&error.message)
            ));
        };
        Ok(self.home()?.publish_regularly(warn)?)
    }

    pub(crate) fn execute(&self, command: Command) -> Result<Outcome, Failure> {
        if let Some(client) = self.client()? {
            return Ok(client.execute(&command)?);
        }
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
