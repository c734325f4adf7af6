//! What the journal holds about one action, for a record to be projected from.

use crate::command::Record;
use crate::plan::Planner;
use crate::policies::stored_document;
use crate::respond;
use crate::{ActionOutcome, Recorded};
use crate::{Error, Result};
use outlay_audit::Entry;
use outlay_core_types::{Digest, Json};

/// Turns a trail into the record that was asked for. The ledger knows no record format itself.
pub type Projection = fn(&Record, &Trail<'_>) -> Result<Json>;

/// One action's part of the journal.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trail<'a> {
    /// The action as it stands, with its request.
    pub outcome: ActionOutcome,
    /// The entry whose verdict stands.
    pub decided: Recorded,
    /// The hash of the entry before that one.
    pub previous: Option<Digest>,
    /// The policy that it was decided under.
    pub policy: &'a Json,
    /// Every entry about the action, in order.
    pub entries: Vec<Recorded>,
}

impl Planner<'_, '_> {
    /// A record cites only the first `recorded` entries, which are those in the store.
    pub(crate) fn record(
        &mut self,
        asked: &Record,
        project: Option<Projection>,
        recorded: u64,
    ) -> Result<Json> {
        let project = project.ok_or_else(|| {
            Error::invalid("this ledger was opened without a projection, so it makes no records")
        })?;
        let action = self.books.action(&asked.id)?;
        let line = self.books.line(action.shown_seq())?;
        let entry = Entry::parse(&line)?;
        if !entry.hash_matches() {
            return Err(Error::damaged(format!("entry {} does not give its hash", entry.seq())));
        }
        let decided = Recorded::from_entry(&entry)?;
        let Some(digest) = decided.body.ruling().map(|ruling| ruling.policy) else {
            return Err(Error::wrong_state(format!(
                "{:?} was imported: another tool decided it, and only that tool has its record",
                action.id
            )));
        };
        let stored;
        let policy = match self.governor {
            Ok(governor) if governor.digest() == digest => governor.document(),
            _ => {
                stored = stored_document(self.books, digest)?;
                &stored
            }
        };
        let entries = action.record.entries.iter().filter(|&&seq| seq < recorded);
        let entries = entries.map(|seq| self.books.entry(*seq)).collect::<Result<_>>()?;
        let outcome = respond::in_full(&action, self.now);
        project(asked, &Trail { outcome, decided, previous: entry.prev(), policy, entries })
    }
}
