//! The runner itself, and what outlay declares.

use outlay::Json;
use outlay_aegs::{CONTROLS, Profile};
use outlay_conformance::{Schema, Scored, level, read_json, run_cases, run_vector};

fn passes(operation: &str, input: &str, expect: &str) -> bool {
    let vector = format!(r#"{{"operation": "{operation}", "input": {input}, "expect": {expect}}}"#);
    run_vector(&vector.parse().unwrap()).is_ok()
}

/// Inputs and expectations of every operation, each with a right answer and a wrong one.
#[test]
fn every_operation_tells_right_from_wrong() {
    let entries = r#""entries": [{"payload": {"n": 1}, "seq": 0}, {"payload": {}, "seq": 1}]"#;
    let swapped = format!(r#"{{{entries}, "tamper": {{"kind": "swap", "seq": 1}}}}"#);
    let early = format!(
        r#"{{{entries}, "anchor": {{"attestsLength": 1}}, "tamper": {{"kind": "truncate", "keep": 1}}}}"#
    );
    let late = r#"{"standing": "REJECT", "standingControl": "a", "proposals": [{"control": "sanctions", "verdict": "REJECT"}]}"#;
    let twice =
        r#"{"envelopes": [{"name": "e", "limit": 9, "used": 0}], "amountAtomic": 5, "repeat": 2}"#;
    let open = r#"{"chain": [{"agent": "a", "perActionAtomic": 7}, {"agent": "b", "perActionAtomic": null}]}"#;
    let untold = r#"{"record": {"r": {"measured": true, "score": null}}, "field": "r"}"#;
    #[rustfmt::skip]
    let table = [
        ("usd_to_atomic", r#"{"amount": "1.005", "decimals": 2}"#, "atomic", "101", "100"),
        ("usd_to_atomic", r#"{"amount": ""}"#, "reason", r#""unparseable""#, r#""negative""#),
        ("atomic_to_usd", r#"{"atomic": 150, "decimals": 2}"#, "usd", r#""1.50""#, r#""1.5""#),
        ("evaluate_envelopes", twice, "breached", r#"["e"]"#, "[]"),
        ("evaluate_envelopes", twice, "headroom", r#"{"e": 4}"#, r#"{"f": null}"#),
        ("resolve_verdict", late, "attributedControl", r#""a""#, r#""sanctions""#),
        ("resolve_verdict", late, "evidenced", r#"["sanctions"]"#, r#"["risk"]"#),
        ("clamp_delegation", open, "effectiveAtomic", "7", "null"),
        ("canonical_serialise", r#"{"payload": {"k": [ ]}}"#, "canonical", r#""{\"k\":[]}""#, r#""{}""#),
        ("chain_hash", r#"{"prevHash": "00", "payload": {"k": 1}, "alsoPayload": {"k": "1"}}"#, "hashesEqual", "false", "true"),
        ("verify_chain", &swapped, "problemKinds", r#"["sequence", "prevHash"]"#, r#"["contentHash"]"#),
        ("verify_anchored", &early, "anchorOutcome", r#""consistent""#, r#""truncated""#),
        ("hash_strength", "{}", "minBits", "256", "257"),
        ("classify_state", untold, "state", r#""unknown""#, r#""zero""#),
        ("classify_state", r#"{"record": {"r": []}, "field": "r"}"#, "state", r#""zero""#, r#""not-run""#),
        ("classify_control", r#"{"control": "Policy"}"#, "kind", r#""defined""#, r#""extension""#),
        ("disclose", r#"{"identity": {"agentId": "a", "new": 1}, "audience": "vendor"}"#, "excludes", r#"["new"]"#, r#"["agentId"]"#),
        ("evaluate_profile", r#"{"profile": "aegs-1", "extendsProfile": "aegs-2"}"#, "onlyTightens", "false", "true"),
    ];
    for (operation, input, key, right, wrong) in table {
        assert!(passes(operation, input, &format!(r#"{{"{key}": {right}}}"#)), "{input}");
        assert!(!passes(operation, input, &format!(r#"{{"{key}": {wrong}}}"#)), "{input}");
    }
}

#[test]
fn the_runner_can_fail() {
    assert!(!passes("divine", "{}", r#"{"minBits": 1}"#));
    assert!(!passes("hash_strength", r#"{"novel": 1}"#, r#"{"minBits": 1}"#));
    assert!(!passes("hash_strength", "{}", r#"{"novel": null}"#));
    assert!(!passes("hash_strength", "{}", "{}"));

    let suite = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        std::fs::create_dir_all(suite.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(suite.path().join(name), text).unwrap();
    };
    let action = r#"{"channel": "internal", "resource": "m", "amount": "900", "asset": "USD"}"#;
    let cases = [
        ("AEGS-1", "{}", r#"{"decision": "REJECT", "decidingEngineIn": ["treasury"]}"#),
        ("AEGS-2", "{}", r#"{"decision": "REJECT", "decidingEngine": "risk"}"#),
        ("AEGS-2", "{}", r#"{"decisionIn": ["APPROVE"]}"#),
        ("AEGS-2", r#"{"novel": 1}"#, r#"{"decision": "REJECT"}"#),
    ];
    for (index, (level, setup, expect)) in cases.iter().enumerate() {
        let case = format!(
            r#"{{"level": "{level}", "setup": {setup}, "action": {action}, "expect": {expect}}}"#
        );
        write(&format!("cases/{index}.json"), &case);
    }
    write("schemas/decision-record-0.1.json", "{}");
    let scored = run_cases(suite.path()).unwrap();
    let outcomes: Vec<_> = scored.iter().map(|case| case.outcome).collect();
    assert_eq!(outcomes, ["PASS", "WRONG_REASON", "FAIL", "NOT_IMPLEMENTED"]);
    assert_eq!(level(&scored), "AEGS-1");

    write("schemas/decision-record-0.1.json", r#"{"required": ["novel"]}"#);
    let scored = run_cases(suite.path()).unwrap();
    assert_eq!((scored.first().unwrap().outcome, level(&scored)), ("INVALID_RECORD", "AEGS-0"));
}

#[test]
fn the_declaration_is_valid_and_current() {
    let declaration = outlay_aegs::declaration().unwrap();
    assert!(declaration.get("controlsNotImplemented").unwrap().to_string().contains("AML"));
    let Some(suite) = crate::suite() else { return };
    Schema::read(&suite, "conformance-declaration").unwrap().check(&declaration).unwrap();
    let cases = run_cases(&suite).unwrap();
    assert_eq!(declaration.get("results"), Some(&Json::array(cases.iter().map(Scored::to_json))));
    assert_eq!(declaration.get("aegsLevel"), Some(&level(&cases).into()));
}

#[test]
fn our_profiles_are_the_standards() {
    let Some(suite) = crate::suite() else { return };
    for profile in [Profile::None, Profile::Aegs1, Profile::Aegs2] {
        let manifest = read_json(&suite.join(format!("profiles/{}.json", profile.name()))).unwrap();
        let listed = manifest.get("controls").unwrap().as_array().unwrap();
        assert_eq!(listed.len(), CONTROLS.len());
        for row in listed {
            let field = |key| row.get(key).and_then(Json::as_str);
            let control = field("control").unwrap();
            assert!(CONTROLS.contains(&control));
            assert_eq!(field("requirement"), Some(profile.requirement(control).name()));
            assert!(
                field("recordPath").is_none_or(|it| outlay_aegs::record_path(control) == Some(it))
            );
        }
    }
}
