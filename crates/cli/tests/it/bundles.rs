//! `outlay bundle` and `outlay verify`.

use crate::support::{Sandbox, at, repository};

fn bundled() -> Sandbox {
    let sandbox = Sandbox::with_policy("{version: 1, name: p}");
    let commands = r#"{"authorize": {"id": "a", "amount": "5", "counterparty": "x\u001b[2J\nPASS", "args": {"iban": "secret"}}}
        {"approve": {"id": "a", "by": "ana"}}
        {"settle": {"id": "a"}}"#;
    sandbox.run_with_input(&["batch"], commands).exits(0);
    sandbox.run(&["bundle", "a", "--out", "a.json"]).exits(0).says("3 entries");
    sandbox
}

#[test]
fn a_stranger_verifies_it_with_no_state_directory() {
    let (sandbox, stranger) = (bundled(), Sandbox::empty());
    let text = std::fs::read_to_string(sandbox.path("a.json")).unwrap();
    let verify = |text: &str, flags: &[&str]| {
        stranger.write("a.json", text);
        stranger.run(&[&["verify", "a.json"], flags].concat())
    };
    let shown = verify(&text, &[]).exits(0).says("re-derived").says("the signer's claim").stdout;
    assert!(!shown.contains('\u{1b}') && !shown.contains("\nPASS"));
    assert_eq!(at(&verify(&text, &["--json"]).json(), "action/derivation"), "re-derived");

    let example = |name| repository().join(format!("examples/trust-policies/{name}.json"));
    let [intact, four_eyes] =
        ["intact", "four-eyes"].map(|name| example(name).display().to_string());
    verify(&text, &["--policy", &intact]).exits(0).says("sha256").says(
        "Compliant means this policy and this file: it is not correctness, legal compliance or certification.",
    );
    verify(&text, &["--policy", &four_eyes]).exits(5).says("approvals.require: it has 1 of the 2");
    verify(&text, &["--policy", "absent.json"]).exits(5).says("absent.json");
    verify(&text.replace("secret", "public"), &["--policy", "absent.json"]).exits(4);
    verify(text.split_at(100).0, &[]).exits(1).says("not a bundle");
    verify(&text, &["--no-such-flag"]).exits(1);
    stranger.run(&["verify", "absent.json"]).exits(1);

    let withheld = sandbox.run(&["bundle", "a", "--withhold", "Args"]).exits(0).stdout;
    assert!(!withheld.contains("secret"));
    verify(&withheld, &[]).exits(3).says("integrity-only");
    verify(&withheld, &["--policy", &intact]).exits(5);
    assert!(!stranger.path(".outlay").exists());
}

#[test]
fn it_overwrites_only_a_bundle_and_signs_no_damage() {
    let sandbox = bundled();
    sandbox.run(&["bundle", "a", "--out", "a.json"]).exits(0);
    sandbox.run(&["bundle", "a", "--out", "policy.yaml"]).exits(1).says("not a bundle");
    sandbox.run(&["bundle", "nobody", "--out", "b.json"]).exits(1).says("no action");
    let ledger = rusqlite::Connection::open(sandbox.path(".outlay/ledger.db")).unwrap();
    ledger.execute("UPDATE journal SET entry = replace(entry, 'secret', 'public')", []).unwrap();
    sandbox.run(&["bundle", "a", "--out", "b.json"]).exits(3);
    assert!(!sandbox.path("b.json").exists());
}

#[test]
fn proofs_hold_with_a_cold_cache_and_a_warm_one() {
    let sandbox = bundled();
    for round in 0..2 {
        let line = |n| format!("{{\"authorize\": {{\"id\": \"{round}-{n}\"}}}}\n");
        sandbox.run_with_input(&["batch"], (0..150).map(line).collect::<String>()).exits(0);
        sandbox.run(&["bundle", "0-140", "--out", "a.json"]).exits(0);
        sandbox.run(&["verify", "a.json"]).exits(0);
    }
    let ledger = rusqlite::Connection::open(sandbox.path(".outlay/ledger.db")).unwrap();
    assert_eq!(ledger.query_row("SELECT count(*) FROM side", [], |row| row.get(0)), Ok(3));
}
