#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod chain;
mod draft;
mod entry;
mod rewrite;

#[doc(hidden)]
pub use chain::Examined;
pub use chain::{ChainCheck, Problem, ProblemKind};
pub use draft::{Draft, Head, Salt};
pub use entry::{Entry, EntryError};

use outlay_core_types::{Domain, Finding, Verdict, control};

/// The version of the entry format.
pub const FORMAT: u32 = 1;

/// The longest entry, in bytes. A policy with long sanctions lists is the largest kind.
pub const MAX_ENTRY_BYTES: usize = 64 << 20;

const ENTRY: Domain = Domain::new("outlay/entry/v1");
const SEALED: Domain = Domain::new("outlay/sealed/v1");

/// The finding for a decision that could not be recorded, and so may not proceed.
#[doc(hidden)]
pub fn append_failed(cause: &str) -> Finding {
    let detail = alloc::format!("the decision could not be recorded, so nothing is held: {cause}");
    let mut finding = Finding::new(Verdict::Reject, "append-failed", detail);
    finding.control = control::AUDIT.into();
    finding
}
