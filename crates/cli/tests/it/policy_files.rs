//! The policy and its lists as files: checked, edited, half written and lost.

use crate::support::{Ran, Sandbox, at};
use std::io::Write;

const POLICY: &str = "version: 1
name: listed
envelopes: {external: [{name: daily, limit: 1000, window: day}]}
sanctions: {files: [people.txt, wallets.txt]}
rules: [{id: all, when: {}, then: APPROVE}]
";

fn people(count: usize) -> String {
    (0..count).map(|number| format!("person {number}\n")).collect()
}

fn listed() -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.write("policy.yaml", POLICY);
    sandbox.write("people.txt", people(1000));
    sandbox.write("wallets.txt", "0xabcdef01\n0xabcdef02\n");
    sandbox.run(&["init"]).exits(0);
    pay(&sandbox, "person 999").exits(2);
    sandbox
}

fn pay(sandbox: &Sandbox, payee: &str) -> Ran {
    sandbox.run(&["authorize", "--amount", "1", "--counterparty", payee])
}

#[test]
fn check_warns_with_a_line_and_fails_only_when_strict() {
    let rules = "rules:\n  - {id: a, when: {resource: ./.env}, then: REJECT}\n";
    let sandbox = Sandbox::with_policy(&format!("version: 1\nname: p\n{rules}"));
    let shown = sandbox.run(&["check"]).exits(0).says("warning: a relative path");
    shown.says("policy.yaml:4:").says("\"**/.env\"").says("Valid, with 1 warning.");
    let json = sandbox.run(&["check", "--json", "--strict"]).exits(1).json();
    assert_eq!((at(&json, "valid"), at(&json, "warnings/0/line")), ("true".into(), "4".into()));
    for policy in ["starter", "strict"] {
        let sandbox = Sandbox::empty();
        sandbox.run(&["init", "--policy", policy]).exits(0);
        let json = sandbox.run(&["check", "--strict", "--json"]).exits(0).json();
        assert_eq!(at(&json, "warnings"), "[]");
    }
}

#[test]
fn a_list_that_loses_most_names_stops_decisions_until_it_is_applied() {
    let sandbox = listed();
    sandbox.write("wallets.txt", "404: Not Found");
    pay(&sandbox, "0xabcdef01").exits(1).says("wallets.txt has lost all or most of its names");
    pay(&sandbox, "anyone").exits(1).says("outlay apply");
    sandbox.run(&["check"]).exits(0).says("has lost all or most");
    sandbox.run(&["freeze"]).exits(0);
    sandbox.run(&["thaw"]).exits(0);

    sandbox.write("wallets.txt", "0xABCDEF02\n0xabcdef03\n");
    pay(&sandbox, "0xabcdef03").exits(2);
    sandbox.write("people.txt", people(300));
    pay(&sandbox, "person 999").exits(1).says("people.txt has lost");
    sandbox.run(&["apply"]).exits(0);
    pay(&sandbox, "person 999").exits(0);
    sandbox.write("people.txt", people(200));
    pay(&sandbox, "person 250").exits(0);
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn the_journal_tells_of_lost_names_when_nothing_else_does() {
    let sandbox = listed();
    std::fs::remove_file(sandbox.path(".outlay/applied.json")).unwrap();
    sandbox.write("people.txt", "");
    pay(&sandbox, "person 5").exits(1).says("has lost all or most of its names");
}

#[test]
fn a_list_is_not_read_while_it_grows() {
    let sandbox = listed();
    let (list, mut file) =
        (people(1000), std::fs::File::create(sandbox.path("people.txt")).unwrap());
    let (most, rest) = list.as_bytes().split_at(list.len() * 9 / 10);
    file.write_all(most).unwrap();
    std::thread::scope(|scope| {
        let payment = scope.spawn(|| pay(&sandbox, "person 999"));
        for piece in rest.chunks(rest.len() / 10) {
            std::thread::sleep(std::time::Duration::from_millis(60));
            file.write_all(piece).unwrap();
        }
        let ran = payment.join().unwrap();
        assert_ne!(ran.code, 0, "{ran:?}");
    });
    pay(&sandbox, "person 999").exits(2);
    let journal = sandbox.run(&["export"]).exits(0).stdout;
    assert_eq!(journal.matches(r#""kind":"policy""#).count(), 1);
}

#[test]
fn apply_can_be_the_only_way_to_change_the_policy() {
    let sandbox = Sandbox::empty();
    sandbox.write("outlay.yaml", "apply: Manual\n");
    sandbox.run(&["init"]).exits(0);
    pay(&sandbox, "acme").exits(0);
    sandbox.write("policy.yaml", "version: 1\nname: [");
    pay(&sandbox, "acme").exits(0);
    sandbox.write("policy.yaml", "{version: 1, name: shut, default: REJECT}");
    pay(&sandbox, "acme").exits(0);
    sandbox.run(&["apply"]).exits(0);
    pay(&sandbox, "acme").exits(2);
    sandbox.write("outlay.yaml", "apply: manul\n");
    sandbox.run(&["check"]).exits(1).says("did you mean `manual`?");
}

#[test]
fn init_refuses_a_bad_policy_and_keeps_it() {
    let sandbox = Sandbox::empty();
    sandbox.write("policy.yaml", "version: 1\nname: p\nrulez: []\n");
    sandbox.run(&["init"]).exits(1).says("did you mean `rules`?");
    pay(&sandbox, "acme").exits(1).says("3 | rulez: []");
}

#[test]
fn lost_keys_are_replaced_only_when_asked() {
    let sandbox = listed();
    sandbox.run(&["authorize", "--id", "a"]).exits(0);
    sandbox.run(&["key", "new"]).exits(1).says("not lost");
    std::fs::remove_file(sandbox.path(".outlay/keys.json")).unwrap();
    sandbox.run(&["key"]).exits(1).says("the signing keys are gone");
    sandbox.run(&["bundle", "a"]).exits(1).says("outlay key new");
    pay(&sandbox, "acme").exits(0);
    sandbox.run(&["key", "new"]).exits(0);
    sandbox.run(&["bundle", "a"]).exits(0);
}

#[test]
fn a_misspelt_key_does_not_pass_for_null() {
    let sandbox = Sandbox::empty();
    let simulate = |step: &str| {
        sandbox.write("s.yaml", format!("steps: [{step}]"));
        sandbox.run(&["simulate", "s.yaml"])
    };
    let pay = |expect| simulate(&format!("{{authorize: {{amount: 1}}, expect: {expect}}}"));
    pay("{binding: null, error: null, rewrite: null, facts: {roi.ratio: {value: null}}}").exits(0);
    pay("{bindng: null}").exits(1).says("bindng: no answer has such a field");
    simulate("{status: {}, expect: {envelopes: {weekly: null}}}").exits(0);
    simulate("{status: {}, expect: {envelopes: {daily: {usd: null}}}}").exits(1);
}
