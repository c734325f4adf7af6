//! Attempts and observations in bundles.

use crate::world::{World, at, forged, items, verify};
use outlay_core_types::Digest;
use outlay_evidence::Withhold;
use outlay_ledger::effects::{Begin, EffectState, Observation, Observe, Source};
use outlay_verifier::{Status, TrustPolicy};

const INTENT_KEY: Digest = Digest::from_bytes([0xab; 32]);

fn begin(world: &mut World, id: &str) {
    let mut begin = Begin::new(id);
    begin.intent_key = Some(INTENT_KEY);
    world.execute(begin);
}

#[test]
fn only_an_absent_effect_is_no_real_send() {
    let policy =
        r#"{"name": "dry", "version": 1, "rules": {"actions": {"forbid_real_send": true}}}"#;
    let mut world = World::new();
    begin(&mut world, "quote");
    for (state, status) in [
        (EffectState::Unknown, Status::PolicyViolated),
        (EffectState::Absent, Status::Pass),
        (EffectState::Applied, Status::PolicyViolated),
    ] {
        world.execute(Observe::new("quote", Source::Destination, Observation::new(state)));
        let report = verify(&world.bundle("quote"));
        assert_eq!(
            (report.status(), report.action.as_ref().unwrap().effect),
            (Status::Pass, Some(state))
        );
        assert_eq!(report.under(TrustPolicy::parse("p", policy)).status(), status, "{state}");
    }
}

#[test]
fn an_attempt_gives_away_neither_another_action_nor_withheld_arguments() {
    let mut world = World::new();
    begin(&mut world, "bystander");
    begin(&mut world, "quote");
    let text = world.bundle("quote");
    assert!(text.contains("intent-taken") && !text.contains("bystander"));
    assert_eq!(verify(&text).problems, []);

    let effect = at(&mut text.parse().unwrap(), "entries.1.entry.open.effect.value").to_string();
    let hidden = world.withholding("quote", &[Withhold::Args]);
    for digest in [effect, INTENT_KEY.to_string()] {
        assert!(text.contains(&digest) && !hidden.contains(&digest));
    }
}

#[test]
fn an_effect_without_its_attempt_or_of_another_request_does_not_rederive() {
    let mut world = World::new();
    begin(&mut world, "quote");
    world.execute(Observe::new("quote", Source::Adapter, Observation::applied()));
    let text = world.bundle("quote");
    let no_attempt = forged(&text, |bundle| drop(items(bundle, "entries").remove(1)));
    let other =
        forged(&text, |bundle| *at(bundle, "entries.0.entry.body.request.run") = "r".into());
    assert!(verify(&no_attempt).problems[0].detail.contains("follows no attempt"));
    assert!(verify(&other).problems[0].detail.contains("another operation"));
}
