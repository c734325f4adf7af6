//! A throwaway index of the journal, in a temporary file, so that memory does not grow with it.

mod search;
mod sums;

pub use search::{Found, Search};
pub use sums::Activity;

use crate::{calendar::Calendar, decision::Row};
use outlay::ledger::{Ledger, Recorded, entry::Body, in_parallel};
use outlay::types::{Digest, Duration, Keyword, Name, Timestamp};
use outlay::{Error, State};
use outlay_audit::{ChainCheck, Entry, Examined, Problem, ProblemKind};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use std::collections::{BTreeMap, HashMap};
use sums::Changes;

const STEP_BYTES: usize = 2 << 20;
const PROBLEMS_SHOWN: usize = 10;
/// Totals are given only if the index was at the journal's end this lately.
const FRESH: Duration = Duration::from_seconds(30);

const SCHEMA: &str = "
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -6144;
    CREATE TABLE actions (entry INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
        state TEXT NOT NULL, control TEXT NOT NULL, channel TEXT NOT NULL, words TEXT NOT NULL, row TEXT NOT NULL);
    CREATE TABLE sums (kind TEXT, name TEXT, slot INTEGER, count INTEGER NOT NULL, amount BLOB NOT NULL,
        PRIMARY KEY (kind, name, slot)) WITHOUT ROWID;
";

/// Every action as it stands, with totals by day, from the entries that have been followed so far.
#[derive(Debug)]
pub struct Index {
    db: Connection,
    calendar: Calendar,
    chain: ChainCheck,
    /// The last entry that was read, with the digest of its text.
    last: Option<(u64, Digest)>,
    /// When the first entry was read, and when it was written.
    begun: Option<(Timestamp, Timestamp)>,
    /// The latest entry's time.
    ledger_time: Timestamp,
    /// When it last had the whole journal.
    whole_at: Option<Timestamp>,
    /// For each day, the first entry of any action that is dated in it.
    first_entries: BTreeMap<Timestamp, u64>,
    freeze: Option<(Timestamp, Option<String>)>,
    /// A step failed half-way.
    spoilt: bool,
}

/// What the check of hashes found in the entries that were read.
#[derive(Debug, Serialize)]
struct Chain {
    entries: u64,
    head: Option<Digest>,
    checked_from: Option<Timestamp>,
    problems: u64,
    first_problems: Vec<Problem>,
}

impl Index {
    /// An index that has read no entry yet.
    pub fn new() -> Result<Self, Error> {
        let db = Connection::open("").map_err(fault)?;
        db.execute_batch(SCHEMA).map_err(fault)?;
        Ok(Self {
            db,
            calendar: Calendar::UTC,
            chain: ChainCheck::default(),
            last: None,
            begun: None,
            ledger_time: Timestamp::EPOCH,
            whole_at: None,
            first_entries: BTreeMap::new(),
            freeze: None,
            spoilt: false,
        })
    }

    /// Reads the next few hundred entries, and gives whether they were the last. It starts afresh
    /// if the journal is no longer the one that it followed, or the policy's time zone has changed.
    pub fn follow(&mut self, ledger: &mut Ledger) -> Result<bool, Error> {
        let calendar = Calendar::of(ledger.governor()?.document())?;
        let last = self.last.map(|(seq, _)| ledger.entries(seq, 1)).transpose()?;
        let last = last.as_deref().and_then(<[_]>::first).map(mark);
        if self.spoilt || last != self.last || calendar != self.calendar {
            *self = Self { calendar, ..Self::new()? };
        }
        let (mut lines, mut bytes, mut ended) = (Vec::<(u64, String)>::new(), 0, false);
        while bytes < STEP_BYTES && !ended {
            let read = lines.last().map(|(seq, _)| *seq).or(self.last.map(|(seq, _)| seq));
            let more = ledger.page(read.map_or(0, |seq| seq.saturating_add(1)), usize::MAX)?;
            ended = more.is_empty();
            bytes += more.iter().map(|(_, line)| line.len()).sum::<usize>();
            lines.extend(more);
        }
        self.spoilt = true;
        self.take(&lines, ledger.now())?;
        self.spoilt = false;
        self.last = lines.last().map(mark).or(self.last);
        self.whole_at = ended.then(|| ledger.now()).or(self.whole_at);
        Ok(ended)
    }

    /// Takes these waiting actions as expired, ahead of the entries that will say so.
    pub(crate) fn expire(&mut self, ids: &[Name]) -> Result<(), Error> {
        ids.iter().try_for_each(|id| {
            let mut step = Step::default();
            if let Some(row) = self.edit(&mut step, id)? {
                row.state = State::Expired;
            }
            self.save(step)
        })
    }

    /// How many entries it has read.
    pub fn entries(&self) -> u64 {
        self.chain.entries()
    }

    /// Whether it had the whole journal a moment ago. Until then its totals would be partial.
    pub fn is_current(&self, clock: Timestamp) -> bool {
        !self.spoilt && self.whole_at.is_some_and(|at| clock.since(at) <= FRESH)
    }

    pub(crate) fn chain_is_valid(&self) -> bool {
        self.chain.is_valid()
    }

    /// The ledger's time when the index last had all of it.
    fn now(&self) -> Timestamp {
        self.whole_at.unwrap_or_default().max(self.ledger_time)
    }

    fn chain(&self) -> Chain {
        let problems = self.chain.problems();
        Chain {
            entries: self.chain.entries(),
            head: self.chain.last_hash(),
            checked_from: self.begun.map(|(read, _)| read),
            problems: problems.len() as u64 + self.chain.unlisted(),
            first_problems: problems.iter().take(PROBLEMS_SHOWN).cloned().collect(),
        }
    }

    fn take(&mut self, lines: &[(u64, String)], clock: Timestamp) -> Result<(), Error> {
        self.db.execute_batch("BEGIN").map_err(fault)?;
        let mut step = Step::default();
        let read = in_parallel(lines, |(seq, line)| {
            let examined = Examined::new(line);
            let news = examined.as_ref().ok().map(|examined| News::of(*seq, examined.entry()));
            (*seq, examined, news)
        });
        for (seq, examined, news) in read {
            let Some((entry, news)) = self.chain.push_examined(examined).zip(news) else {
                continue;
            };
            let at = entry.at();
            match news {
                Ok(news) => {
                    self.begun.get_or_insert((clock, at));
                    self.ledger_time = at;
                    self.project(&mut step, at, news)?;
                }
                Err(error) => self.chain.report(Problem::new(
                    ProblemKind::Unreadable,
                    Some(seq),
                    error.message,
                )),
            }
        }
        self.save(step)?;
        self.db.execute_batch("COMMIT").map_err(fault)
    }

    fn project(&mut self, step: &mut Step, at: Timestamp, news: News) -> Result<(), Error> {
        let body = match news {
            News::Opened(row) => {
                step.rows.insert(row.id.clone(), *row);
                return Ok(());
            }
            News::Other(body) => body,
        };
        match body {
            Body::Freeze(why) => self.freeze = Some((at, why.reason)),
            Body::Thaw(_) => self.freeze = None,
            Body::ResetClock(_) => self.bring_back(step, at)?,
            Body::Claim(_) | Body::Attempt(_) | Body::Observe(_) | Body::Dispute(_) => {}
            body => {
                if let Some(row) = body.id().map(|id| self.edit(step, id)).transpose()?.flatten() {
                    row.advance(at, &body);
                }
            }
        }
        Ok(())
    }

    /// Dates every future action now, as the ledger's counters do.
    fn bring_back(&mut self, step: &mut Step, now: Timestamp) -> Result<(), Error> {
        self.begun = self.begun.map(|(read, written)| (read, written.min(now)));
        let sql =
            "SELECT entry, id FROM actions WHERE entry > ? AND at > ? ORDER BY entry LIMIT 1024";
        let mut after = -1;
        loop {
            self.save(std::mem::take(step))?;
            let future: Vec<(i64, String)> = (self.db.prepare_cached(sql))
                .and_then(|mut select| {
                    select
                        .query_map([after, now.micros()], |row| Ok((row.get(0)?, row.get(1)?)))?
                        .collect()
                })
                .map_err(fault)?;
            let Some((last, _)) = future.last() else { return Ok(()) };
            after = *last;
            for (_, id) in future {
                if let Some(row) = self.edit(step, &id.into())? {
                    row.at = now;
                }
            }
        }
    }

    /// An action's row, taken out of the totals until the step is saved.
    fn edit<'s>(&self, step: &'s mut Step, id: &Name) -> Result<Option<&'s mut Row>, Error> {
        if !step.rows.contains_key(id) {
            let stored: Option<String> = (self
                .db
                .prepare_cached("SELECT row FROM actions WHERE id = ?"))
            .and_then(|mut select| select.query_row([id.as_str()], |row| row.get(0)).optional())
            .map_err(fault)?;
            if let Some(row) =
                stored.as_deref().map(serde_json::from_str::<Row>).transpose().map_err(fault)?
            {
                step.changes.count(&row, self.calendar.day_of(row.at), -1);
                step.rows.insert(id.clone(), row);
            }
        }
        Ok(step.rows.get_mut(id))
    }

    fn save(&mut self, Step { rows, mut changes }: Step) -> Result<(), Error> {
        let mut rows: Vec<Row> = rows.into_values().collect();
        rows.sort_unstable_by_key(|row| row.entry);
        let mut put = self
            .db
            .prepare_cached("REPLACE INTO actions VALUES (?, ?, ?, ?, ?, ?, ?, ?)")
            .map_err(fault)?;
        for row in rows {
            let day = self.calendar.day_of(row.at);
            changes.count(&row, day, 1);
            let first = self.first_entries.entry(day).or_insert(row.entry);
            *first = row.entry.min(*first);
            put.execute(params![
                signed(row.entry),
                row.id.as_str(),
                row.at.micros(),
                row.state.to_string(),
                row.control.as_str(),
                row.channel.as_str(),
                row.words(),
                serde_json::to_string(&row).map_err(fault)?,
            ])
            .map_err(fault)?;
        }
        changes.save(&self.db).map_err(fault)
    }
}

/// What an entry says.
enum News {
    Opened(Box<Row>),
    Other(Body),
}

impl News {
    fn of(seq: u64, entry: &Entry<'_>) -> Result<Self, Error> {
        let Recorded { at, body, .. } = Recorded::without_arguments(entry)?;
        Ok(Row::opened_by(seq, at, &body).map_or(Self::Other(body), |row| Self::Opened(row.into())))
    }
}

/// What one step has changed. Most actions are settled within it, and so are written once.
#[derive(Default)]
struct Step {
    rows: HashMap<Name, Row>,
    changes: Changes,
}

fn mark((seq, line): &(u64, String)) -> (u64, Digest) {
    (*seq, Digest::untagged(&[line.as_bytes()]))
}

fn signed(entry: u64) -> i64 {
    i64::try_from(entry).unwrap_or(i64::MAX)
}

fn fault(error: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the temporary index of the journal failed: {error}"))
}
