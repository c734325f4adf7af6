//! Journals that hold more than one version of the semantics.

use crate::support::{Sandbox, at, repository};
use outlay::Json;

/// A ledger that version 1 wrote, with one decision of today's version after it.
fn with_both_versions() -> Sandbox {
    let (sandbox, fixture) = (Sandbox::empty(), repository().join("crates/cli/tests/format-1"));
    sandbox.write("policy.yaml", std::fs::read(fixture.join("policy.yaml")).unwrap());
    sandbox.write(".outlay/ledger.db", std::fs::read(fixture.join("ledger.db")).unwrap());
    let pay = ["authorize", "--id", "new", "--amount", "1", "--counterparty", "bad\u{2068}-co"];
    sandbox.run(&pay).says("REJECT").says(r"bad-co is on the sanctions list");
    sandbox
}

#[test]
fn a_ledger_moves_to_version_2_by_an_entry_and_every_decision_derives_again() {
    let sandbox = with_both_versions();
    let entries = sandbox.run(&["export"]).exits(0).json_lines();
    let policies: Vec<&Json> =
        entries.iter().filter(|entry| at(entry, "kind") == "policy").collect();
    let [.., before, after] = policies[..] else { panic!("{policies:?}") };
    assert_eq!([at(before, "body/semantics"), at(after, "body/semantics")], ["1", "2"]);
    assert_eq!(at(before, "body/digest"), at(after, "body/digest"));

    let decisions =
        entries.iter().filter(|entry| entry.get("body").unwrap().get("ruling").is_some());
    let audit = sandbox.run(&["audit", "--require-rederived", "--json"]).exits(0).json();
    assert_eq!(at(&audit, "rederived"), decisions.count().to_string());
    sandbox.run(&["replay", "--require-rederived"]).exits(0);
    for id in ["refunded", "new"] {
        sandbox.run(&["bundle", id, "--out", id]).exits(0);
        let verified = sandbox.run(&["verify", id, "--json"]).json();
        assert_eq!(at(&verified, "action/derivation"), "re-derived", "{verified}");
    }
}

#[test]
fn an_entry_of_a_newer_version_is_refused_by_name() {
    let sandbox = with_both_versions();
    let entries = sandbox.run(&["export"]).exits(0).json_lines();
    let (last, earlier) = entries.split_last().unwrap();
    let newer = last.to_string().replace(r#""semantics":2"#, r#""semantics":77"#);
    let lines: String = earlier.iter().map(|entry| format!("{entry}\n")).collect();
    sandbox.write("journal.jsonl", lines + &newer);
    sandbox.run(&["audit", "--from", "journal.jsonl"]).exits(3).says("made under semantics 77");
}

#[test]
fn requiring_every_decision_fails_when_arguments_are_withheld() {
    let sandbox = Sandbox::with_policy("{version: 1, name: p}");
    sandbox.run_with_input(&["batch"], r#"{"authorize": {"args": {"to": "a"}}}"#).exits(0);
    let mut entries = sandbox.run(&["export"]).exits(0).json_lines();
    entries
        .last_mut()
        .unwrap()
        .as_object_mut()
        .unwrap()
        .insert("open".into(), "{}".parse().unwrap());
    sandbox.write("journal.jsonl", entries.iter().map(|e| format!("{e}\n")).collect::<String>());
    let audit = ["audit", "--from", "journal.jsonl"];
    let counted = sandbox.run(&[&audit[..], &["--json"]].concat()).exits(0).json();
    assert_eq!(at(&counted, "not_rederived_because/arguments-withheld"), "1");
    sandbox.run(&[&audit[..], &["--require-rederived"]].concat()).exits(3).says("are withheld");
}
