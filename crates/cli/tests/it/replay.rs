//! `outlay replay`.

use crate::support::{Sandbox, at};
use outlay::Home;
use outlay::ledger::ScriptedClock;
use outlay::types::Duration;

fn policy(limit: u32) -> String {
    format!(
        "version: 1\nname: daily-{limit}\nrules: [{{id: all, when: {{}}, then: APPROVE}}]
envelopes: {{external: [{{name: daily, limit: {limit}, window: day, hard: true}}]}}"
    )
}

/// Two days under a limit of 10. Net spend is 1 + 4 + 4, then 4 + 3.
fn history() -> Sandbox {
    let sandbox = Sandbox::with_policy(&policy(10));
    let clock = ScriptedClock::new("2026-03-02T09:00:00Z".parse().unwrap());
    let outlay = Home::at(sandbox.path("")).unwrap().with_clock(clock.clone()).open().unwrap();
    let days = [
        r#"{"authorize": {"id": "a", "amount": "4"}}
        {"settle": {"id": "a", "amount": "1"}}
        {"authorize": {"id": "b", "amount": "4"}}
        {"authorize": {"id": "c", "amount": "4"}}
        {"settle": {"id": "c"}}
        {"authorize": {"id": "d", "amount": "4"}}"#,
        r#"{"authorize": {"id": "e", "amount": "4"}}
        {"authorize": {"id": "f", "amount": "5"}}
        {"settle": {"id": "f"}}
        {"refund": {"id": "f", "amount": "2"}}
        {"authorize": {"id": "g", "amount": "1"}}
        {"void": {"id": "g"}}"#,
    ];
    for day in days {
        day.lines().for_each(|line| drop(outlay.execute(line.parse().unwrap()).unwrap()));
        clock.advance(Duration::from_seconds(86_400));
    }
    sandbox
}

/// The ids whose verdicts change, what was spent, and what would have been.
fn what_if(sandbox: &Sandbox, policy: &str, flags: &[&str]) -> String {
    sandbox.write("new.yaml", policy);
    let json = sandbox
        .run(&[&["replay", "--json", "--policy", "new.yaml"], flags].concat())
        .exits(0)
        .json();
    let changes = json.get("changes").unwrap().as_array().unwrap();
    let ids: String = changes.iter().map(|change| at(change, "id")).collect();
    format!("[{ids}] {} {}", at(&json, "spent/external"), at(&json, "would_spend/external"))
}

#[test]
fn budgets_evolve_under_the_other_policy_and_nothing_changes() {
    let sandbox = history();
    let before = sandbox.run(&["export"]).stdout;
    assert_eq!(what_if(&sandbox, &policy(10), &[]), "[] 16.000000 16.000000");
    assert_eq!(what_if(&sandbox, &policy(20), &[]), "[d] 16.000000 20.000000");
    assert_eq!(what_if(&sandbox, "{version: 1, name: ask}", &[]), "[abcdefg] 16.000000 0.000000");
    assert_eq!(what_if(&sandbox, &policy(5), &["--since", "2026-03-03"]), "[f] 7.000000 4.000000");
    assert_eq!(what_if(&sandbox, &policy(5), &["--until", "2026-03-03"]), "[c] 9.000000 5.000000");
    assert_eq!(what_if(&sandbox, &policy(5), &[]), "[cf] 16.000000 9.000000");

    let json = sandbox.run(&["replay", "--json", "--policy", "new.yaml"]).json();
    let shift = ["from", "to", "control", "count", "amount/external"]
        .map(|key| at(&json, &format!("shifts/0/{key}")));
    assert_eq!(shift, ["APPROVE", "REJECT", "treasury", "2", "9.000000"]);
    sandbox.run(&["replay", "--policy", "new.yaml", "--since", "soon"]).exits(1).says("30d");
    assert_eq!(sandbox.run(&["export"]).stdout, before);
}

#[test]
fn spend_before_the_policy_comes_into_force_counts_against_it() {
    let monthly = policy(10).replace("window: day", "window: month");
    assert_eq!(what_if(&history(), &monthly, &["--since", "2026-03-03"]), "[ef] 7.000000 0.000000");
}

#[test]
fn a_decision_that_differs_is_named() {
    let sandbox = history();
    sandbox.run(&["replay"]).exits(0).says("7 decisions re-derived, and none differs");
    let ledger = rusqlite::Connection::open(sandbox.path(".outlay/ledger.db")).unwrap();
    ledger
        .execute(
            "UPDATE journal SET entry = replace(entry, 'APPROVE', 'REVIEW') WHERE seq = 11",
            [],
        )
        .unwrap();
    sandbox.run(&["replay"]).exits(3).says(r#"entry 11 ("g"): it records REVIEW by policy"#);
    sandbox.run(&["replay", "--policy", "policy.yaml"]).exits(3).says("entry 11 is broken");
}
