//! A ruling cannot be put together from a decision.

use outlay_core_types::{Decision, Digest};
use outlay_governor::Ruling;

fn forge(decision: Decision, policy: Digest) -> Ruling {
    Ruling { decision, policy }
}

fn main() {}
