//! Seeded properties of the vocabulary, checked against simple oracles.
#![cfg(test)]

mod amount;
mod glob;
mod json;
mod number;
mod parsers;
mod resource;
mod types;

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Text made of pieces that mean something to a parser, which random characters rarely do.
fn text_of(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..=most).prop_map(|pieces| pieces.concat())
}
