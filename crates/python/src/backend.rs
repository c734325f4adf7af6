//! Where commands run: a state directory, or a server.

use crate::{connections::Pass, failure};
use outlay::gate::{Authority, Gate};
use outlay::{Command, Error, Home, Outcome, Outlay};
use outlay_client::Client;
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// A governor's way to its ledger.
#[pyclass(frozen, module = "outlay._native")]
pub(crate) struct Handle {
    pub(crate) gate: Gate,
    key: u64,
    dir: Option<PathBuf>,
}

/// Says how to connect. The connection itself is kept where a fork can close it.
struct Address {
    key: u64,
    place: Place,
}

enum Place {
    Directory(Home),
    Server { url: String, token: Option<String> },
}

pub(crate) enum Backend {
    Local { home: Home, plain: Outlay, advised: OnceLock<Outlay> },
    Server(Client),
}

#[pymethods]
impl Handle {
    #[staticmethod]
    fn directory(py: Python<'_>, dir: Option<PathBuf>, init: bool) -> PyResult<Self> {
        let open = || {
            let _pass = Pass::wait()?;
            let dir = Home::locate(dir.as_deref())?;
            let reworded = |error: Error| match error.origin() {
                Some(outlay::NoLedger(dir)) => Error::invalid(format!(
                    "there is no ledger in {}: run `outlay init` there, or pass init=True",
                    dir.display()
                )),
                None => error,
            };
            if init { Home::init(dir) } else { Home::at(dir).map_err(reworded) }
        };
        py.detach(|| Self::new(Place::Directory(open()?))).map_err(failure)
    }

    #[staticmethod]
    fn server(py: Python<'_>, url: String, token: Option<String>) -> PyResult<Self> {
        py.detach(|| Self::new(Place::Server { url, token })).map_err(failure)
    }

    #[getter]
    fn dir(&self) -> Option<PathBuf> {
        self.dir.clone()
    }

    fn execute(&self, py: Python<'_>, name: &str, fields: &str) -> PyResult<String> {
        let execute = || {
            let command = Command::from_parts(name, fields)?;
            self.gate.authority().execute(command).map(|outcome| outcome.to_json())
        };
        py.detach(execute).map_err(failure)
    }

    /// Waits a while for closes that the store has not taken, and says whether none is left.
    fn flush(&self, py: Python<'_>) -> bool {
        py.detach(|| self.gate.flush(Gate::LAST_WAIT))
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| Pass::close(self.key));
    }
}

impl Handle {
    fn new(place: Place) -> Result<Self, Error> {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        let dir = if let Place::Directory(home) = &place { Some(home.dir().into()) } else { None };
        let address = Address { key, place };
        address.with_backend(|_| Ok(()))?;
        Ok(Self { gate: Gate::new(address), key, dir })
    }
}

impl Address {
    fn with_backend<T>(&self, work: impl FnOnce(&Backend) -> Result<T, Error>) -> Result<T, Error> {
        Pass::wait()?.with(self.key, || self.place.connect(), work)
    }
}

impl Authority for Address {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        self.with_backend(|backend| backend.execute(command))
    }
}

impl Drop for Address {
    fn drop(&mut self) {
        Pass::close(self.key);
    }
}

impl Place {
    fn connect(&self) -> Result<Backend, Error> {
        Ok(match self {
            Self::Directory(home) => {
                Backend::Local { home: home.clone(), plain: home.open()?, advised: OnceLock::new() }
            }
            Self::Server { url, token } => Backend::Server(Client::new(url, token.as_deref())?),
        })
    }
}

impl Backend {
    fn execute(&self, command: Command) -> Result<Outcome, Error> {
        match self {
            Self::Server(client) => client.execute(&command),
            // A bad `advisor` section stops new decisions, never `settle`, `void` or `freeze`.
            Self::Local { home, plain, advised } if matches!(command, Command::Authorize(_)) => {
                if let Some(outlay) = advised.get() {
                    return outlay.execute(command);
                }
                let outlay = outlay_advisor::attach(plain.clone(), home)?;
                advised.get_or_init(|| outlay).execute(command)
            }
            Self::Local { plain, .. } => plain.execute(command),
        }
    }
}
