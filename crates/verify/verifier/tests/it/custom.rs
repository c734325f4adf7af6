//! Decisions that a custom engine took part in.

use crate::world::{World, verify};
use outlay_core_types::{Case, Engine, Facts, Finding, Findings, Tally, Verdict};
use outlay_verifier::{Derivation, Status, Verifier};
use std::sync::Arc;

struct Veto;

impl Engine for Veto {
    fn name(&self) -> &'static str {
        "veto"
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        out.add(Finding::new(Verdict::Reject, "no", "never"));
    }
}

#[test]
fn they_are_not_evaluable_without_the_engine_and_rederived_with_it() {
    let mut world = World::empty(r#"{"version": 1, "name": "p"}"#, vec![Arc::new(Veto)]);
    world.run(r#"{"authorize": {"id": "a", "amount": "1"}}"#);
    let text = world.bundle("a");

    let without = verify(&text);
    assert_eq!(without.status(), Status::Degraded);
    assert_eq!(without.action.unwrap().derivation, Derivation::NotEvaluable);
    assert_eq!(Verifier::with_engines(vec![Arc::new(Veto)]).verify(&text).unwrap().problems, []);
}
