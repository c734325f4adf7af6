//! `outlay analyze`, and what `check`, `init` and `simulate` take from it.

use crate::support::{Sandbox, at};

const POLICY: &str = "version: 1
name: team
identity: {required: true}
envelopes:
  external: [{name: daily, limit: 50, window: 24h, per: agent}, {name: idle, limit: 60, window: action}]
rules:
  - {id: all, when: {channel: external}, then: APPROVE}
  - {id: late, when: {channel: external, tool: pay}, then: APPROVE}
";

#[test]
fn the_starters_worst_day_is_printed_proven_and_reached() {
    let sandbox = Sandbox::empty();
    sandbox.run(&["init"]).exits(0).says("at most 100.00 in payments");
    let answer = sandbox.run(&["analyze", "--json", "--witness", "worst.yaml"]).exits(0).json();
    assert_eq!(at(&answer, "unattended/external/at_most"), "100.000000");
    assert_eq!(at(&answer, "unattended/internal/reached"), "200.000000");
    let covered = sandbox.run(&["simulate", "worst.yaml", "--coverage"]).exits(0);
    assert!(!covered.stdout.contains("small-payment"), "{}", covered.stdout);
    covered.says("The rule no-secrets decides no step").says("envelope daily stops no step");
    sandbox.run(&["analyze", "--max", "200"]).exits(0);
    sandbox.run(&["analyze", "--max", "199.99"]).exits(2);
    sandbox.run(&["analyze", "--max", "much"]).exits(1).says("--max");
    sandbox.run(&["analyze", "--window", "400d"]).exits(1).says("at most 366d");
}

#[test]
fn check_places_what_does_nothing() {
    let sandbox = Sandbox::with_policy(POLICY);
    let warnings = sandbox.run(&["check", "--json"]).exits(0).json();
    assert_eq!([0, 1].map(|it| at(&warnings, &format!("warnings/{it}/line"))), ["5", "8"]);
    let answer = sandbox.run(&["analyze", "--json"]).exits(0).json();
    assert_eq!(["rules/0/id", "rules/0/finding"].map(|it| at(&answer, it)), ["late", "shadowed"]);
    assert_eq!(at(&answer, "envelopes/0/finding"), "never-binds");
}

#[cfg(feature = "server")]
#[test]
fn a_live_ledger_bounds_what_a_new_one_does_not() {
    let sandbox = Sandbox::with_policy(POLICY);
    let at_most = |flags: &[&str]| {
        let answer = sandbox.run(&[&["analyze", "--json", "--window", "hour"], flags].concat());
        at(&answer.exits(0).json(), "unattended/external/at_most")
    };
    for agent in ["ada", "bob"] {
        sandbox.run(&["register-agent", agent]).exits(0);
    }
    sandbox.run(&["authorize", "--agent", "ada", "--amount", "20"]).exits(0);
    sandbox.run(&["token", "create", "--role", "agent", "--name", "ada"]).exits(0);
    assert_eq!(at_most(&[]), "null");
    assert_eq!(at_most(&["--live"]), "80.000000");
    assert_eq!(at_most(&["--live", "--tokens"]), "30.000000");
}

#[test]
fn a_witness_imports_the_first_payment_where_only_a_person_can_approve_it() {
    let sandbox = Sandbox::with_policy(
        "version: 1
name: known
history: {paid: {window: lifetime, per: counterparty}}
envelopes: {external: [{name: daily, limit: 50, window: 24h}]}
rules: [{id: known, when: {channel: external, history.paid.count: {gte: 1}}, then: APPROVE}]
",
    );
    let answer = sandbox.run(&["analyze", "--witness", "worst.yaml"]).exits(0);
    answer.says("at most 50.00").says("reaches all of it").says("imports some actions");
    sandbox.run(&["simulate", "worst.yaml"]).exits(0);
}

#[test]
fn a_witness_replaces_only_an_earlier_one_and_says_what_it_reaches() {
    let sandbox = Sandbox::with_policy(POLICY);
    sandbox.run(&["analyze", "--witness", "policy.yaml"]).exits(1).says("not a witness");
    assert_eq!(std::fs::read_to_string(sandbox.path("policy.yaml")).unwrap(), POLICY);
    for _ in 0..2 {
        sandbox.run(&["analyze", "--witness", "worst.yaml"]).exits(0);
    }
    let ran = sandbox.run(&["simulate", "worst.yaml"]).exits(0).says("0.00 in running costs");
    assert_eq!(ran.stdout.lines().count(), 1);
}
