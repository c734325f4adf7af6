//! Decisions that a custom engine took part in.

use crate::world::{World, verify};
use outlay_core_types::{
    Case, Engine, FactSpec, Facts, Finding, Findings, Tally, ValueKind, Verdict,
};
use outlay_ledger::{Command, MemoryStore, Underived};
use outlay_verifier::{Derivation, Status, Verifier};
use std::sync::Arc;

const POLICY: &str = r#"{"version": 1, "name": "p"}"#;

#[derive(Clone, Copy)]
struct Custom {
    name: &'static str,
    version: u32,
    verdict: Verdict,
    facts: &'static [FactSpec],
}

const VETO: Custom = Custom { name: "veto", version: 0, verdict: Verdict::Reject, facts: &[] };

impl Engine for Custom {
    fn name(&self) -> &'static str {
        self.name
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn facts(&self) -> &[FactSpec] {
        self.facts
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        out.add(Finding::new(self.verdict, "no", "never"));
    }
}

fn all(engines: &[Custom]) -> Vec<Arc<dyn Engine>> {
    engines.iter().map(|engine| Arc::new(*engine) as _).collect()
}

fn ask(world: &mut World, id: &str) {
    world.run(&format!(r#"{{"authorize": {{"id": "{id}", "amount": "1"}}}}"#));
}

fn apply(world: &mut World, members: &str) -> Result<(), String> {
    let policy = format!(r#"{{"version": 1, "name": "p"{members}}}"#).parse().unwrap();
    world.ledger.execute(Command::apply(policy)).map(drop).map_err(|error| error.message)
}

/// Audits with these engines and verifies the bundles of `ids`, which must agree. Gives the ids
/// that were derived again.
fn derived(world: &mut Option<World>, engines: &[Custom], ids: &str) -> String {
    let mut reopened = world.take().unwrap().with_engines(all(engines));
    let audit = reopened.ledger.audit(&mut MemoryStore::default(), &mut |_| ()).unwrap();
    assert!(audit.valid, "{:?}", audit.problems);
    assert!(audit.not_rederived_because.keys().all(|why| *why == Underived::EngineMissing));
    let verifier = Verifier::with_engines(all(engines));
    let mut is_derived = |id: &char| {
        let report = verifier.verify(&reopened.bundle(&id.to_string())).unwrap();
        assert!(report.status() <= Status::Degraded, "{:?}", report.problems);
        report.action.unwrap().derivation == Derivation::Rederived
    };
    let derived: String = ids.chars().filter(|id| is_derived(id)).collect();
    assert_eq!(audit.rederived, derived.len() as u64);
    assert_eq!(audit.rederived + audit.not_rederived, ids.len() as u64);
    *world = Some(reopened);
    derived
}

#[test]
fn they_are_not_evaluable_without_the_engine_and_rederived_with_it() {
    let mut world = World::empty(POLICY, all(&[VETO]));
    world.run(r#"{"authorize": {"id": "a", "amount": "1"}}"#);
    let text = world.bundle("a");

    let without = verify(&text);
    assert_eq!(without.status(), Status::Degraded);
    assert_eq!(without.action.unwrap().derivation, Derivation::NotEvaluable);
    assert_eq!(Verifier::with_engines(all(&[VETO])).verify(&text).unwrap().problems, []);
}

#[test]
fn each_decision_is_derived_by_the_version_that_made_it() {
    let first = Custom { version: 1, verdict: Verdict::Escalate, ..VETO };
    let second = Custom { version: 2, verdict: Verdict::Review, ..VETO };
    let mut world = World::empty(POLICY, all(&[VETO]));
    ask(&mut world, "a");
    for (engine, id) in [(first, "b"), (second, "c")] {
        world = world.with_engines(all(&[engine]));
        apply(&mut world, "").unwrap();
        ask(&mut world, id);
    }
    let world = &mut Some(world);
    assert_eq!(derived(world, &[second, VETO, first], "abc"), "abc");
    assert_eq!(derived(world, &[second], "abc"), "c");
    assert_eq!(derived(world, &[VETO], "abc"), "a");
}

#[test]
fn engines_are_picked_by_name_whenever_they_were_added() {
    let other = Custom { name: "other", ..VETO };
    let mut world = World::empty(POLICY, all(&[VETO]));
    ask(&mut world, "a");
    let mut world = world.with_engines(all(&[other, VETO]));
    ask(&mut world, "b");
    let world = &mut Some(world);
    assert_eq!(derived(world, &[VETO, other], "ab"), "ab");
    assert_eq!(derived(world, &[other, VETO], "ab"), "ab");
    assert_eq!(derived(world, &[VETO], "ab"), "a");
}

#[test]
fn a_new_fact_makes_another_version_even_when_nobody_says_so() {
    const FACTS: &[FactSpec] = &[FactSpec::new("veto.new", ValueKind::Bool)];
    let mut world = World::empty(POLICY, all(&[VETO]));
    ask(&mut world, "a");
    assert_eq!(derived(&mut Some(world), &[Custom { facts: FACTS, ..VETO }], "a"), "");
}

#[test]
fn an_engine_is_removed_only_by_a_policy_that_says_so() {
    let mut world = World::empty(POLICY, all(&[VETO]));
    ask(&mut world, "a");
    let mut world = world.with_engines(Vec::new());
    let refusal = apply(&mut world, r#", "default": "ESCALATE""#).unwrap_err();
    assert!(refusal.contains(r#"{name: "veto", enabled: false}"#), "{refusal}");

    apply(&mut world, r#", "engines": [{"name": "veto", "enabled": false}]"#).unwrap();
    ask(&mut world, "b");
    let mut world = world.with_engines(all(&[VETO]));
    ask(&mut world, "c");
    let world = &mut Some(world);
    assert_eq!(derived(world, &[], "abc"), "bc");
    assert_eq!(derived(world, &[VETO], "abc"), "abc");
}

#[test]
fn a_dispositive_engine_and_a_subset_derive_again() {
    let mild = Custom { verdict: Verdict::Review, ..VETO };
    let mut world = World::empty(POLICY, all(&[mild]));
    let entries = r#"[{"name": "veto", "dispositive": true}, {"name": "risk", "enabled": false}]"#;
    apply(&mut world, &format!(r#", "default": "REJECT", "engines": {entries}"#)).unwrap();
    ask(&mut world, "a");
    let world = &mut Some(world);
    assert_eq!(derived(world, &[mild], "a"), "a");
    assert_eq!(derived(world, &[], "a"), "");
}
