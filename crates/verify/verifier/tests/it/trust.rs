//! Each rule of a trust policy, met and broken.

use crate::world::{World, at, edited, forged, verify};
use outlay_core_types::{Digest, Json};
use outlay_evidence::Withhold;
use outlay_verifier::{Compliance, Report, Status, TrustPolicy};

fn policy(rules: &str) -> String {
    format!(r#"{{"name": "p", "version": 1, "rules": {rules}}}"#)
}

fn under(report: &Report, rules: &str) -> Report {
    report.clone().under(TrustPolicy::parse("p.json", &policy(rules)))
}

#[test]
fn every_rule_admits_one_bundle_and_names_itself_for_another() {
    let mut world = World::new();
    let text = world.bundle("pay");
    let [pay, quote, drop, waiting, orphan] =
        ["pay", "quote", "drop", "waiting", "orphan"].map(|id| verify(&world.bundle(id)));
    let hidden = verify(&world.withholding("pay", &[Withhold::All]));
    let no_purpose = verify(&world.withholding("pay", &[Withhold::Purpose]));
    let unsigned = verify(&edited(&text, |bundle| *at(bundle, "signature") = Json::Null));
    let unproven = verify(&edited(&text, |bundle| {
        (*at(bundle, "signature"), *at(bundle, "entries.1.proof")) = (Json::Null, Json::Null);
    }));
    let deepest = pay.upstream.last().unwrap().digest;
    let deepest_unsigned = verify(&edited(&text, |bundle| {
        *at(bundle, &format!("attached.{deepest}.signature")) = Json::Null
    }));
    let twice =
        verify(&forged(&text, |bundle| *at(bundle, "entries.2.entry.body.by") = "ANA".into()));
    let mut other = World::empty(r#"{"version": 1, "name": "other"}"#, Vec::new());
    other.run(
        "{\"authorize\": {\"id\": \"a\"}}\n{\"authorize\": {\"id\": \"b\", \"upstream\": [\"a\"]}}",
    );
    let other = verify(&other.bundle("b"));
    let action = pay.action.as_ref().unwrap();
    let keys = format!(r#"["{}"]"#, action.signer.as_ref().unwrap());
    let digests = format!(r#"["{}"]"#, action.policies[0]).to_uppercase();

    for (rule, value, meets, breaks) in [
        ("require_signed", "true", &pay, &unsigned),
        ("allowed_signers", &keys, &pay, &other),
        ("allowed_signers", &keys, &pay, &unsigned),
        ("require_rederived", "true", &no_purpose, &hidden),
        ("forbid_unverified_claims", "true", &pay, &waiting),
        ("forbid_unverified_claims", "true", &quote, &hidden),
        ("allowed_evidence_sources", r#"["contracts/**"]"#, &pay, &waiting),
        ("allowed_policies", &digests, &pay, &other),
        ("actions.allow", "false", &drop, &quote),
        ("actions.allow", r#"["bank.*"]"#, &pay, &quote),
        ("actions.require_approval_gate", "true", &pay, &quote),
        ("actions.forbid_real_send", "true", &quote, &pay),
        ("approvals.require", "true", &pay, &waiting),
        ("approvals.require", "2", &pay, &twice),
        (
            "approvals.allowed_approvers",
            r#"["ana", "ben"]"#,
            &pay,
            &verify(&forged(&text, |bundle| *at(bundle, "entries.2.entry.body.by") = "eve".into())),
        ),
        ("approvals.distinct_approvers", "true", &pay, &twice),
        ("chain.max_depth", "1", &other, &pay),
        ("chain.max_depth", "2", &pay, &orphan),
        ("chain.require_signed_upstreams", "true", &pay, &deepest_unsigned),
        ("chain.require_signed_upstreams", "true", &quote, &orphan),
        ("chain.allowed_upstream_signers", &keys, &pay, &other),
        ("redaction.allow", "false", &pay, &no_purpose),
        ("redaction.max_withheld", "1", &no_purpose, &hidden),
        ("ledger.require_inclusion", "true", &unsigned, &unproven),
    ] {
        let rules = rule
            .rsplit('.')
            .fold(value.to_owned(), |inner, key| format!(r#"{{"{key}": {inner}}}"#));
        let met = under(meets, &rules);
        assert_eq!(met.status(), meets.status(), "{rules}: {:?}", met.policy);
        assert_eq!(met.policy.unwrap().state, Compliance::Compliant, "{rules}");
        let broken = under(breaks, &rules);
        assert_eq!(broken.status(), breaks.status().max(Status::PolicyViolated), "{rules}");
        assert_eq!(
            broken.policy.unwrap().violations.first().map(|v| v.rule),
            Some(rule),
            "{rules}"
        );
    }
    let rules = r#"{"allowed_evidence_sources": ["contracts/**"], "approvals": {"require": 1}}"#;
    assert_eq!(under(&waiting, rules).policy.unwrap().violations.len(), 3);
}

#[test]
fn an_unusable_policy_is_refused_by_name() {
    let report = verify(&World::new().bundle("quote"));
    for (text, cause) in [
        (
            policy(r#"{"require_singed": true}"#),
            "p.json:1:39: unknown key \"require_singed\" (did you mean `require_signed`?)",
        ),
        (policy(r#"{"chain": {"depth": 1}}"#), "unknown key \"depth\""),
        (policy(r#"{"chain.max_depth": 1}"#), "unknown key \"chain.max_depth\""),
        (
            policy(r#"{"require_signed": true, "require_signed": false}"#),
            "duplicate key \"require_signed\"",
        ),
        (policy(r#"{"require_signed": "true"}"#), "rules.require_signed: expected true or false"),
        (policy(r#"{"allowed_signers": null}"#), "rules.allowed_signers: expected a list"),
        (policy(r#"{"allowed_signers": ["abc"]}"#), "rules.allowed_signers.0: expected a key"),
        (
            policy(r#"{"chain": {"max_depth": "2"}}"#),
            "rules.chain.max_depth: expected a whole number",
        ),
        (
            policy(r#"{"chain": {"max_depth": 1.5}}"#),
            "rules.chain.max_depth: expected a whole number",
        ),
        (policy(r#"{"chain": null}"#), "rules.chain: expected a mapping"),
        (policy("{}"), "demands nothing"),
        (
            policy(
                r#"{"require_signed": false, "actions": {"allow": true}, "approvals": {"require": 0}, "chain": {}}"#,
            ),
            "demands nothing",
        ),
        (r#"{"name": "p", "rules": {"require_signed": true}}"#.into(), "version is required"),
        ("name: p".into(), "p.json: expected"),
    ] {
        let report = report.clone().under(TrustPolicy::parse("p.json", &text));
        assert_eq!(report.status().exit_code(), 5);
        let error = report.policy.unwrap().error.unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn precedence_is_4_2_5_3_0_and_a_broken_bundle_is_never_compliant() {
    let mut world = World::new();
    let text = world.bundle("pay");
    let lie = |bundle: &mut Json| *at(bundle, "entries.0.entry.body.request.amount") = "0.5".into();
    let bundles =
        [edited(&text, lie), forged(&text, lie), world.withholding("pay", &[Withhold::All]), text];
    let reports = bundles.map(|text| verify(&text));
    let codes = |rules| reports.each_ref().map(|report| under(report, rules).status().exit_code());
    let lenient = r#"{"chain": {"max_depth": 9}}"#;
    assert_eq!(codes(lenient), [4, 2, 3, 0]);
    assert_eq!(codes(r#"{"chain": {"max_depth": 0}}"#), [4, 2, 5, 5]);
    assert_eq!(codes("{}"), [4, 2, 5, 5]);
    assert_eq!(under(&reports[0], lenient).policy.unwrap().state, Compliance::NotJudged);
}

#[test]
fn the_judgement_names_the_policy_and_its_own_limits() {
    let judgement = under(&verify(&World::new().bundle("quote")), r#"{ "require_signed" : true }"#)
        .policy
        .unwrap();
    let canonical = br#"{"name":"p","rules":{"require_signed":true},"version":1}"#;
    assert_eq!(
        (judgement.name, judgement.sha256),
        (Some("p".into()), Some(Digest::untagged(&[canonical])))
    );
    assert_eq!(
        judgement.meaning,
        "Compliant means this policy and this file: it is not correctness, legal compliance or certification."
    );
}

#[test]
fn each_example_policy_admits_one_bundle_and_refuses_another() {
    let mut world = World::new();
    let (good, bad) =
        (verify(&world.bundle("pay")), verify(&world.withholding("waiting", &[Withhold::All])));
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../examples/trust-policies");
    for name in ["intact", "four-eyes", "sourced-chain"] {
        let policy = || TrustPolicy::read(format!("{folder}/{name}.json").as_ref());
        assert_eq!(good.clone().under(policy()).status(), Status::Pass, "{name}");
        assert_eq!(
            bad.clone().under(policy()).policy.unwrap().state,
            Compliance::Violated,
            "{name}"
        );
    }
}
