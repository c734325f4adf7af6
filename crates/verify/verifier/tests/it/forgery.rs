//! Lies that are hashed and signed afresh, and edits that are not.

use crate::world::{World, at, edited, forged, items, verify};
use outlay_core_types::Json;
use outlay_evidence::Withhold;
use outlay_verifier::{Derivation, Status};

fn expect(text: &str, status: Status, cause: &str) {
    let report = verify(text);
    assert_eq!(report.status(), status, "{cause}: {:#?}", report.problems);
    assert!(
        report.problems.iter().any(|p| p.detail.contains(cause)),
        "{cause}: {:#?}",
        report.problems
    );
}

fn set(path: &str, value: &str) -> impl FnOnce(&mut Json) {
    move |bundle| *at(bundle, path) = value.parse().unwrap()
}

/// Turns the first decision into an APPROVE, findings and all.
fn approve(bundle: &mut Json) {
    let decision = at(bundle, "entries.0.entry.body.ruling.decision");
    *at(decision, "verdict") = "APPROVE".into();
    *at(decision, "findings.0.verdict") = "APPROVE".into();
}

#[test]
fn signing_afresh_alone_passes_under_the_new_key() {
    let report = verify(&forged(&World::new().bundle("pay"), |_| ()));
    assert_eq!(report.problems, []);
    assert_eq!(report.action.unwrap().signer.unwrap().name(), "forger");
}

#[test]
fn a_changed_verdict_does_not_rederive() {
    let text = World::new().bundle("drop");
    let verdict_alone = set("entries.0.entry.body.ruling.decision.verdict", r#""APPROVE""#);
    expect(&forged(&text, verdict_alone), Status::DoesNotRederive, "its own findings");
    expect(&forged(&text, approve), Status::DoesNotRederive, "its inputs give REJECT by policy");
    expect(&edited(&text, approve), Status::Tampered, "does not give its hash");
    assert_eq!(verify(&forged(&text, approve)).status().exit_code(), 2);
}

#[test]
fn no_label_makes_a_lie_pass_or_an_honest_decision_unevaluable() {
    let mut world = World::new();
    let text = world.bundle("drop");
    let engines = || set("policies.0.entry.body.engines", r#"["magic"]"#);
    let semantics = || set("entries.0.entry.body.ruling.semantics", "99");
    let lie = forged(&text, approve);
    expect(&forged(&lie, engines()), Status::DoesNotRederive, "its inputs give REJECT");
    expect(&forged(&lie, semantics()), Status::Degraded, "not-evaluable");
    expect(&forged(&lie, set("policies", "[]")), Status::Degraded, "integrity-only");
    assert_eq!(verify(&forged(&text, engines())).action.unwrap().derivation, Derivation::Rederived);
    assert_eq!(
        verify(&forged(&text, semantics())).action.unwrap().derivation,
        Derivation::NotEvaluable
    );

    let mut plain = World::empty(r#"{"version": 1, "name": "reads-no-arguments"}"#, Vec::new());
    plain.run(r#"{"authorize": {"id": "a", "amount": "3", "args": {"x": 1}}}"#);
    expect(
        &forged(&plain.withholding("a", &[Withhold::Args]), approve),
        Status::DoesNotRederive,
        "give REVIEW",
    );
}

#[test]
fn changed_inputs_and_impossible_steps_do_not_rederive() {
    let text = World::new().bundle("pay");
    let lie = |edit: Box<dyn FnOnce(&mut Json)>, cause| {
        expect(&forged(&text, edit), Status::DoesNotRederive, cause)
    };
    for (path, value, cause) in [
        ("entries.0.entry.body.request.amount", r#""0.5""#, "its inputs give APPROVE"),
        ("entries.0.entry.body.ruling.snapshot.standing.frozen", "true", "REJECT by freeze"),
        (
            "entries.0.entry.body.ruling.snapshot.tallies.extra",
            r#"[[1, "1.000000"]]"#,
            "other totals",
        ),
        ("entries.0.entry.body.ruling.decision.review.quorum", "1", "other readings"),
        ("entries.0.entry.body.request.upstream", r#"["left"]"#, "does not name"),
        ("entries.0.entry.body.extra", "1", "not a well-formed"),
        ("entries.1.entry.body.result", r#""held""#, "another result"),
        ("entries.2.entry.body.by", r#""ANA ""#, "another result"),
        ("entries.2.entry.body.by", r#""default""#, "is the agent"),
        ("entries.2.entry.at", r#""2026-03-04T09:00:00.000000Z""#, "deadline"),
        ("entries.4.entry.body.id", r#""other""#, "not about this action"),
        ("entries.5.entry.body.amount", r#""4.600000""#, "cannot follow"),
        ("policies.0.entry.body.document.name", r#""other""#, "gives its digest"),
        ("entries", "[]", "does not begin"),
    ] {
        lie(Box::new(set(path, value)), cause);
    }
    lie(
        Box::new(|bundle| drop(items(bundle, "entries").drain(1..3))),
        "the action is pending by then",
    );
    lie(Box::new(|bundle| items(bundle, "entries").swap(1, 2)), "out of order");
}

#[test]
fn stripping_a_part_never_passes() {
    let text = World::new().bundle("pay");
    let unsigned = edited(&text, set("signature", "null"));
    expect(&unsigned, Status::Degraded, "not signed");
    expect(&edited(&unsigned, set("checkpoint", "null")), Status::Degraded, "no signed checkpoint");
    expect(&edited(&unsigned, set("entries.0.proof", "null")), Status::Degraded, "no proof");
    expect(&edited(&unsigned, set("entries.0.proof", "[]")), Status::Tampered, "does not include");
    expect(
        &edited(&unsigned, set("entries.0.entry.open.args.value", "{}")),
        Status::Tampered,
        "commitment",
    );
    expect(&edited(&unsigned, set("upstream", "{}")), Status::Tampered, "no signed link");
    expect(&edited(&text, set("attached", "{}")), Status::Tampered, "changed or removed");
    expect(&edited(&text, set("entries.0.entry.open", "{}")), Status::Tampered, "signature");
    expect(&edited(&text, set("policy", "{}")), Status::Tampered, "unknown field `policy`");
}

#[test]
fn an_entry_of_a_newer_kind_is_not_evaluable() {
    let text = forged(&World::new().bundle("pay"), set("entries.5.entry.kind", r#""novel""#));
    expect(&text, Status::Degraded, "needs a newer outlay");
}
