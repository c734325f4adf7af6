//! Lets a read see the ledger as the next write will, and changes nothing.
//!
//! Reviews may have run out of time, or the policy file may have changed, and answers should say
//! so. But a reader's clock may be wrong, so the entries for these go to memory, never to the store.

use crate::Result;
use crate::state::{Summary, read_summary};
use crate::store::{Access, Change, Row, Store, Table, after};
use outlay_core_types::Timestamp;
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};

/// What reads would have written. It is kept from one to the next, because filling the counters of
/// a changed policy reads many entries.
#[derive(Default)]
pub(crate) struct Draft {
    /// The stored summary that it builds on, and the clock's time. `None` while it is empty.
    base: Option<(Summary, Timestamp)>,
    entries: BTreeMap<u64, String>,
    rows: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    /// Ranges of keys whose stored rows are deleted.
    cleared: Vec<(Vec<u8>, Vec<u8>)>,
}

/// A store in an open transaction, under a draft that takes its writes. Writes to the side table
/// are dropped, and only single rows of it can be read.
pub(crate) struct Preview<'a> {
    store: &'a mut dyn Store,
    draft: &'a mut Draft,
    clock: Timestamp,
}

impl Draft {
    /// Empties the draft if anybody has written since it was made, or the clock has gone back.
    /// Gives the stored summary if it is kept.
    pub(crate) fn renew(
        &mut self,
        store: &mut dyn Store,
        clock: Timestamp,
    ) -> Result<Option<Summary>> {
        if let Some((base, drafted_at)) = &self.base
            && (clock < *drafted_at || read_summary(store)? != *base)
        {
            *self = Self::default();
        }
        Ok(self.base.as_ref().map(|(base, _)| base.clone()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.base.is_none()
    }

    pub(crate) fn over<'a>(
        &'a mut self,
        store: &'a mut dyn Store,
        clock: Timestamp,
    ) -> Preview<'a> {
        Preview { store, draft: self, clock }
    }

    /// `None` where the stored row stands.
    fn row(&self, key: &[u8]) -> Option<Option<Vec<u8>>> {
        let is_cleared = || self.cleared.iter().any(|(from, to)| **from <= *key && *key < **to);
        self.rows.get(key).cloned().or_else(|| is_cleared().then_some(None))
    }
}

impl Preview<'_> {
    fn edit(&mut self) -> Result<&mut Draft> {
        let base = match self.draft.base.take() {
            Some((base, _)) => base,
            None => read_summary(self.store)?,
        };
        self.draft.base = Some((base, self.clock));
        Ok(self.draft)
    }
}

impl Store for Preview<'_> {
    fn begin(&mut self, _: Access) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(())
    }

    fn rollback(&mut self) {}

    fn check_archive(&mut self) -> Result<()> {
        self.store.check_archive()
    }

    fn known_length(&self) -> u64 {
        self.store.known_length()
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<()> {
        self.edit()?.entries.extend((first_seq..).zip(entries.iter().cloned()));
        Ok(())
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>> {
        self.entries_within(from_seq, limit, usize::MAX)
    }

    /// A page is of stored entries or of drafted ones, never of both.
    fn entries_within(
        &mut self,
        from_seq: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<(u64, Vec<u8>)>> {
        if !self.draft.entries.contains_key(&from_seq) {
            return self.store.entries_within(from_seq, limit, bytes);
        }
        Ok(self.draft.entries.range(from_seq..).take(limit).map(numbered).collect())
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        match self.draft.entries.last_key_value() {
            Some(last) => Ok(Some(numbered(last))),
            None => self.store.last_entry(),
        }
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let drafted = self.draft.row(key).filter(|_| table == Table::State);
        drafted.map_or_else(|| self.store.get(table, key), Ok)
    }

    fn get_many(&mut self, _: Table, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        let stored = keys.iter().zip(self.store.get_many(Table::State, keys)?);
        Ok(stored.map(|(key, value)| self.draft.row(key).unwrap_or(value)).collect())
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<()> {
        if table == Table::State {
            self.edit()?.rows.extend(changes.iter().cloned());
        }
        Ok(())
    }

    fn scan(&mut self, _: Table, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Row>> {
        let (mut rows, mut start) = (Vec::new(), from.to_vec());
        while rows.len() < limit && *start < *to {
            let stored = self.store.scan(Table::State, &start, to, limit)?;
            // Both lists of rows are whole up to this key.
            let end = match stored.last() {
                Some((last, _)) if stored.len() == limit => after(last),
                _ => to.to_vec(),
            };
            let drafted = self.draft.rows.range::<[u8], _>((Included(&*start), Unbounded));
            let drafted = drafted.take_while(|(key, _)| **key < end);
            let drafted = drafted.filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
            rows.extend(stored.into_iter().filter(|(key, _)| self.draft.row(key).is_none()));
            rows.extend(drafted.take(limit));
            start = end;
        }
        rows.sort();
        rows.truncate(limit);
        Ok(rows)
    }

    fn clear(&mut self, _: Table, from: &[u8], to: &[u8]) -> Result<()> {
        let draft = self.edit()?;
        draft.rows.retain(|key, _| **key < *from || **key >= *to);
        draft.cleared.push((from.into(), to.into()));
        Ok(())
    }
}

fn numbered((seq, line): (&u64, &String)) -> (u64, Vec<u8>) {
    (*seq, line.clone().into_bytes())
}
