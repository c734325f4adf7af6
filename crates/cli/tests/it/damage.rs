//! A store that fails, a ledger that is damaged, and ledgers of other versions.

use crate::races::lifetime_limit;
use crate::support::{BINARY, Ran, Sandbox, at, repository};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

const PAY: [&str; 4] = ["authorize", "--json", "--amount", "1"];

fn with_spend() -> Sandbox {
    let sandbox = Sandbox::with_policy(&lifetime_limit("10"));
    for id in ["a", "b", "c"] {
        sandbox.run(&["authorize", "--id", id, "--amount", "3", "--purpose", "lunch"]).exits(0);
    }
    sandbox
}

fn sql(sandbox: &Sandbox, statements: &str) {
    rusqlite::Connection::open(sandbox.path(".outlay/ledger.db"))
        .unwrap()
        .execute_batch(statements)
        .unwrap();
}

fn problems(sandbox: &Sandbox) -> Vec<String> {
    let audit = sandbox.run(&["audit", "--json"]).exits(3).json();
    let problems = audit.get("problems").unwrap().as_array().unwrap();
    problems
        .iter()
        .map(|problem| format!("{} {}", at(problem, "kind"), at(problem, "seq")))
        .collect()
}

#[test]
#[cfg(unix)]
fn a_full_disk_is_a_reject_by_audit_that_holds_nothing() {
    let sandbox = with_spend();
    let limited = |args: &[&str]| {
        Ran::of(
            sandbox
                .program("sh")
                .args(["-c", "ulimit -f 1; exec \"$0\" \"$@\"", BINARY])
                .args(args),
            b"",
        )
    };
    let refused = limited(&PAY).exits(2).json();
    assert_eq!([at(&refused, "verdict"), at(&refused, "control")], ["REJECT", "audit"]);
    assert_eq!(
        at(&limited(&["settle", "a", "--json"]).exits(1).json(), "error/code"),
        "unavailable"
    );
    assert_eq!(at(&sandbox.run(&PAY).exits(0).json(), "envelopes/total/used"), "9.000000");
    sandbox.run(&["audit"]).exits(0);
}

#[test]
#[cfg(unix)]
fn one_process_carries_on_once_the_fault_is_gone() {
    let sandbox = with_spend();
    let mut batch =
        sandbox.command(&["batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (batch.stdin.take().unwrap(), BufReader::new(batch.stdout.take().unwrap()).lines());
    let mut ask = |line: &str| {
        writeln!(input, "{line}").unwrap();
        output.next().unwrap().unwrap().parse().unwrap()
    };
    let pay = r#"{"authorize": {"id": "d", "amount": "1"}}"#;
    // A write version above 2 in the header makes the file read-only to SQLite, for root too.
    let set_write_version = |version: u8| {
        let file = std::fs::OpenOptions::new()
            .write(true)
            .open(sandbox.path(".outlay/ledger.db"))
            .unwrap();
        std::os::unix::fs::FileExt::write_all_at(&file, &[version], 18).unwrap();
    };
    set_write_version(3);
    let refused = ask(pay);
    assert_eq!([at(&refused, "control"), at(&refused, "proceed")], ["audit", "false"]);
    assert!(at(&refused, "reasons/0/detail").contains("read-only"), "{refused}");
    assert_eq!(at(&ask(r#"{"show": {"id": "a"}}"#), "state"), "held");
    set_write_version(2);
    let held = ask(pay);
    assert_eq!([at(&held, "proceed"), at(&held, "repeat")], ["true", "false"]);
    drop(input);
    assert!(batch.wait().unwrap().success());
}

#[test]
fn an_edited_entry_is_reported_and_never_acted_on() {
    let sandbox = with_spend();
    sql(
        &sandbox,
        r#"UPDATE journal SET entry = replace(entry, '"amount":"3"', '"amount":"1"') WHERE seq = 1"#,
    );
    sql(&sandbox, "UPDATE journal SET entry = replace(entry, 'lunch', 'books') WHERE seq = 2");
    let problems = problems(&sandbox);
    assert!(
        problems.contains(&"content-hash 1".into()) && problems.contains(&"commitment 2".into()),
        "{problems:?}"
    );
    sandbox.run(&["claim", "a"]).exits(3).says("entry 1 has been changed");
    sandbox.run(&["rebuild"]).exits(3).says("entry 1");
    sandbox.run(&["settle", "c"]).exits(0);
}

#[test]
fn lost_totals_are_reported_and_rebuilt() {
    let sandbox = with_spend();
    let journal = sandbox.run(&["export"]).stdout;
    for loss in [
        "DELETE FROM state WHERE substr(key, 1, 1) = x'73'",
        "UPDATE state SET value = x'00'",
        "DELETE FROM state",
    ] {
        sql(&sandbox, loss);
        assert!(!problems(&sandbox).is_empty());
        sandbox.run(&["rebuild"]).exits(0);
        sandbox.run(&["audit"]).exits(0);
        assert_eq!(
            at(&sandbox.run(&["status", "--json"]).json(), "envelopes/total/used"),
            "9.000000"
        );
    }
    assert_eq!(sandbox.run(&["export"]).stdout, journal);
}

#[test]
fn a_cut_journal_stops_decisions_until_an_operator_accepts_the_loss() {
    let sandbox = with_spend();
    sql(&sandbox, "DELETE FROM journal WHERE seq = 3");
    assert_eq!(at(&sandbox.run(&PAY).exits(3).json(), "error/code"), "damaged");
    sandbox.run(&["audit", "--chain-only"]).exits(3);
    sandbox.run(&["rebuild"]).exits(3).says("--accept-lost-entries");
    sandbox.run(&["rebuild", "--accept-lost-entries"]).exits(0);
    sandbox.run(&PAY).exits(0);
}

#[test]
fn a_broken_file_is_never_an_empty_ledger() {
    let sandbox = with_spend();
    let whole = std::fs::read(sandbox.path(".outlay/ledger.db")).unwrap();
    let garbled: Vec<u8> = whole
        .iter()
        .enumerate()
        .map(|(index, byte)| if index < 4096 { *byte } else { !byte })
        .collect();
    for broken in
        [whole.get(..whole.len() / 2).unwrap(), b"not a database at all, but long enough", &garbled]
    {
        sandbox.write(".outlay/ledger.db", broken);
        sandbox.run(&[&PAY[..], &["--init"]].concat()).exits(3);
        sandbox.run(&["audit"]).exits(3);
        assert_eq!(std::fs::read(sandbox.path(".outlay/ledger.db")).unwrap(), broken);
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let newer = [
        ("PRAGMA user_version = 2", "file is in format 2"),
        (
            r#"UPDATE state SET value = CAST('{"format":99}' AS BLOB) WHERE key = x'68'"#,
            "state is in format 99",
        ),
        (r#"UPDATE journal SET entry = '{"v":2}' WHERE seq = 3"#, "entry is in format 2"),
    ];
    for (change, message) in newer {
        let sandbox = with_spend();
        sql(&sandbox, change);
        sandbox.run(&PAY).exits(1).says(message);
        sandbox.run(&["rebuild"]).exits(1).says(message);
    }
}

#[test]
fn an_audit_checks_the_entries_before_a_torn_page() {
    let sandbox = Sandbox::with_policy("{version: 1, name: p}");
    sandbox.run_with_input(&["batch"], "{\"authorize\": {}}\n".repeat(700)).exits(0);
    let mut file = std::fs::read(sandbox.path(".outlay/ledger.db")).unwrap();
    let late = file.windows(10).position(|text| text == br#""seq":650,"#).unwrap();
    file[late..late + 60_000].fill(0);
    sandbox.write(".outlay/ledger.db", file);
    let audit = sandbox.run(&["audit", "--json"]).exits(3).json();
    assert_eq!([at(&audit, "entries"), at(&audit, "problems/0/kind")], ["512", "unreadable"]);
}

/// The fixture is never made again: each release must open it as it is.
#[test]
fn a_ledger_of_format_1_opens_whole() {
    let (sandbox, fixture) = (Sandbox::empty(), repository().join("crates/cli/tests/format-1"));
    sandbox.write("policy.yaml", std::fs::read(fixture.join("policy.yaml")).unwrap());
    sandbox.write(".outlay/ledger.db", std::fs::read(fixture.join("ledger.db")).unwrap());
    let audit = sandbox.run(&["audit", "--json"]).exits(0).json();
    assert_eq!(
        [at(&audit, "head"), at(&audit, "not_rederived")],
        [std::fs::read_to_string(fixture.join("head")).unwrap().trim(), "0"]
    );

    let refunded = sandbox.run(&["show", "refunded", "--json"]).exits(0).json();
    assert_eq!(
        [at(&refunded, "refunded"), at(&refunded, "request/purpose")],
        ["0.500000", "a quote"]
    );
    sandbox.run(&["settle", "open", "--amount", "1"]).exits(0);
    assert_eq!(at(&sandbox.run(&PAY).exits(0).json(), "envelopes/total/used"), "25.500000");
    sandbox.run(&["audit"]).exits(0);
}
