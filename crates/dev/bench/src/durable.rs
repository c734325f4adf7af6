//! Durable decisions, beside the least that the same durability costs.

use crate::measure::{each, faster, in_turns, share};
use crate::peer::Peer;
use crate::workload::{self, Scratch, payment};
use outlay::{Command, Json};
use std::fs::{self, File};
use std::io::Write;

const VENDORS: usize = 100;

pub(crate) fn one_at_a_time() {
    const COUNT: usize = 300;
    let scratch = Scratch::on_disk();
    let (line, outlay) = (scratch.sample_entry() + "\n", scratch.home.open().unwrap());
    let mut file = File::create(scratch.path().join("bare")).unwrap();
    let mut ours = || {
        each(COUNT, || {
            (0..COUNT).for_each(|n| assert!(outlay.authorize(payment(n, VENDORS)).unwrap().proceed))
        })
    };
    let mut bare = || {
        each(COUNT, || {
            (0..COUNT).for_each(|_| {
                file.write_all(line.as_bytes()).and_then(|()| file.sync_data()).unwrap()
            })
        })
    };
    let [us, them] = in_turns(15, [&mut ours, &mut bare]);
    share("one durable decision at a time", us, "append and fdatasync", them);
}

pub(crate) fn pipelined() {
    const COUNT: usize = 20_480;
    let scratch = Scratch::on_disk();
    let mut bare = BareSqlite::new(&scratch);
    fs::write(scratch.path().join("in"), batch_lines(COUNT, VENDORS)).unwrap();
    let mut ours = || {
        let mut batch = scratch.outlay("batch in");
        batch.stdout(File::create(scratch.path().join("out")).unwrap());
        let seconds = each(COUNT, || assert!(batch.status().unwrap().success()));
        assert_eq!(
            fs::read_to_string(scratch.path().join("out"))
                .unwrap()
                .matches(r#""proceed":true"#)
                .count(),
            COUNT
        );
        seconds
    };
    let [us, them] = in_turns(7, [&mut ours, &mut || bare.time(COUNT / 512, 512, 4)]);
    share("outlay batch", us, "bare SQLite, 512 to a commit", them);

    let Some(mut tesoro) = Peer::tesoro(scratch.path()) else { return };
    let requests = Json::array(
        (0..5).map(|number| Json::object(workload::for_peers(&payment(number, VENDORS)))),
    );
    let setup = [
        ("rules", workload::for_tesoro(&workload::rules(12))),
        ("requests", requests),
        ("durable", 1000u64.into()),
    ];
    tesoro.ask(&Json::object(setup).to_string());
    let [us, them] = in_turns(3, [&mut ours, &mut || tesoro.time(1, 5)]);
    faster("outlay batch", us, "tesoro's authorize at 1,000 entries", them);
}

pub(crate) fn batch_lines(count: usize, vendors: usize) -> String {
    let line = |number| {
        format!("{{\"authorize\":{}}}\n", Command::from(payment(number, vendors)).fields().unwrap())
    };
    (0..count).map(line).collect()
}

/// Inserts of one entry's bytes, as durable as ours.
pub(crate) struct BareSqlite {
    connection: rusqlite::Connection,
    entry: String,
}

impl BareSqlite {
    pub(crate) fn new(scratch: &Scratch) -> Self {
        let connection = rusqlite::Connection::open(scratch.path().join("bare.db")).unwrap();
        let setup = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            CREATE TABLE journal (seq INTEGER PRIMARY KEY, entry TEXT);
            CREATE TABLE counters (key TEXT PRIMARY KEY, used INTEGER) WITHOUT ROWID;
            INSERT INTO counters VALUES ('0', 0), ('1', 0), ('2', 0), ('3', 0);";
        connection.execute_batch(setup).unwrap();
        Self { connection, entry: scratch.sample_entry() }
    }

    /// Seconds for each insert.
    pub(crate) fn time(&mut self, commits: usize, inserts: usize, counters: usize) -> f64 {
        let mut insert = self.connection.prepare("INSERT INTO journal (entry) VALUES (?)").unwrap();
        let mut count =
            self.connection.prepare("UPDATE counters SET used = used + 1 WHERE key = ?").unwrap();
        each(commits * inserts, || {
            for _ in 0..commits {
                self.connection.execute_batch("BEGIN IMMEDIATE").unwrap();
                for _ in 0..inserts {
                    insert.execute([&self.entry]).unwrap();
                    ["0", "1", "2", "3"]
                        .iter()
                        .take(counters)
                        .for_each(|key| assert_eq!(count.execute([key]), Ok(1)));
                }
                self.connection.execute_batch("COMMIT").unwrap();
            }
        })
    }
}
