//! A ledger of a million entries and 100,000 counterparties, beside one of a thousand.

use crate::durable::batch_lines;
use crate::http::{Connection, Served};
use crate::measure::{each, in_turns, peak_megabytes, percentile, row, time, watched};
use crate::workload::{Scratch, payment};
use outlay::Command;
use outlay::ledger::{Clock, Ledger, ScriptedClock, SystemClock};
use outlay::types::Duration;
use sha2::{Digest, Sha256};
use std::hint::black_box;

const VENDORS: usize = 100_000;
/// Two milliseconds a decision, so that the hot window's edge lies deep in a long history.
const PACE_MICROS: i64 = 2000;

struct Books {
    ledger: Ledger,
    clock: ScriptedClock,
    decided: usize,
    scratch: Scratch,
}

impl Books {
    fn with_entries(entries: usize) -> Self {
        let (scratch, clock) = (
            Scratch::on_disk(),
            ScriptedClock::new(SystemClock.now().minus(Duration::from_seconds(7200))),
        );
        let ledger = scratch.home.clone().with_clock(clock.clone()).connect().unwrap();
        let mut books = Self { ledger, clock, decided: 0, scratch };
        books.grow_to(entries);
        books
    }

    fn grow_to(&mut self, entries: usize) {
        self.decide((entries - self.decided) / 250, 250, VENDORS);
    }

    /// Seconds for each decision.
    fn decide(&mut self, commits: usize, group: usize, vendors: usize) -> f64 {
        each(commits * group, || {
            for _ in 0..commits {
                let commands: Vec<Command> = (self.decided..)
                    .take(group)
                    .map(|number| payment(number, vendors).into())
                    .collect();
                assert!(
                    self.ledger.execute_all(&commands).into_iter().all(|answer| answer
                        .unwrap()
                        .into_action()
                        .unwrap()
                        .proceed)
                );
                self.clock.advance(Duration::from_micros(PACE_MICROS * group as i64));
                self.decided += group;
            }
        })
    }

    fn report_size(&mut self) {
        let (entries, bytes) = (
            self.ledger.head().unwrap().entries,
            self.scratch.home.ledger_path().metadata().unwrap().len(),
        );
        let entry = self.ledger.entries(entries - 1, 1).unwrap().remove(0).1.len();
        row(
            &format!("at {entries} entries: bytes for each"),
            format!("{entry} in the journal, {} on disk", bytes / entries),
        );
    }

    fn verify_beside_sha2(&mut self) {
        let export = self.scratch.outlay("export").output().unwrap().stdout;
        let mut ours =
            || each(export.len(), || assert!(self.ledger.verify_chain(&mut |_| ()).unwrap().valid));
        let mut bare = || {
            each(export.len(), || {
                assert_ne!(black_box(Sha256::digest(&export)), Sha256::digest([]))
            })
        };
        let [us, them] = in_turns(7, [&mut ours, &mut bare]);
        row(
            "  verifying the chain",
            format!(
                "{:.0} MB/s; sha2 {:.0} MB/s: {:.0} %",
                1e-6 / us,
                1e-6 / them,
                100.0 * them / us
            ),
        );
    }

    fn report_pages(&self) {
        let served = Served::start(&self.scratch, "auditor");
        let first = time(wait_for_totals(&served));
        row("  the dashboard's totals, at the first start", first);
        let token = served.token.clone();
        drop(served);
        let began = std::time::Instant::now();
        let served = Served::with_token(&self.scratch, token);
        wait_for_totals(&served);
        row("  and after a restart, from the program's start", time(began.elapsed().as_secs_f64()));
        let index = self.scratch.home.ledger_path().with_extension("db.index").metadata().unwrap();
        row("  the index that is kept for that", format!("{} MB", index.len() / 1_000_000));
        let mut browser = Connection::to(&served.address);
        let mut get = |path: &str| browser.get(path, &served.token);
        for (what, path, expected) in [
            ("the dashboard", "/pages/dashboard", "by_step"),
            ("the inbox", "/pages/inbox?limit=25", "reviews"),
            ("spend by counterparty", "/pages/spend?by=counterparty", "vendor-"),
            ("spend by two keys", "/pages/spend?by=agent,counterparty", "vendor-"),
            ("the latest decisions", "/pages/decisions", "vendor-"),
            ("a page of a search that finds nothing", "/pages/decisions?q=nobody", "next"),
        ] {
            let mut ask = || each(1, || assert!(get(path).contains(expected), "{path}"));
            row(&format!("  {what}"), time(in_turns(5, [&mut ask])[0]));
        }
        let memory = peak_megabytes(served.server.process()).unwrap_or_default();
        row("  that server's memory", format!("{memory} MB"));
    }

    /// `apply` fills the new counter from the journal, while this process goes on deciding.
    fn report_new_envelope(&mut self) {
        let added = "  external:\n    - {name: per-run, limit: 1e12, window: lifetime, per: run}\n";
        let policy = std::fs::read_to_string(self.scratch.home.policy_path()).unwrap();
        std::fs::write(
            self.scratch.path().join("new.yaml"),
            policy.replace("  external:\n", added),
        )
        .unwrap();
        let (mut apply, mut waits) = (self.scratch.outlay("apply new.yaml"), Vec::new());
        let applying = std::thread::spawn(move || watched(&mut apply));
        while !applying.is_finished() {
            waits.push(self.decide(1, 1, VENDORS));
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        row("  adding an envelope with a new `per`", applying.join().unwrap());
        let (count, longest) = (waits.len(), waits.iter().copied().fold(0.0, f64::max));
        let usual = time(percentile(waits, 99));
        row(
            "  decisions beside it",
            format!("{count}; p99 {usual}, the longest {}", time(longest)),
        );
        let mut used = |name: &str| {
            let next = self.ledger.execute(payment(0, 1).dry_run().into()).unwrap();
            next.into_action().unwrap().envelopes.get(name).unwrap().used
        };
        assert_eq!(used("per-run"), used("ever"), "the new counter missed a spend");
    }

    fn report_memory(&self) {
        row("  outlay audit", watched(&mut self.scratch.outlay("audit")));
        row("  outlay status", watched(&mut self.scratch.outlay("status")));
    }
}

/// Seconds until the dashboard has its budgets and its totals.
fn wait_for_totals(served: &Served) -> f64 {
    let mut browser = Connection::to(&served.address);
    each(1, || {
        let mut answer = browser.get("/pages/dashboard", &served.token);
        while answer.contains(r#""activity":null"#) {
            std::thread::sleep(std::time::Duration::from_secs(2));
            answer = browser.get("/pages/dashboard", &served.token);
        }
        assert!(answer.contains("vendor-") && answer.contains("by_step"));
    })
}

pub(crate) fn run() {
    let mut large = Books::with_entries(100_000);
    large.report_size();
    large.report_memory();
    large.verify_beside_sha2();
    large.grow_to(1_000_000);
    large.report_size();

    for (what, commits, group, vendors) in [
        ("one at a time, one hot counterparty", 250, 1, 1),
        ("one at a time, 100,000 counterparties", 250, 1, VENDORS),
        ("250 to a commit, one hot counterparty", 20, 250, 1),
        ("250 to a commit, 100,000 counterparties", 20, 250, VENDORS),
    ] {
        // The small ledger is new each round, so that it stays small.
        let mut small = || Books::with_entries(1000).decide(commits, group, vendors);
        let [at_million, at_thousand] =
            in_turns(9, [&mut || large.decide(commits, group, vendors), &mut small]);
        let ratio = at_million / at_thousand;
        row(
            &format!("  {what}"),
            format!(
                "{}; from 1,000 entries {}: {ratio:.2} times the cost",
                time(at_million),
                time(at_thousand)
            ),
        );
    }
    let mut open = || {
        each(1, || {
            assert!(large.scratch.home.open().unwrap().authorize(payment(0, 1).dry_run()).is_ok())
        })
    };
    row("  opening it and deciding", time(in_turns(15, [&mut open])[0]));
    large.report_memory();
    std::fs::write(large.scratch.path().join("in"), batch_lines(20_000, VENDORS)).unwrap();
    row("  outlay batch, 20,000 more", watched(&mut large.scratch.outlay("batch in")));
    large.report_pages();
    large.report_new_envelope();
}
