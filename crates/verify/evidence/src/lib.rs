//! Evidence about a journal that others can check: checkpoints, anchors, a witness and bundles.
//!
//! ```
//! use outlay_core_types::Request;
//! use outlay_evidence::{Anchor, AnchorState, BundleOptions, Notary};
//! use outlay_ledger::{Command, Ledger, MemoryStore};
//!
//! # let (keys, elsewhere) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let mut ledger = Ledger::new(MemoryStore::default());
//! ledger.execute(Command::apply(r#"{"version": 1, "name": "demo"}"#.parse()?))?;
//! ledger.execute(Request::new().id("a").amount("4").into())?;
//!
//! let mut notary = Notary::new(&mut ledger, keys.path());
//! let anchor = Anchor::parse("checkpoints", elsewhere.path())?;
//! assert_eq!(notary.publish(&anchor)?.head().size, 2);
//! assert_eq!(notary.status(&anchor)?.state, AnchorState::Consistent);
//! assert!(notary.bundle("a", &BundleOptions::default())?.is_signed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod anchor;
mod bundle;
mod checkpoint;
mod compare;
mod files;
mod journal;
mod key;
mod keyring;
mod merkle;
mod notary;
mod publisher;
mod replay;
#[cfg(test)]
mod tests;
mod tree;
mod witness;

pub use anchor::{Anchor, AnchorAudit, AnchorReport};
pub use bundle::{Bundle, BundleError, BundleOptions, Proven, Withhold};
pub use checkpoint::Checkpoint;
pub use compare::{AnchorState, Comparison, compare, leaf_of};
pub use key::PublicKey;
pub use keyring::Keyring;
pub use merkle::TreeHead;
pub use notary::Notary;
pub use publisher::Publisher;
pub use replay::{Change, Decided, Money, Shift, WhatIf, WhatIfReport};
pub use witness::{Refusal, Witness};

use outlay_ledger::Error;
