//! Runs a journal again from its first entry, to check it or to rebuild its projections.

mod compare;
mod erasures;
mod history;
mod underived;

pub use underived::Underived;

use crate::entry::Body;
use crate::policies::Policies;
use crate::scan::{self, Cursor};
use crate::seen::Seen;
use crate::state::{Books, Cache, read_summary};
use crate::store::{Access, CHUNK, Store, Table, end_of, transact};
use crate::{Code, Error, Result};
use crate::{Ledger, Recorded, parallel};
use compare::Stored;
use history::Checked;
use outlay_audit::{ChainCheck, Entry, EntryError, Examined, Problem, ProblemKind};
use outlay_core_types::{Digest, Engine, Json, is_default};
use serde::Serialize;
use std::{collections::BTreeMap, sync::Arc};

/// What an audit found. A valid chain shows that nothing was edited, not that nothing was cut off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// Whether no problem was found.
    pub valid: bool,
    /// How many entries there are.
    pub entries: u64,
    /// What was found to be wrong.
    pub problems: Vec<Problem>,
    /// Problems beyond those listed.
    pub unlisted: u64,
    /// The last entry's hash.
    pub head: Option<Digest>,
    /// Decisions that came out the same when derived again from the history before them.
    pub rederived: u64,
    /// Entries that could not be checked so.
    pub not_rederived: u64,
    /// How many of those there are for each reason.
    pub not_rederived_because: BTreeMap<Underived, u64>,
    /// How many actions the journal's erasures name.
    #[serde(skip_serializing_if = "is_default")]
    pub erased: u64,
}

/// Whether a rebuild may go on from a journal with fewer entries than its totals have counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shorter {
    /// The rebuild fails, and changes nothing.
    Refuse,
    /// The spend of the lost entries is forgotten.
    Accept,
}

/// Audits a journal that comes as lines, such as an export, in bounded memory.
///
/// It checks the chain, and plans each entry's command again on the state that the entries before
/// it give: so a snapshot, a decision or a step that could not have happened is a problem too.
pub struct Auditor {
    scratch: Box<dyn Store>,
    cache: Cache,
    replay: Replay,
}

impl Auditor {
    /// `scratch` is an empty store, which will hold a copy of the journal and its projections.
    pub fn new(scratch: Box<dyn Store>, engines: Vec<Arc<dyn Engine>>) -> Self {
        Self { scratch, cache: Cache::for_replay(), replay: Replay::new(engines, true) }
    }

    /// Takes the next entries, a few hundred at a time for speed, and shows `visit` each that can be read.
    pub fn push(
        &mut self,
        lines: &[impl AsRef<[u8]>],
        visit: &mut dyn FnMut(&Entry<'_>),
    ) -> Result<()> {
        let Self { scratch, cache, replay } = self;
        transact(&mut **scratch, Access::Write, |scratch| {
            let mut books = Books::resume(scratch, None, cache);
            let lines: Vec<&[u8]> = lines.iter().map(AsRef::as_ref).collect();
            replay.steps(&mut books, &lines, true, visit)
        })
    }

    /// Ends the audit, and gives its result.
    pub fn finish(self) -> Audit {
        self.replay.finish()
    }
}

impl Ledger {
    /// Audits the journal as [`Auditor`] does, and compares every stored projection with the one
    /// that the journal gives. `scratch` is an empty store. Writers are not held up.
    pub fn audit(
        &mut self,
        scratch: &mut dyn Store,
        visit: &mut dyn FnMut(&Entry<'_>),
    ) -> Result<Audit> {
        let mut replay = Replay::new(self.policies.engines.clone(), true);
        let mut cache = Cache::for_replay();
        let stored = Stored::read(&mut *self.store, self.seen, Some(scratch));
        let erased = stored.as_ref().ok().and_then(Stored::erased);
        replay.is_of_ledger = true;
        let result = stored.and_then(|stored| {
            let mut cursor = stored.cursor();
            while erased != Some(0)
                && let Some(lines) =
                    readable(cursor.next_lines(|from| scan::page(&mut *self.store, from, CHUNK)))?
            {
                transact(scratch, Access::Write, |scratch| {
                    erasures::foresee(&mut Books::resume(scratch, None, &mut cache), &lines)
                })?;
            }
            let mut cursor = stored.cursor();
            while let Some(lines) =
                cursor.next_lines(|from| scan::page(&mut *self.store, from, CHUNK))?
            {
                transact(scratch, Access::Write, |scratch| {
                    let mut books = Books::resume(scratch, Some(&mut *self.store), &mut cache);
                    replay.steps(&mut books, &lines, false, visit)
                })?;
            }
            transact(scratch, Access::Read, |scratch| stored.compare(scratch, &mut replay.chain))
        });
        let audit = replay.finish_after(result)?;
        let mut erased_now =
            || transact(&mut *self.store, Access::Read, read_summary).ok().map(|it| it.erased);
        if !audit.valid && erased.is_some_and(|then| erased_now().is_some_and(|now| now != then)) {
            return Err(Error::unavailable(
                "actions were erased while the audit ran: run it again",
            ));
        }
        Ok(audit)
    }

    /// Checks the hashes and their chain alone, which is many times quicker than [`Ledger::audit`].
    pub fn verify_chain(&mut self, visit: &mut dyn FnMut(&Entry<'_>)) -> Result<Audit> {
        let mut replay = Replay::new(Vec::new(), false);
        let result = Stored::read(&mut *self.store, self.seen, None).and_then(|stored| {
            let mut cursor = stored.cursor();
            let mut read = || cursor.next_lines(|from| scan::page(&mut *self.store, from, CHUNK));
            let mut next = read();
            while let Some(lines) = next? {
                let examined;
                (next, examined) = parallel::beside(&mut read, &lines, |line| examine(line));
                for examination in examined {
                    replay.link(examination)?.inspect(|entry| visit(entry));
                }
            }
            stored.compare_length(&mut replay.chain)
        });
        replay.finish_after(result)
    }

    /// Replaces every projection with the one that the journal gives, or changes nothing if the
    /// journal itself has a problem. Gives the number of entries.
    pub fn rebuild(&mut self, shorter: Shorter, visit: &mut dyn FnMut(&Entry<'_>)) -> Result<u64> {
        self.cache = Cache::default();
        let rebuilt_at = self.now().micros().unsigned_abs();
        let head = transact(&mut *self.store, Access::Write, |store| {
            let before = match read_summary(store) {
                Err(error) if error.code == Code::Damaged => Default::default(),
                summary => summary?,
            };
            store.clear(Table::State, &[], &end_of(&[]))?;
            let (mut replay, mut cache, mut cursor) =
                (Replay::new(Vec::new(), false), Cache::for_replay(), Cursor::up_to(u64::MAX));
            let mut books = Books::resume(store, None, &mut cache);
            books.summary.rebuilds = rebuilt_at.max(before.rebuilds.saturating_add(1));
            replay.is_of_ledger = true;
            let mut ahead = Cursor::up_to(u64::MAX);
            while let Some(lines) =
                readable(ahead.next_lines(|from| books.read_journal(from, CHUNK)))?
            {
                erasures::foresee(&mut books, &lines)?;
            }
            while let Some(lines) = cursor.next_lines(|from| books.read_journal(from, CHUNK))? {
                replay.steps(&mut books, &lines, false, visit)?;
                if let Some(Problem { seq, detail, .. }) = replay.chain.problems().first() {
                    let seq = seq.unwrap_or_default();
                    return Err(Error::damaged(format!(
                        "nothing can be rebuilt from it, because of entry {seq}: {detail}"
                    )));
                }
            }
            let head = books.summary.head;
            let (entries, counted) =
                (head.entries, before.head.entries.max(self.seen.length(store)));
            if shorter == Shorter::Refuse {
                if entries < counted {
                    return Err(Error::damaged(format!(
                        "the journal has {entries} entries of the {counted} that were written, and a rebuild would forget what the rest spent; restore a backup, or pass --accept-lost-entries"
                    )));
                }
                self.seen.check(store, &head)?;
            }
            store.accept_length(entries);
            Ok(head)
        })?;
        self.seen = Seen(head);
        self.fault = None;
        Ok(head.entries)
    }
}

/// Ends a look ahead at damage, which the replay reports after all that comes before it.
fn readable<T>(lines: Result<Option<T>>) -> Result<Option<T>> {
    match lines {
        Err(error) if error.code == Code::Damaged => Ok(None),
        lines => lines,
    }
}

type Examination<'a> = std::result::Result<Examined<'a>, EntryError>;

fn examine(line: &[u8]) -> Examination<'_> {
    let text = str::from_utf8(line).map_err(|_| EntryError::Malformed("it is not text".into()));
    text.and_then(Examined::new)
}

struct Replay {
    chain: ChainCheck,
    policies: Policies,
    checks_history: bool,
    /// A ledger withholds only what it has erased. An export may withhold anything.
    is_of_ledger: bool,
    doubts: history::Doubts,
    erased: u64,
    rederived: u64,
    underived: BTreeMap<Underived, u64>,
}

impl Replay {
    fn new(engines: Vec<Arc<dyn Engine>>, checks_history: bool) -> Self {
        let mut policies = Policies::default();
        policies.engines = engines;
        Self {
            chain: ChainCheck::default(),
            policies,
            checks_history,
            is_of_ledger: false,
            doubts: history::Doubts::default(),
            erased: 0,
            rederived: 0,
            underived: BTreeMap::new(),
        }
    }

    /// Checks a line's place in the chain. A newer format is an error, not a problem of the journal.
    fn link<'a>(&mut self, examination: Examination<'a>) -> Result<Option<Entry<'a>>> {
        match examination {
            Err(newer @ EntryError::Newer(_)) => Err(newer.into()),
            examination => Ok(self.chain.push_examined(examination)),
        }
    }

    fn steps(
        &mut self,
        books: &mut Books<'_>,
        lines: &[impl AsRef<[u8]> + Sync],
        copy: bool,
        visit: &mut dyn FnMut(&Entry<'_>),
    ) -> Result<()> {
        for run in scan::runs(lines, AsRef::as_ref) {
            let read = parallel::in_parallel(run, |line| {
                let examination = examine(line.as_ref());
                let entry = examination.as_ref().ok().map(Examined::entry);
                (line.as_ref(), entry.map(Recorded::from_entry), examination)
            });
            read.into_iter().try_for_each(|read| self.step(books, read, copy, visit))?;
            books.flush()?;
        }
        Ok(())
    }

    fn step(
        &mut self,
        books: &mut Books<'_>,
        (line, recorded, examination): (&[u8], Option<Result<Recorded>>, Examination<'_>),
        copy: bool,
        visit: &mut dyn FnMut(&Entry<'_>),
    ) -> Result<()> {
        let seq = self.chain.entries();
        let text = copy.then(|| String::from_utf8_lossy(line));
        let entry = self.link(examination)?.inspect(|entry| visit(entry));
        let mut recorded = match recorded {
            Some(Ok(recorded)) => recorded,
            unreadable => {
                books.pass(text.as_deref());
                return unreadable.map_or(Ok(()), |result| {
                    self.note(ProblemKind::Unreadable, seq, result.map(drop))
                });
            }
        };
        if self.is_of_ledger && !books.is_accounted_for(&recorded)? {
            let detail = format!(
                "it has lost its sealed {}, and no erasure records that",
                recorded.withheld.join(", ")
            );
            self.chain.report(Problem::new(ProblemKind::Commitment, Some(seq), detail));
        }
        if let Body::Erase(erased) = &recorded.body {
            self.erased += erased.actions.len() as u64;
        }
        if self.checks_history {
            // The check uses the arguments up, and reading them again is lighter than a copy.
            let (arguments, doubt) = (recorded.take_arguments(), &mut self.doubts);
            let checked = history::check(books, &mut self.policies, &recorded, arguments, doubt);
            entry.inspect(|entry| recorded.read_arguments(entry));
            match checked {
                Ok(Checked::Same) => self.rederived += u64::from(recorded.body.ruling().is_some()),
                Ok(Checked::Unable(why)) => *self.underived.entry(why).or_default() += 1,
                Ok(Checked::Differs(detail)) => {
                    self.chain.report(Problem::new(ProblemKind::History, Some(seq), detail))
                }
                Err(error) => self.note(ProblemKind::History, seq, Err(error))?,
            }
        }
        let followed = books.follow(recorded, Json::footprint(line), text.as_deref());
        self.note(ProblemKind::History, seq, followed)
    }

    /// Whatever is wrong with an entry is a problem to report; only the store's failure ends the audit.
    fn note(&mut self, kind: ProblemKind, seq: u64, result: Result<()>) -> Result<()> {
        match result {
            Err(error) if !matches!(error.code, Code::Unavailable | Code::Uncertain) => {
                self.chain.report(Problem::new(kind, Some(seq), error.cause().into()));
                Ok(())
            }
            other => other,
        }
    }

    fn finish_after(mut self, result: Result<()>) -> Result<Audit> {
        match result {
            Err(error) if error.code == Code::Damaged => {
                self.chain.report(Problem::new(
                    ProblemKind::Unreadable,
                    None,
                    error.cause().into(),
                ));
            }
            other => other?,
        }
        Ok(self.finish())
    }

    fn finish(self) -> Audit {
        Audit {
            valid: self.chain.is_valid(),
            entries: self.chain.entries(),
            problems: self.chain.problems().to_vec(),
            unlisted: self.chain.unlisted(),
            head: self.chain.last_hash(),
            rederived: self.rederived,
            not_rederived: self.underived.values().sum(),
            erased: self.erased,
            not_rederived_because: self.underived,
        }
    }
}
