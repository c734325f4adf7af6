//! Only the governor makes a ruling, and nobody changes one.

use outlay_core_types::{Decision, Digest, Semantics, Verdict};
use outlay_governor::Ruling;

fn forge(decision: Decision, policy: Digest, semantics: Semantics) -> Ruling {
    Ruling::new(decision, policy, semantics)
}

fn loosen(ruling: &mut Ruling) {
    ruling.decision().verdict = Verdict::Approve;
}

fn main() {}
