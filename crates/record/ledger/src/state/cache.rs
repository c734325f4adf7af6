//! Decoded rows, kept between transactions and written back once for each.

use super::actions::Opening;
use super::series::{Page, Series};
use super::{ActivePolicy, Summary, unreadable};
use crate::Result;
use crate::store::{Change, Store, Table};
use foldhash::HashMap;
use outlay_audit::Head;
use outlay_core_types::Timestamp;
use std::sync::Arc;

/// A kind of row is dropped from memory, all at once, when there are more of it than this.
const MAX_ROWS: usize = 16_384;
/// Beyond this many, too few of the rows that were used will be used again.
const MAX_USED_KEYS: usize = 512;
const MAX_OPENINGS_BYTES: usize = 12 << 20;

#[derive(Default)]
pub(crate) struct Cache {
    /// The summary as the store has it. The rest is valid for as long as that does not change.
    pub(super) summary: Option<Summary>,
    pub(super) rows: Rows<Vec<u8>>,
    pub(super) series: Rows<Series>,
    pub(super) pages: Rows<Page>,
    pub(super) policy: Option<Arc<ActivePolicy>>,
    pub(super) openings: Openings,
    /// Where a key is spelt, to save an allocation for each look-up.
    pub(super) key: Vec<u8>,
    /// No pending action expires before this.
    pub(super) no_expiry_before: Timestamp,
    /// An audit checks and reports entries itself, and must read on past a bad one.
    pub(super) trusts_entries: bool,
    /// A replay has read the journal's erasures ahead, and has found some.
    pub(super) knows_erasures: bool,
    /// The keys of the rows that were used before another process wrote.
    pub(super) used_before: Vec<Vec<u8>>,
}

impl Cache {
    pub(crate) fn for_replay() -> Self {
        Self { trusts_entries: true, ..Self::default() }
    }

    /// An empty cache, which knows the rows that this one was asked for. Counters are left out,
    /// since the next commands say which they need.
    pub(super) fn emptied(&self) -> Self {
        let used = self.rows.used().chain(self.pages.used());
        let used = used.filter(|key| !key.starts_with(super::keys::ACTIONS)).take(MAX_USED_KEYS);
        Self { used_before: used.cloned().collect(), ..Self::default() }
    }

    /// The end of the journal, as of the last flush.
    pub(crate) fn head(&self) -> Head {
        self.summary.as_ref().map(|summary| summary.head).unwrap_or_default()
    }

    pub(super) fn take_changes(&mut self) -> Vec<Change> {
        let mut changes = Vec::new();
        self.rows.take_changes(&mut changes);
        self.series.take_changes(&mut changes);
        self.pages.take_changes(&mut changes);
        self.openings.trim();
        changes
    }
}

/// Recent actions' first entries, by number: most are claimed and settled soon after.
#[derive(Default)]
pub(super) struct Openings {
    by_seq: HashMap<u64, Arc<Opening>>,
    /// The footprints of their entries.
    bytes: usize,
}

impl Openings {
    pub(super) fn get(&self, seq: u64) -> Option<Arc<Opening>> {
        self.by_seq.get(&seq).cloned()
    }

    /// `bytes` is its entry's footprint. One of any size stays until the next.
    pub(super) fn remember(&mut self, opening: Opening, bytes: usize) -> Arc<Opening> {
        self.trim();
        let opening = Arc::new(opening);
        self.by_seq.insert(opening.seq, opening.clone());
        self.bytes += bytes;
        opening
    }

    pub(super) fn trim(&mut self) {
        if self.bytes > MAX_OPENINGS_BYTES {
            self.by_seq.clear();
            self.bytes = 0;
        }
    }
}

/// A value's stored bytes.
pub(super) trait Codec: Sized {
    fn encode(&self) -> Vec<u8>;
    fn decode(bytes: Vec<u8>) -> Option<Self>;
}

impl Codec for Vec<u8> {
    fn encode(&self) -> Vec<u8> {
        self.clone()
    }

    fn decode(bytes: Vec<u8>) -> Option<Self> {
        Some(bytes)
    }
}

/// Rows of one type. That a row does not exist is remembered too.
#[derive(Default)]
pub(super) struct Rows<T> {
    index: HashMap<Vec<u8>, usize>,
    slots: Vec<Slot<T>>,
    changed: Vec<(Vec<u8>, usize)>,
}

struct Slot<T> {
    value: Option<T>,
    changed: bool,
    was_read: bool,
}

impl<T: Codec> Rows<T> {
    pub(super) fn has(&self, key: &[u8]) -> bool {
        self.index.contains_key(key)
    }

    /// Remembers what the store has.
    pub(super) fn fill(&mut self, key: Vec<u8>, value: Option<T>) {
        self.index.insert(key, self.slots.len());
        self.slots.push(Slot { value, changed: false, was_read: false });
    }

    pub(super) fn get(&mut self, store: &mut dyn Store, key: &[u8]) -> Result<Option<&T>> {
        let position = self.load(store, key)?;
        Ok(self.slots.get(position).and_then(|slot| slot.value.as_ref()))
    }

    /// The row, to be changed in place.
    pub(super) fn edit(&mut self, store: &mut dyn Store, key: &[u8]) -> Result<&mut Option<T>> {
        let position = self.load(store, key)?;
        self.touch(key, position).ok_or_else(|| unreadable(key))
    }

    pub(super) fn set(&mut self, key: Vec<u8>, value: Option<T>) {
        let position = self.index.get(&key).copied().unwrap_or_else(|| {
            self.fill(key.clone(), None);
            self.slots.len() - 1
        });
        if let Some(place) = self.touch(&key, position) {
            *place = value;
        }
    }

    fn load(&mut self, store: &mut dyn Store, key: &[u8]) -> Result<usize> {
        let position = match self.index.get(key) {
            Some(&position) => position,
            None => {
                let stored = store.get(Table::State, key)?;
                let value = stored.map(|bytes| T::decode(bytes).ok_or_else(|| unreadable(key)));
                self.fill(key.into(), value.transpose()?);
                self.slots.len() - 1
            }
        };
        if let Some(slot) = self.slots.get_mut(position) {
            slot.was_read = true;
        }
        Ok(position)
    }

    fn used(&self) -> impl Iterator<Item = &Vec<u8>> {
        let was_read = |position: usize| self.slots.get(position).is_some_and(|slot| slot.was_read);
        self.index.iter().filter(move |&(_, &position)| was_read(position)).map(|(key, _)| key)
    }

    fn touch(&mut self, key: &[u8], position: usize) -> Option<&mut Option<T>> {
        let slot = self.slots.get_mut(position)?;
        if !std::mem::replace(&mut slot.changed, true) {
            self.changed.push((key.into(), position));
        }
        Some(&mut slot.value)
    }

    fn take_changes(&mut self, changes: &mut Vec<Change>) {
        for (key, position) in self.changed.drain(..) {
            if let Some(slot) = self.slots.get_mut(position) {
                slot.changed = false;
                changes.push((key, slot.value.as_ref().map(T::encode)));
            }
        }
        if self.slots.len() > MAX_ROWS {
            self.index.clear();
            self.slots.clear();
        }
    }
}
