//! Versions, settings, subsets and replacements.

use outlay_core_types::{
    Case, Configured, Decision, Engine, Facts, Finding, Findings, Json, Request, Setting,
    SettingError, Standing, Tally, Timestamp, Verdict,
};
use outlay_governor::{BUILT_IN, Builder, Governor};
use std::{convert::Infallible, sync::Arc};

/// Gives every action the verdict of its settings.
#[derive(Clone, Copy)]
struct Says {
    version: u32,
    verdict: Option<Verdict>,
}

const SILENT: Says = Says { version: 1, verdict: None };

impl Engine for Says {
    fn name(&self) -> &'static str {
        "says"
    }

    fn version(&self) -> u32 {
        self.version
    }

    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        settings.only_keys(&["verdict"])?;
        let verdict = settings.optional("verdict", Setting::keyword)?.or(self.verdict);
        Ok(Some(Box::new(Self { verdict, ..*self })))
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        self.verdict.into_iter().for_each(|verdict| out.add(Finding::new(verdict, "says", "so")));
    }
}

const APPROVE_ALL: &str = r#""rules": [{"id": "all", "when": {}, "then": "APPROVE"}]"#;
const CAP: &str =
    r#""envelopes": {"external": [{"name": "cap", "limit": 5, "window": "action", "hard": true}]}"#;

fn policy(members: &[&str]) -> Json {
    let members = [&[r#""version": 1, "name": "p""#], members].concat().join(", ");
    format!("{{{members}}}").parse().unwrap()
}

fn with_says() -> Builder {
    Governor::builder().engine(SILENT)
}

fn decide(governor: &Governor, amount: &str) -> Decision {
    let (action, now) = (Request::new().amount(amount).into(), Timestamp::EPOCH);
    let blank = |_: &_| Ok::<_, Infallible>(Tally::default());
    let Ok(snapshot) = governor.snapshot(Standing::default(), &action, now, blank);
    governor.decide(&snapshot, &action, now).into_decision()
}

fn outcome(governor: &Governor, amount: &str) -> String {
    let decision = decide(governor, amount);
    format!("{} by {}", decision.verdict, decision.control)
}

#[test]
fn settings_and_versions_are_part_of_the_policy() {
    let listed = r#""engines": [{"name": "says", "settings": {"verdict": "review"}}]"#;
    let first = with_says().load(&policy(&[APPROVE_ALL, listed])).unwrap();
    assert_eq!(outcome(&first, "1"), "REVIEW by says");
    assert_eq!(
        first.document().get("engines").unwrap().to_string(),
        r#"[{"name":"says","settings":{"verdict":"review"},"version":1}]"#
    );

    let both = with_says().engine(Says { version: 2, ..SILENT });
    let second = both.load(&policy(&[APPROVE_ALL, listed])).unwrap();
    assert_eq!(second.listed()[0].version, Some(2));
    assert_ne!(second.digest(), first.digest());
    assert_eq!(both.load(first.document()).unwrap().digest(), first.digest());
    assert_eq!(with_says().as_recorded(second.document(), &[]).unwrap_err(), second.listed()[0]);
}

#[test]
fn an_engine_with_no_version_leaves_the_digest_alone() {
    let digest = |builder: Builder| builder.load(&policy(&[])).unwrap().digest();
    let unversioned = Governor::builder().engine(Says { version: 0, ..SILENT });
    assert_eq!(digest(unversioned), digest(Governor::builder()));
    assert_ne!(digest(with_says()), digest(Governor::builder()));
}

#[test]
fn each_fault_of_an_entry_has_its_place() {
    for (entries, expected) in [
        (
            r#"{"name": "says", "settings": {"verdikt": 1}}"#,
            "engines.0.settings.verdikt: unknown key",
        ),
        (r#"{"name": "sais"}"#, r#"engines.0.name: this program has no engine "sais""#),
        (r#"{"name": "says", "version": 3}"#, "engines.0.version: this program has version 1"),
        (r#"{"name": "says"}, {"name": "says"}"#, "engines.1: two entries"),
        (r#"{"name": "says", "sha256": "00"}"#, "engines.0.sha256: unknown key"),
        (r#"{"name": "says", "replaces": "arithmetic"}"#, "engines.0.replaces: unknown built-in"),
        (r#"{"name": "risk"}, {"name": "says", "replaces": "risk"}"#, "engines.1: two entries"),
        (
            r#"{"name": "arithmetic", "enabled": false}"#,
            "engines.0.name: arithmetic is part of every",
        ),
        (r#"{"name": "risk", "settings": {}}"#, "engines.0.settings: unknown key"),
        (r#"{"name": "policy", "dispositive": true}"#, "engines.0.dispositive: this engine always"),
        (r#"{"name": "treasury", "enabled": false}"#, "envelopes: nothing reads this"),
        (r#"{"module": "a.wasm"}"#, "engines.0.module: expected {base64"),
        (r#"{"settings": {}}"#, "engines.0: an engine needs a `name` or a `module`"),
    ] {
        let document = policy(&[CAP, &format!(r#""engines": [{entries}]"#)]);
        let error = with_says().load(&document).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{entries}: {error}");
    }
}

#[test]
fn every_subset_refuses_a_bad_amount_and_loads_again_as_it_was() {
    for chosen in 0..1_u32 << BUILT_IN.len() {
        let kept: Vec<&str> = (0..)
            .zip(BUILT_IN)
            .filter(|(bit, _)| chosen >> bit & 1 == 1)
            .map(|own| own.1)
            .collect();
        let governor = Governor::builder().only(&kept).load(&policy(&[])).unwrap();
        assert_eq!(outcome(&governor, "-5"), "REJECT by arithmetic");
        assert_eq!(outcome(&governor, "1"), "REVIEW by policy", "{kept:?}");
        let again = Governor::load(governor.document(), &[]).unwrap();
        assert_eq!(decide(&again, "1"), decide(&governor, "1"));
        assert_eq!(again.digest(), governor.digest());
    }
    assert!(Governor::builder().only(&["tresury"]).load(&policy(&[])).is_err());
}

#[test]
fn only_the_engine_in_the_place_of_policy_approves_and_it_lifts_nothing() {
    let approves = Says { verdict: Some(Verdict::Approve), ..SILENT };
    let load = |builder: Builder| builder.load(&policy(&[CAP])).unwrap();
    assert_eq!(outcome(&load(Governor::builder().engine(approves)), "1"), "REVIEW by policy");
    assert_eq!(
        outcome(&load(Governor::builder().replace("risk", approves)), "1"),
        "REVIEW by policy"
    );

    let replaced = load(Governor::builder().replace("policy", approves));
    assert_eq!(outcome(&replaced, "1"), "APPROVE by says");
    assert_eq!(outcome(&replaced, "6"), "REJECT by treasury");
    let again = Governor::load(replaced.document(), &[Arc::new(approves)]).unwrap();
    assert_eq!(again.digest(), replaced.digest());
    assert_eq!(
        outcome(&load(Governor::builder().replace("policy", SILENT)), "1"),
        "REVIEW by says"
    );
}

#[test]
fn a_dispositive_engine_takes_the_attribution_and_changes_no_verdict() {
    let reviews = || Governor::builder().engine(Says { verdict: Some(Verdict::Review), ..SILENT });
    let load = |builder: Builder| builder.load(&policy(&[CAP, APPROVE_ALL])).unwrap();
    assert_eq!(outcome(&load(reviews()), "6"), "REJECT by treasury");
    let dispositive = load(reviews().dispositive("says"));
    assert_eq!(outcome(&dispositive, "6"), "REJECT by says");
    assert_eq!(decide(&dispositive, "6").deciding_finding().unwrap().code, "over-limit");
}
