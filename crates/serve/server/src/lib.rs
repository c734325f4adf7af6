//! The outlay server: every command at `POST /v1/<command>`, behind tokens with roles.
//!
//! ```no_run
//! use outlay::Home;
//! use outlay_server::{Server, Settings};
//!
//! let home = Home::at("/var/lib/outlay")?;
//! let server = Server::bind(&home, home.open()?, Settings::read(&home)?)?;
//! eprintln!("listening on {}", server.url());
//! server.run(|_service| Ok(()));
//! # Ok::<(), outlay::Error>(())
//! ```

mod access;
mod body;
mod call;
mod committer;
mod health;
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
mod shares;
#[cfg(feature = "sign-in")]
mod sign_in;
mod signals;
mod stored;
mod token;
#[cfg(feature = "traces")]
mod traces;
mod wait;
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
