//! Verifies a chain, one entry at a time, in constant memory.

use crate::{Entry, EntryError, Head};
use alloc::{format, string::String, vec::Vec};
use outlay_core_types::Digest;
use serde::Serialize;

/// What is wrong with a journal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ProblemKind {
    /// The text is not an entry.
    Unreadable,
    /// The entry is not the next in number.
    Sequence,
    /// It does not name the hash of the entry before it.
    PrevHash,
    /// Its content does not give its hash.
    ContentHash,
    /// A sealed value does not match its commitment.
    Commitment,
    /// It could not have followed from the entries before it.
    History,
    /// A stored total or record differs from the one that the journal gives.
    Projection,
}

/// One problem, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of problem it is.
    pub kind: ProblemKind,
    /// The entry's place in the journal, from 0.
    pub seq: Option<u64>,
    /// What is wrong, in a sentence.
    pub detail: String,
}

impl Problem {
    /// A problem, at the entry `seq` if it is known.
    pub fn new(kind: ProblemKind, seq: Option<u64>, detail: String) -> Self {
        Self { kind, seq, detail }
    }
}

/// An entry that has been checked against itself. That is nearly all the work, and needs no order.
#[derive(Debug)]
pub struct Examined<'a> {
    entry: Entry<'a>,
    hash_matches: bool,
    broken_openings: Vec<&'a str>,
}

impl<'a> Examined<'a> {
    /// Reads one entry's text.
    pub fn new(text: &'a str) -> Result<Self, EntryError> {
        let entry = Entry::parse(text)?;
        let broken_openings = entry.broken_openings().collect();
        Ok(Self { hash_matches: entry.hash_matches(), broken_openings, entry })
    }

    /// The entry that was read.
    pub fn entry(&self) -> &Entry<'a> {
        &self.entry
    }
}

/// Checks entries in order, and carries on past each problem.
#[derive(Clone, Debug, Default)]
pub struct ChainCheck {
    entries: u64,
    next_seq: u64,
    last_hash: Option<Digest>,
    after_unreadable: bool,
    problems: Vec<Problem>,
    unlisted: u64,
}

impl ChainCheck {
    /// Problems beyond this many are counted, not listed.
    pub const MAX_LISTED: usize = 10_000;

    /// Starts in the middle of a chain, at a head that is trusted already.
    pub fn after(head: &Head) -> Self {
        let entries = head.entries;
        Self { entries, next_seq: entries, last_hash: head.hash, ..Self::default() }
    }

    /// Checks the next entry, and gives it back if it could be read.
    pub fn push<'a>(&mut self, text: &'a str) -> Option<Entry<'a>> {
        self.push_examined(Examined::new(text))
    }

    /// [`ChainCheck::push`], for an entry that was examined beforehand, perhaps on another thread.
    #[doc(hidden)]
    pub fn push_examined<'a>(
        &mut self,
        examined: Result<Examined<'a>, EntryError>,
    ) -> Option<Entry<'a>> {
        let Examined { entry, hash_matches, broken_openings } =
            examined.map_err(|error| self.push_unreadable(format!("{error}"))).ok()?;
        if entry.seq() != self.next_seq {
            let detail = format!("expected entry {}, found entry {}", self.next_seq, entry.seq());
            self.report_here(ProblemKind::Sequence, detail);
        }
        if entry.prev() != self.last_hash && !self.after_unreadable {
            self.report_here(
                ProblemKind::PrevHash,
                "it does not follow the entry before it".into(),
            );
        }
        if !hash_matches {
            self.report_here(ProblemKind::ContentHash, "its content does not give its hash".into());
        }
        for name in broken_openings {
            self.report_here(
                ProblemKind::Commitment,
                format!("{name:?} does not match its commitment"),
            );
        }
        self.advance(entry.seq(), Some(entry.hash()));
        Some(entry)
    }

    fn push_unreadable(&mut self, cause: String) {
        self.report_here(ProblemKind::Unreadable, cause);
        self.advance(self.next_seq, None);
    }

    /// Adds a problem that another check found.
    pub fn report(&mut self, problem: Problem) {
        if self.problems.len() < Self::MAX_LISTED {
            self.problems.push(problem);
        } else {
            self.unlisted = self.unlisted.saturating_add(1);
        }
    }

    /// Whether no problem was found.
    pub fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }

    /// How many entries there are.
    pub fn entries(&self) -> u64 {
        self.entries
    }

    /// The hash of the last entry.
    pub fn last_hash(&self) -> Option<Digest> {
        self.last_hash
    }

    /// What was found to be wrong.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// How many problems there were beyond those listed.
    pub fn unlisted(&self) -> u64 {
        self.unlisted
    }

    fn report_here(&mut self, kind: ProblemKind, detail: String) {
        self.report(Problem::new(kind, Some(self.entries), detail));
    }

    fn advance(&mut self, seq: u64, hash: Option<Digest>) {
        self.entries = self.entries.saturating_add(1);
        self.next_seq = seq.saturating_add(1);
        (self.last_hash, self.after_unreadable) = (hash, hash.is_none());
    }
}
