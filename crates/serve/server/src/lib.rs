//! The outlay server: every command at `POST /v1/<command>`, behind tokens with roles.
//!
//! ```no_run
//! use outlay::Home;
//! use outlay_server::{Server, Settings};
//!
//! let home = Home::at("/var/lib/outlay")?;
//! let server = Server::bind(&home, home.open()?, Settings::read(&home)?)?;
//! eprintln!("listening on {}", server.url());
//! server.run();
//! # Ok::<(), outlay::Error>(())
//! ```
//!
//! Other routes are added with [`Server::merge`], and reach the ledger through a [`Service`].

mod access;
mod body;
mod committer;
mod connections;
mod log;
mod metrics;
mod openapi;
mod pages;
mod pool;
mod reply;
mod routes;
mod server;
mod service;
mod settings;
mod stall;
mod stored;
mod tls;
mod token;
mod webhooks;

pub use server::Server;
pub use service::Service;
pub use settings::Settings;
pub use token::{NewToken, Role, Token};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What our locks guard is whole at every step, so a panic elsewhere is no reason to stop.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn spawn(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> Result<std::thread::JoinHandle<()>, outlay::Error> {
    let started = std::thread::Builder::new().name(name.into()).spawn(work);
    started.map_err(|error| outlay::Error::unavailable(format!("cannot start a thread: {error}")))
}
