//! A proxy between an MCP client and a server, which has each `tools/call` decided first.
//!
//! It speaks stdio and streamable HTTP on both sides. It passes messages on rather than
//! implementing the protocol, so client and server agree on a version between themselves.

mod calls;
mod catalog;
mod headers;
mod lines;
mod listen;
mod message;
mod reply;
mod session;
mod settings;
mod stdio;
mod upstream;

pub use settings::Settings;
pub use upstream::Server;

use calls::Calls;
use outlay::gate::{Authority, Gate};
use std::{
    fmt::Display,
    io::{self, Write},
    net::TcpListener,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// One server behind one ledger.
#[derive(Clone)]
pub struct Proxy {
    gate: Gate,
    settings: Arc<Settings>,
    server: Server,
}

/// Why the proxy could not start, or had to stop.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Proxy {
    /// A proxy in front of this server.
    pub fn new(ledger: impl Authority + 'static, settings: Settings, server: Server) -> Self {
        let gate = Gate::new(ledger).with_warnings(|unrecorded| log(&unrecorded.to_string()));
        Self { gate, settings: Arc::new(settings), server }
    }

    /// Serves one client on standard input and output, until it leaves or a signal comes.
    pub fn serve_stdio(&self) -> Result<(), Error> {
        let served = stdio::serve(self);
        self.gate.flush(Gate::LAST_WAIT);
        served
    }

    /// Serves clients at `/mcp` until a signal comes, and calls `ready` once it does. Beyond
    /// loopback they need a `token`.
    pub fn serve_http(
        self,
        listener: TcpListener,
        token: Option<String>,
        ready: impl FnOnce(),
    ) -> Result<(), Error> {
        let gate = self.gate.clone();
        let served = listen::serve(self, listener, token, ready);
        gate.flush(Gate::LAST_WAIT);
        served
    }

    fn calls(&self, run: Option<String>) -> Calls {
        Calls::new(self.gate.clone(), self.settings.clone(), run)
    }
}

impl Error {
    fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One line for the operator, with no control character from a client or a server.
fn log(text: &str) {
    let line = text.trim_end().replace(char::is_control, "\u{fffd}");
    drop(writeln!(io::stderr(), "outlay mcp: {line}"));
}

fn random_id() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(Error::new)?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

/// Catches the signals from now on, and resolves at the first. It needs a runtime.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
