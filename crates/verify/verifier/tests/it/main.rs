//! Bundles from a real ledger, honest and forged, through the verifier.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "the helpers of tests")]

mod custom;
mod effects;
mod forgery;
mod honest;
mod mutation;
mod trust;
mod world;
