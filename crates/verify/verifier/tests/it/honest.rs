//! What honest bundles hold, and what the verifier says of them.

use crate::world::{World, verify};
use outlay_evidence::{BundleOptions, Withhold};
use outlay_ledger::State;
use outlay_verifier::{Derivation, Status};

#[test]
fn every_kind_of_action_passes() {
    let mut world = World::new();
    world.run(
        r#"{"authorize": {"id": "bad", "amount": "-1"}}
        {"authorize": {"id": "denied", "amount": "9"}}
        {"deny": {"id": "denied", "by": "ana"}}
        {"authorize": {"id": "voided", "tool": "ls"}}
        {"void": {"id": "voided"}}
        {"dispute": {"id": "pay"}}
        {"approve": {"id": "waiting", "by": "ana"}}
        {"apply": {"policy": {"version": 1, "name": "next", "default": "ESCALATE"}}}
        {"approve": {"id": "waiting", "by": "ben"}}
        {"freeze": {}}
        {"approve": {"id": "waiting", "by": "ana"}}"#,
    );
    use State::*;
    let ends = [("quote", Held), ("pay", Settled), ("drop", Refused), ("bad", Refused)];
    for (id, state) in
        ends.into_iter().chain([("denied", Denied), ("voided", Voided), ("waiting", Refused)])
    {
        let report = verify(&world.bundle(id));
        assert_eq!(report.problems, [], "{id}");
        let action = report.action.unwrap();
        assert_eq!((action.derivation, action.state), (Derivation::Rederived, Some(state)), "{id}");
        assert_eq!(action.policies.len(), if id == "waiting" { 2 } else { 1 });
    }
}

#[test]
fn it_holds_each_upstream_action_once_and_no_other() {
    let text = World::new().bundle("pay");
    let report = verify(&text);
    let mut upstream: Vec<_> =
        report.upstream.iter().map(|one| (one.id.as_str(), one.depth)).collect();
    upstream.sort_unstable();
    assert_eq!(upstream, [("left", 1), ("quote", 0), ("right", 1)]);
    let action = report.action.unwrap();
    assert_eq!(action.depth, 2);
    assert_eq!(action.approvers, ["ana", "Ben"]);
    assert!(
        ["bystander", "unrelated", "secret-table", "waiting"]
            .iter()
            .all(|word| !text.contains(word))
    );
}

#[test]
fn what_is_withheld_is_gone_and_degrades_the_bundle() {
    let mut world = World::new();
    for (withhold, id, gone, derivation) in [
        (Withhold::All, "pay", "secret-", Derivation::IntegrityOnly),
        (Withhold::Args, "pay", "secret-iban", Derivation::IntegrityOnly),
        (Withhold::Args, "drop", "secret-table", Derivation::IntegrityOnly),
        (Withhold::Purpose, "pay", "secret-purpose", Derivation::Rederived),
        (Withhold::Claims, "pay", "secret-claim", Derivation::Rederived),
        (Withhold::Notes, "pay", "secret-note", Derivation::Rederived),
    ] {
        let text = world.withholding(id, &[withhold]);
        assert!(world.bundle(id).contains(gone) && !text.contains(gone));
        let report = verify(&text);
        assert_eq!(report.status(), Status::Degraded, "{:?}", report.problems);
        let action = report.action.unwrap();
        assert_eq!((action.derivation, action.included), (derivation, true));
    }
}

#[test]
fn an_upstream_action_that_is_not_attached_degrades_it() {
    let mut world = World::new();
    world.run(r#"{"authorize": {"id": "elsewhere", "amount": "0.1", "upstream": ["orphan"]}}"#);
    let report = verify(&world.bundle("orphan"));
    assert_eq!((report.status(), report.upstream.len()), (Status::Degraded, 0));
    assert_eq!(report.action.unwrap().missing_upstream, ["elsewhere", "orphan"]);

    let mut options = BundleOptions::default();
    options.depth = Some(1);
    let report = verify(&world.notary().bundle("pay", &options).unwrap().to_string());
    assert_eq!((report.status(), report.upstream.len()), (Status::Degraded, 2));
}

#[test]
fn another_ledgers_bundle_is_attached_under_its_own_key() {
    let mut options = BundleOptions::default();
    options.attach = vec![World::new().bundle("pay").parse().unwrap()];
    let mut world = World::empty(r#"{"version": 1, "name": "ours"}"#, Vec::new());
    world.run(r#"{"authorize": {"id": "ship", "upstream": ["pay"]}}"#);
    world.run(r#"{"authorize": {"id": "alone"}}"#);

    let report = verify(&world.notary().bundle("ship", &options).unwrap().to_string());
    assert_eq!((report.status(), report.upstream.len()), (Status::Pass, 4));
    assert_ne!(report.upstream[0].signer, report.action.unwrap().signer);
    let error = world.notary().bundle("alone", &options).unwrap_err();
    assert_eq!(error.message, r#"cannot attach "pay": no action here builds on it"#);
}

#[test]
fn a_bundle_outlives_the_key_that_signed_it() {
    let mut world = World::new();
    let before = world.bundle("quote");
    world.notary().keys().unwrap().rotate().unwrap();
    let (before, after) = (verify(&before), verify(&world.bundle("quote")));
    assert_eq!((before.status(), after.status()), (Status::Pass, Status::Pass));
    assert_ne!(before.action.unwrap().signer, after.action.unwrap().signer);
}
