//! Anchors: copies of checkpoints kept where the journal's owner cannot rewrite them.

mod client;
mod folder;
mod place;
mod publish;
mod read;

pub use place::Anchor;
use place::Place;
pub use read::{AnchorAudit, AnchorReport};
