//! Evidence about a journal that others can check: checkpoints, anchors, a witness and bundles.

mod anchor;
mod checkpoint;
mod compare;
mod error;
mod files;
mod key;
mod keyring;
mod merkle;
#[cfg(test)]
mod tests;
mod tree;
mod witness;

pub use anchor::{Anchor, AnchorAudit, AnchorReport};
pub use checkpoint::Checkpoint;
pub use compare::{AnchorCheck, AnchorState, Comparison, compare, leaf_of};
pub use error::Error;
pub use key::PublicKey;
pub use keyring::Keyring;
pub use merkle::TreeHead;
pub use witness::{Refusal, Witness};
