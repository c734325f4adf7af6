//! A governor for AI agents. One call decides, holds the budget and leaves evidence.
//!
//! ```
//! use outlay::{Home, Request};
//!
//! # let folder = tempfile::tempdir()?;
//! # let dir = folder.path();
//! let outlay = Home::init(dir)?.open()?;
//!
//! let request = Request::new().amount("0.25").counterparty("acme").resource("/data/quote");
//! let outcome = outlay.authorize(request)?;
//! assert!(outcome.proceed, "{}", outcome.reason());
//!
//! let permit = outlay.claim(&outcome.id)?;
//! // Pay here, and then say what it really cost.
//! outlay.settle(permit.id(), Some("0.20".parse()?))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod advice;
mod anchors;
mod async_handle;
mod database;
mod enforce;
mod group;
mod handle;
mod home;
mod policy_file;
mod retention;
pub mod scenario;

pub use advice::Advisor;
pub use async_handle::AsyncOutlay;
pub use group::{Check, Pending};
pub use handle::Outlay;
pub use home::{Home, NoLedger};
pub use outlay_core_types::{Amount, Channel, Engine, Json, Request, Resource, Risk, Verdict};
pub use outlay_evidence as evidence;
pub use outlay_ledger::{ActionOutcome, Audit, Code, Command, Error, Outcome, Permit, State};
pub use {
    outlay_boundary as boundary, outlay_config as config, outlay_core_types as types,
    outlay_gate as gate, outlay_ledger as ledger,
};
