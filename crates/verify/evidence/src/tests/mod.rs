//! Tests of the parts that need no ledger, and what they share.

mod keys;
mod notes;
mod trees;
mod witness;

use crate::key::{Role, SecretKey};
use outlay_core_types::Digest;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

const ORIGIN: &str = "example.org/journal";

fn log_key(seed: u8) -> SecretKey {
    SecretKey::from_seed(ORIGIN, Role::Log, &[seed; 32])
}

fn hashes(count: u64) -> Vec<Digest> {
    (0..count).map(|index| Digest::untagged(&[&index.to_be_bytes()])).collect()
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() }
}

/// The text with a few bytes changed, added or removed.
fn mutated(text: String) -> impl Strategy<Value = String> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(b"\n +=019Aa".as_slice())];
    prop::collection::vec((any::<prop::sample::Index>(), byte, 0..3), 1..4).prop_map(move |edits| {
        let mut bytes = text.clone().into_bytes();
        for (at, byte, how) in edits {
            let at = at.index(bytes.len());
            match how {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
