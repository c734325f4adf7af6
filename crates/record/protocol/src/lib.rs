//! What is said to a ledger, and what it answers: [`Command`], [`Outcome`] and [`Error`].
//!
//! The same values go to a ledger in this process and, as JSON, to a server. [`Authority`] is the
//! trait that both implement. This crate decides nothing and stores nothing, so a client, a guard
//! or a price list that depends on it links no engine and no ledger.

mod authority;
pub mod command;
pub mod effects;
mod error;
mod outcome;
pub mod parts;
mod permit;
pub mod view;

pub use authority::{Authority, Exclusive};
pub use command::Command;
pub use error::{Code, Error};
pub use outcome::{ActionOutcome, Outcome, State};
pub use permit::Permit;

/// The machine's clock.
pub fn now() -> outlay_core_types::Timestamp {
    let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    let micros = i64::try_from(since_epoch.as_micros()).unwrap_or(i64::MAX);
    outlay_core_types::Timestamp::from_micros(micros)
}
