//! The attacks that a scenario cannot stage, because they alter the stored journal.

use crate::support::{Sandbox, at};

const POLICY: &str = "{version: 1, name: cut, envelopes: {external: [{name: total, limit: 10, window: lifetime, hard: true}]}, rules: [{id: all, when: {}, then: APPROVE}]}";

/// Putting an older copy back is the best cut there is: its totals agree with its entries.
#[test]
fn a_cut_journal_passes_alone_and_fails_against_its_anchor() {
    let sandbox = Sandbox::with_policy(POLICY);
    let elsewhere = tempfile::tempdir().unwrap();
    let anchor = elsewhere.path().to_str().unwrap();
    sandbox.run(&["authorize", "--amount", "1"]).exits(0);
    sandbox.run(&["anchor", "--to", anchor]).exits(0);
    sandbox.run(&["backup", "older"]).exits(0);
    sandbox.run(&["authorize", "--amount", "9"]).exits(0);
    sandbox.run(&["anchor", "--to", anchor]).exits(0);

    sandbox.run(&["--dir", "older", "audit"]).exits(0).says("truncation");
    let audit = ["--dir", "older", "audit", "--json", "--anchor", anchor];
    assert_eq!(at(&sandbox.run(&audit).exits(3).json(), "anchor/state"), "truncated");

    // Spending the freed budget again makes the journal long enough, and still not the same.
    sandbox.run(&["--dir", "older", "authorize", "--amount", "9"]).exits(0);
    assert_eq!(at(&sandbox.run(&audit).exits(3).json(), "anchor/state"), "diverged");
}
