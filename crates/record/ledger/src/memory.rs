//! A store that lives as long as its process.

use crate::Error;
use crate::store::{Access, Change, Row, Store, Table, take_within};
use std::{collections::BTreeMap, ops::Bound};

/// A store in memory, for tests, scenarios and what-ifs. A clone is an independent copy.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore {
    journal: Vec<String>,
    committed_entries: usize,
    state: Rows,
    side: Rows,
    undo: Vec<(Table, Change)>,
    /// The entries that this transaction has replaced, as they were.
    replaced: Vec<(usize, String)>,
}

type Rows = BTreeMap<Vec<u8>, Vec<u8>>;

impl MemoryStore {
    fn rows(&mut self, table: Table) -> &mut Rows {
        match table {
            Table::State => &mut self.state,
            Table::Side => &mut self.side,
        }
    }

    fn set(&mut self, table: Table, (key, value): Change) -> Change {
        let before = match value {
            Some(value) => self.rows(table).insert(key.clone(), value),
            None => self.rows(table).remove(&key),
        };
        (key, before)
    }

    fn numbered(&self, index: usize) -> Option<(u64, Vec<u8>)> {
        Some((index as u64, self.journal.get(index)?.clone().into_bytes()))
    }
}

impl Store for MemoryStore {
    fn is_durable(&self) -> bool {
        false
    }

    fn begin(&mut self, _: Access) -> Result<(), Error> {
        Ok(())
    }

    fn commit(&mut self) -> Result<(), Error> {
        self.committed_entries = self.journal.len();
        self.undo.clear();
        self.replaced.clear();
        Ok(())
    }

    fn rollback(&mut self) {
        while let Some((index, before)) = self.replaced.pop() {
            self.journal.get_mut(index).into_iter().for_each(|entry| entry.clone_from(&before));
        }
        self.journal.truncate(self.committed_entries);
        while let Some((table, change)) = self.undo.pop() {
            self.set(table, change);
        }
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        if first_seq != self.journal.len() as u64 {
            return Err(Error::damaged(format!("entry {first_seq} is not the next")));
        }
        self.journal.extend_from_slice(entries);
        Ok(())
    }

    fn replace(&mut self, entries: &[(u64, String)]) -> Result<(), Error> {
        for (seq, text) in entries {
            let index = usize::try_from(*seq).unwrap_or(usize::MAX);
            if let Some(entry) = self.journal.get_mut(index) {
                self.replaced.push((index, std::mem::replace(entry, text.clone())));
            }
        }
        Ok(())
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.entries_within(from_seq, limit, usize::MAX)
    }

    fn entries_within(
        &mut self,
        from_seq: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let from = usize::try_from(from_seq).unwrap_or(usize::MAX);
        let entries =
            (from..self.journal.len()).take(limit).map_while(|index| self.numbered(index));
        take_within(entries.map(Ok), bytes)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        Ok(self.journal.len().checked_sub(1).and_then(|index| self.numbered(index)))
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.rows(table).get(key).cloned())
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        for change in changes {
            let before = self.set(table, change.clone());
            self.undo.push((table, before));
        }
        Ok(())
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        let rows = self.rows(table).range::<[u8], _>((Bound::Included(from), Bound::Unbounded));
        let rows = rows.take_while(|(key, _)| key.as_slice() < to).take(limit);
        Ok(rows.map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        let rows = self.scan(table, from, to, usize::MAX)?;
        self.write(table, &rows.into_iter().map(|(key, _)| (key, None)).collect::<Vec<_>>())
    }
}
