//! Removes the sealed values of actions that have ended, and records that it did.
//!
//! An entry's hash covers only a commitment to each sealed value, so the chain stays as it is.

mod choose;
mod plan;
mod retention;

pub use choose::Erase;

use crate::session::Writing;
use crate::store::{Access, Scrub, Store};
use crate::{Ledger, Result};
use outlay_core_types::Name;
use serde::Serialize;

/// The most actions that one entry erases, which bounds how long other writers wait.
const BATCH: usize = 256;

/// What an erasure did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Erasure {
    /// How many actions met the conditions, whether or not they had anything to erase.
    pub chosen: u64,
    /// How many actions lost their sealed values.
    pub erased: u64,
    /// The chosen actions that were left as they are, because they are still open.
    pub open: Vec<Name>,
}

/// Whether an erasure removes the sealed value with this name. An intent key and its owner stay:
/// they are a digest and an id, and they keep an effect from being made twice.
pub(crate) fn is_erasable(name: &str) -> bool {
    !matches!(name, "intent_key" | "owner")
}

impl Ledger {
    /// Erases the sealed values of the chosen actions, in the store and in its archive. `progress`
    /// is told how many entries have been searched. Call [`Ledger::scrub`] afterwards.
    ///
    /// Naming an open action by its id is an error. One that is chosen otherwise is left and listed.
    pub fn erase(&mut self, asked: &Erase, progress: &mut dyn FnMut(u64)) -> Result<Erasure> {
        asked.check()?;
        let mut done = Erasure::default();
        let (by, reason) = (&asked.by, asked.reason.as_deref());
        if !asked.ids.is_empty() {
            let ids = self.named_actions(asked)?;
            self.erase_ids(&ids, by, reason, &mut done)?;
            return Ok(done);
        }
        let (mut next, end, mut ids) = (0, self.head()?.entries, Vec::new());
        while next < end {
            next = self.find_actions(asked, next, &mut ids)?;
            if ids.len() >= BATCH || next >= end {
                self.erase_ids(&std::mem::take(&mut ids), by, reason, &mut done)?;
            }
            progress(next.min(end));
        }
        Ok(done)
    }

    /// Clears what has been erased out of the store's log and free space, as far as the store can,
    /// and deletes the archive files that an erasure has replaced.
    pub fn scrub(&mut self, depth: Scrub) -> Result<()> {
        self.store.scrub(depth)
    }

    fn erase_ids(
        &mut self,
        mut ids: &[Name],
        by: &Name,
        reason: Option<&str>,
        done: &mut Erasure,
    ) -> Result<()> {
        done.chosen += ids.len() as u64;
        while !ids.is_empty() {
            let (taken, batch) = self.in_session(Access::Write, Writing::Allowed, |session| {
                session.write(|books, now| plan::erase(books, ids, by, reason, now))
            })?;
            ids = ids.get(taken..).unwrap_or_default();
            done.erased += batch.erased;
            done.open.extend(batch.open);
        }
        Ok(())
    }
}
