//! The audit engine: canonical entries, the hash chain, and verification that reports every problem.
//!
//! The chain shows edits. Only an outside anchor shows a cut tail.
//!
//! ```
//! use outlay_audit::{ChainCheck, Draft, Head, ProblemKind};
//! use outlay_core_types::Timestamp;
//!
//! let mut draft = Draft::new("freeze", "{}");
//! draft.seal("reason", r#""an incident""#, [7; 16]);
//! let mut head = Head::default();
//! let first = head.append(Timestamp::EPOCH, &draft);
//! let second = head.append(Timestamp::EPOCH, &Draft::new("thaw", "{}"));
//!
//! let mut check = ChainCheck::default();
//! check.push(&first.replace("an incident", "a drill"));
//! check.push(&second);
//! assert_eq!(check.problems()[0].kind, ProblemKind::Commitment);
//! ```

#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod chain;
mod draft;
mod entry;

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
