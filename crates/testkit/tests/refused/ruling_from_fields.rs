//! A ruling cannot be put together from a decision.

use outlay_core_types::{Decision, Digest, Semantics};
use outlay_governor::Ruling;

fn forge(decision: Decision, policy: Digest, semantics: Semantics) -> Ruling {
    Ruling { decision, policy, semantics }
}

fn main() {}
