//! An index of the journal in a file, so that memory does not grow with it and a restart does not
//! read it all again. It holds no sealed text.

mod file;
mod peaks;
mod sealed;
mod search;
mod spend;
mod step;
mod sum;
mod sums;

pub use peaks::Peaks;
pub use search::{Found, Search};
pub use spend::Breakdown;
pub(crate) use sum::Sum;
pub use sums::Activity;

use crate::{Span, calendar::Calendar};
use file::Progress;
use outlay::Error;
use outlay::ledger::Ledger;
use outlay::types::{Digest, Duration, Timestamp};
use outlay_audit::{ChainCheck, Entry, Head, Problem};
use rusqlite::Connection;
use serde::Serialize;
use std::{ops::Range, path::Path};

const STEP_BYTES: usize = 2 << 20;
const PROBLEMS_SHOWN: usize = 10;
/// Totals are given only if the index was at the journal's end this lately.
const FRESH: Duration = Duration::from_seconds(30);

/// Every action as it stands, with totals by day, from the entries that have been followed so far.
#[derive(Debug)]
pub struct Index {
    db: Connection,
    progress: Progress,
    calendar: Calendar,
    chain: ChainCheck,
    /// The entries that an earlier process read, and how far they have been checked again.
    inherited: Option<(Range<u64>, ChainCheck)>,
    /// When it last had the whole journal.
    whole_at: Option<Timestamp>,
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
    /// An index in a temporary file, which has read no entry yet.
    pub fn new() -> Result<Self, Error> {
        Self::over(file::temporary()?)
    }

    /// The index in this file, which carries on where it was left. It fails if another process has
    /// the file, or a newer outlay wrote it.
    pub fn kept(path: &Path) -> Result<Self, Error> {
        Self::over(file::open(path)?)
    }

    fn over(db: Connection) -> Result<Self, Error> {
        let mut index = Self {
            db,
            progress: Progress::default(),
            calendar: Calendar::UTC,
            chain: ChainCheck::default(),
            inherited: None,
            whole_at: None,
            spoilt: false,
        };
        index.resume()?;
        Ok(index)
    }

    /// Goes back to the last step that was committed, or else to the journal's beginning.
    fn resume(&mut self) -> Result<(), Error> {
        if !self.db.is_autocommit() {
            // A temporary file has no journal to roll back from.
            let is_kept = self.db.path().is_some_and(|path| !path.is_empty());
            self.db.execute_batch(if is_kept { "ROLLBACK" } else { "COMMIT" }).map_err(fault)?;
            if !is_kept {
                return self.start_afresh();
            }
        }
        let kept = Progress::read(&self.db)
            .and_then(|progress| Some((Calendar::named(&progress.zone).ok()?, progress)));
        let Some((calendar, progress)) = kept else { return self.start_afresh() };
        let entries = progress.last.map_or(0, |(seq, _)| seq.saturating_add(1));
        self.chain = check_from(entries, progress.last.map(|(_, hash)| hash));
        self.inherited = Some((0..entries, ChainCheck::default()));
        self.calendar = calendar;
        self.progress = progress;
        self.spoilt = false;
        Ok(())
    }

    fn start_afresh(&mut self) -> Result<(), Error> {
        self.spoilt = true;
        self.whole_at = None;
        file::clear(&self.db)?;
        self.progress = Progress { zone: self.calendar.name().into(), ..Progress::default() };
        self.chain = ChainCheck::default();
        self.inherited = None;
        self.spoilt = false;
        Ok(())
    }

    /// Reads the next few hundred entries, and gives whether they were the last. It starts afresh
    /// if the journal is no longer the one that it followed.
    pub fn follow(&mut self, ledger: &mut Ledger) -> Result<bool, Error> {
        if self.spoilt {
            self.resume()?;
        }
        let last = self.progress.last.map(|(seq, _)| ledger.entries(seq, 1)).transpose()?;
        if last.as_deref().and_then(<[_]>::first).map(mark) != self.progress.last {
            self.start_afresh()?;
        }
        let calendar = Calendar::of(ledger.governor()?.document())?;
        if calendar.name() != self.calendar.name() {
            self.in_transaction(|index| index.change_zone(calendar))?;
        }
        let from = self.progress.last.map_or(0, |(seq, _)| seq.saturating_add(1));
        let (lines, ended) = read_step(ledger, from..u64::MAX)?;
        if !lines.is_empty() {
            self.in_transaction(|index| index.take(&lines, ledger.now()))?;
        }
        self.whole_at = ended.then(|| ledger.now()).or(self.whole_at);
        Ok(ended)
    }

    /// Checks the hashes of a few hundred more of the entries that an earlier process read, since
    /// they may have been edited meanwhile, unless they are archived. Gives whether that is all done.
    pub fn check_again(&mut self, ledger: &mut Ledger) -> Result<bool, Error> {
        let Some((left, check)) = &mut self.inherited else { return Ok(true) };
        let archived = ledger.archived()?;
        if left.start < archived {
            let first = ledger.entries(archived, 1)?.pop();
            let previous = first.and_then(|(_, line)| Entry::parse(&line).ok()?.prev());
            *check = check_from(archived, previous);
            left.start = archived;
        }
        let (lines, ended) = read_step(ledger, left.clone())?;
        lines.iter().for_each(|(_, line)| drop(check.push(line)));
        left.start = lines.last().map_or(left.end, |(seq, _)| seq.saturating_add(1));
        if let Some((_, check)) = self.inherited.take_if(|(_, check)| ended || !check.is_valid()) {
            check.problems().iter().for_each(|problem| self.chain.report(problem.clone()));
        }
        Ok(self.inherited.is_none())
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
        self.whole_at.unwrap_or_default().max(self.progress.ledger_time)
    }

    fn range(&self, span: Span) -> Range<Timestamp> {
        self.calendar.range(span, self.now())
    }

    /// The entries among which every action of these days begins.
    fn entries_in(&self, range: &Range<Timestamp>) -> Range<u64> {
        let days = self.progress.days.range(range.start.micros()..);
        let days = days.take_while(|(day, _)| **day < range.end.micros()).map(|(_, ends)| *ends);
        let ends = days.reduce(|all, day| (all.0.min(day.0), all.1.max(day.1)));
        ends.map_or(0..0, |(first, last)| first..last.saturating_add(1))
    }

    fn chain(&self) -> Chain {
        let problems = self.chain.problems();
        Chain {
            entries: self.chain.entries(),
            head: self.chain.last_hash(),
            checked_from: self.progress.begun.map(|(read, _)| read),
            problems: problems.len() as u64 + self.chain.unlisted(),
            first_problems: problems.iter().take(PROBLEMS_SHOWN).cloned().collect(),
        }
    }

    fn in_transaction(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.spoilt = true;
        self.db.execute_batch("BEGIN").map_err(fault)?;
        work(self)?;
        self.progress.is_suspect = !self.chain.is_valid();
        self.progress.save(&self.db)?;
        self.db.execute_batch("COMMIT").map_err(fault)?;
        self.spoilt = false;
        Ok(())
    }
}

/// A check that trusts the entries before this one.
fn check_from(seq: u64, previous: Option<Digest>) -> ChainCheck {
    let mut head = Head::default();
    head.entries = seq;
    head.hash = previous;
    ChainCheck::after(&head)
}

/// The first few hundred of these entries, and whether the journal has no more of them.
fn read_step(ledger: &mut Ledger, wanted: Range<u64>) -> Result<(Vec<(u64, String)>, bool), Error> {
    let (mut lines, mut bytes) = (Vec::<(u64, String)>::new(), 0);
    while bytes < STEP_BYTES {
        let from = lines.last().map_or(wanted.start, |(seq, _)| seq.saturating_add(1));
        let mut more = ledger.page(from, usize::MAX)?;
        more.retain(|(seq, _)| *seq < wanted.end);
        if more.is_empty() {
            return Ok((lines, true));
        }
        bytes += more.iter().map(|(_, line)| line.len()).sum::<usize>();
        lines.extend(more);
    }
    Ok((lines, false))
}

/// An entry is known by its hash, which stays the same when its sealed text is erased.
fn mark((seq, line): &(u64, String)) -> (u64, Digest) {
    let unreadable = |_| Digest::untagged(&[line.as_bytes()]);
    (*seq, Entry::parse(line).map_or_else(unreadable, |entry| entry.hash()))
}

fn signed(entry: u64) -> i64 {
    i64::try_from(entry).unwrap_or(i64::MAX)
}

fn fault(error: impl std::fmt::Display) -> Error {
    Error::unavailable(format!("the index of the journal failed: {error}"))
}
