//! Files that vanish or go back under a running process, readers with wrong clocks, and full disks.
#![cfg(unix)]

use crate::races::lifetime_limit;
use crate::support::{BINARY, Ran, Sandbox, at};
use outlay::ledger::ScriptedClock;
use outlay::ledger::command::{Page, Record};
use outlay::types::Duration;
use outlay::{Command, Home, Json, Request};
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::Arc;

const PAY: [&str; 4] = ["authorize", "--json", "--amount", "1"];
const LEDGER: &str = ".outlay/ledger.db";

/// An `outlay batch` that keeps its ledger open between commands, as a server does.
pub(crate) struct Resident(Child, BufReader<ChildStdout>);

impl Resident {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(&["batch"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn ask(&mut self, command: &str) -> Json {
        writeln!(self.0.stdin.as_mut().unwrap(), "{command}").unwrap();
        let mut answer = String::new();
        self.1.read_line(&mut answer).unwrap();
        answer.parse().unwrap()
    }

    #[track_caller]
    pub(crate) fn pays(&mut self, times: usize) {
        for _ in 0..times {
            let answer = self.ask(r#"{"authorize": {"amount": "1"}}"#);
            assert_eq!(at(&answer, "proceed"), "true", "{answer}");
        }
    }

    /// Checks that it neither decides nor answers, now or when it is asked again.
    #[track_caller]
    pub(crate) fn has_stopped(&mut self, because: &str) {
        for command in [r#"{"authorize": {"amount": "1"}}"#, r#"{"status": {}}"#].repeat(2) {
            let answer = self.ask(command);
            assert_eq!(at(&answer, "error/code"), "damaged", "{answer}");
            assert!(at(&answer, "error/message").contains(because), "{answer}");
        }
    }

    fn stop(mut self) {
        drop(self.0.stdin.take());
        self.0.wait().unwrap();
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A backup of three entries, and a running process that has written three more.
fn in_use() -> (Sandbox, Resident) {
    let sandbox = Sandbox::with_policy(&lifetime_limit("100"));
    let mut resident = Resident::start(&sandbox);
    resident.pays(2);
    sandbox.run(&["backup", "old"]).exits(0);
    resident.pays(3);
    (sandbox, resident)
}

#[test]
fn a_file_that_is_removed_replaced_or_overwritten_stops_the_next_answer() {
    let mishaps = [
        ("rm ledger.db-wal", "ledger.db-wal was removed"),
        ("rm ledger.db-shm", "ledger.db-shm was removed"),
        ("rm ledger.db", "ledger.db was removed"),
        ("cp ledger.db-wal new && mv new ledger.db-wal", "ledger.db-wal was replaced"),
        (": > ledger.db-wal", "ledger.db-wal was overwritten"),
        ("mv ../old/.outlay/ledger.db ledger.db", "ledger.db was replaced"),
        ("cp ../old/.outlay/ledger.db ledger.db", "ledger.db was overwritten"),
        ("cd .. && mv .outlay gone && mv old/.outlay .outlay", "ledger.db was replaced"),
    ];
    for (mishap, message) in mishaps {
        let (sandbox, mut resident) = in_use();
        let script = format!("cd .outlay && {mishap}");
        Ran::of(sandbox.program("sh").args(["-c", &script]), b"").exits(0);
        resident.has_stopped(message);
    }
}

#[test]
fn a_lost_log_stops_later_processes_too_until_the_loss_is_accepted() {
    let (sandbox, resident) = in_use();
    for companion in ["-wal", "-shm"] {
        fs::remove_file(sandbox.path(&format!("{LEDGER}{companion}"))).unwrap();
    }
    sandbox.run(&PAY).exits(3).says("gone back");
    resident.stop();
    sandbox.run(&PAY).exits(3).says("entries, and had 6");
    sandbox.run(&["audit"]).exits(3).says("gone back");
    sandbox.run(&["audit", "--chain-only"]).exits(3);
    sandbox.run(&["rebuild"]).exits(3).says("--accept-lost-entries");
    sandbox.run(&["rebuild", "--accept-lost-entries"]).exits(0);
    sandbox.run(&PAY).exits(0);
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_backup_that_sqlite_itself_restores_stops_every_process() {
    let (sandbox, mut resident) = in_use();
    let mut ledger = rusqlite::Connection::open(sandbox.path(LEDGER)).unwrap();
    ledger.restore(rusqlite::MAIN_DB, sandbox.path("old/.outlay/ledger.db"), Some(|_| ())).unwrap();
    resident.has_stopped("gone back");
    sandbox.run(&PAY).exits(3).says("gone back");
}

#[test]
fn ordinary_care_of_the_files_is_no_damage() {
    let (sandbox, mut resident) = in_use();
    let ledger = rusqlite::Connection::open(sandbox.path(LEDGER)).unwrap();
    for care in
        ["PASSIVE", "TRUNCATE", "RESTART"].map(|mode| format!("PRAGMA wal_checkpoint({mode})"))
    {
        ledger.execute_batch(&care).unwrap();
        resident.pays(1);
    }
    ledger.execute_batch("VACUUM").unwrap();
    resident.pays(1);
    ledger.execute_batch("DELETE FROM side; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    resident.pays(1);
    drop(ledger);
    resident.stop();

    // With nothing running, a ledger is one file, and a backup may be copied over it.
    fs::copy(sandbox.path("old/.outlay/ledger.db"), sandbox.path(LEDGER)).unwrap();
    assert_eq!(at(&sandbox.run(&PAY).exits(0).json(), "envelopes/total/used"), "2.000000");
}

#[test]
fn a_reader_with_a_wrong_clock_changes_nothing() {
    let policy = |limit: u32, more: &str| {
        format!(
            "version: 1\nname: p\nenvelopes: {{external: [{{name: daily, limit: {limit}, window: 24h, hard: true}}{more}]}}\n\
             rules: [{{id: paid, when: {{amount: {{gt: 0}}}}, then: APPROVE}}]"
        )
    };
    let sandbox = Sandbox::with_policy(&policy(1, ""));
    sandbox.run(&PAY).exits(0);
    let waiting = sandbox.run(&["authorize", "--json", "--id", "w", "--tool", "mail"]).json();
    assert_eq!(at(&waiting, "state"), "pending");
    sandbox
        .write("policy.yaml", policy(1, ", {name: each, limit: 7, window: lifetime, per: agent}"));
    let journal = sandbox.run(&["export"]).stdout;

    let ledger = Home::at(sandbox.path("")).unwrap().connect().unwrap();
    let clock = ScriptedClock::new(ledger.now().plus(Duration::from_seconds(30 * 86_400)));
    let mut reader = ledger.with_clock(Arc::new(clock));
    let mut ask = |command| reader.execute(command).unwrap().to_json().parse::<Json>().unwrap();
    // It answers as of its own clock, and under the policy as it is edited.
    assert_eq!(at(&ask(Command::show("w")), "state"), "expired");
    assert_eq!(at(&ask(Command::Reviews(Page::default())), "reviews"), "[]");
    assert_eq!(at(&ask(Command::Status(Request::new())), "envelopes/each/used"), "1.000000");
    assert_eq!(at(&ask(Request::new().amount("1").dry_run().into()), "verdict"), "APPROVE");
    let overview = ask(Command::Overview(Default::default()));
    assert_eq!([at(&overview, "pending"), at(&overview, "entries")], ["0", "3"]);
    ask(Command::Holds(Page::default()));
    ask(Command::Record(Record::new("w")));
    sandbox.run(&["report", "--out", "report.html"]).exits(0);

    assert_eq!(sandbox.run(&["export"]).stdout, journal);
    sandbox.run(&PAY).exits(2);
    sandbox.run(&["approve", "w", "--by", "ann"]).exits(0);
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_copy_is_private_and_whole_or_is_not_there() {
    let sandbox = Sandbox::with_policy("{version: 1, name: p}");
    sandbox.run_with_input(&["batch"], "{\"authorize\": {}}\n".repeat(300)).exits(0);
    let names = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = names();
    for args in [["export", "--out", "copy"], ["backup", "--to", "copy"]] {
        let mut limited = sandbox.program("sh");
        limited.args(["-c", "ulimit -f 200; exec \"$0\" \"$@\"", BINARY]).args(args);
        Ran::of(&mut limited, b"").exits(1);
        assert_eq!(names(), before, "{args:?} left a part");
    }
    sandbox.run(&["export", "--out", "copy"]).exits(0);
    assert_eq!(fs::metadata(sandbox.path("copy")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_to_string(sandbox.path("copy")).unwrap(), sandbox.run(&["export"]).stdout);
    sandbox.run(&["export", "--out", "copy"]).exits(1).says("overwrites nothing");
}
