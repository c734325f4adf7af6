//! The projections of the journal, as one transaction sees them.

mod actions;
mod alerts;
mod answers;
mod cache;
mod counters;
mod erased;
mod fill;
mod grants;
mod holds;
pub(crate) mod keys;
mod life;
mod observed;
mod packed;
mod prefetch;
mod project;
mod queue;
mod registry;
mod series;

pub(crate) use actions::Tracked;
pub(crate) use alerts::Raised;
pub(crate) use cache::Cache;
pub(crate) use counters::ActivePolicy;
pub(crate) use fill::Filling;
pub(crate) use grants::Given;
pub use life::Course;
pub(crate) use life::Step;
pub(crate) use queue::Askers;
pub(crate) use registry::Declaration;

use crate::entry::Body;
use crate::excerpts::Excerpts;
use crate::seen::Seen;
use crate::store::{CHUNK, CHUNK_BYTES, Row, Store, Table, after, end_of};
use crate::{Code, Error, Result};
use crate::{Recorded, SideTable, random::Random, recorded, scan, view::Held};
use outlay_audit::{Entry, Head};
use outlay_core_types::{Duration, Json, Name, Timestamp, is_default};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::sync::Arc;

/// The version of the projections' layout. A ledger has the first until a policy entry moves it to
/// version 2 of the semantics. From then on, a program that knows only version 1 refuses it by name.
const STATE_FORMAT: u32 = 2;
const FIRST_STATE_FORMAT: u32 = 1;

/// The few values that nearly every command reads, in one row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) format: u32,
    pub(crate) head: Head,
    pub(crate) frozen: bool,
    /// The entry that froze it. Version 1 kept none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) frozen_by_entry: Option<u64>,
    pub(crate) held: Held,
    pub(crate) pending: u64,
    pub(crate) alerts: u64,
    pub(crate) pages: u64,
    /// How many grants have ever been given.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) grants: u64,
    /// How many of the open holds are provisional.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) provisional_holds: u64,
    /// How many times an action has been erased.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) erased: u64,
    /// Goes up when rows change with no entry, as in a rebuild, so that other processes drop what they have cached.
    pub(crate) rebuilds: u64,
}

/// One transaction's view: the store, under a write-back cache.
pub(crate) struct Books<'a> {
    store: &'a mut dyn Store,
    /// Where entries are read, when the projections are being built apart from their journal. It
    /// is in no transaction.
    journal: Option<&'a mut dyn Store>,
    cache: &'a mut Cache,
    pub(crate) summary: Summary,
    pub(crate) random: Random,
    /// Where the rest of the policy is, while the governor in force is only an excerpt of it.
    pub(crate) excerpts: Option<Arc<Excerpts>>,
    /// The newest entries, not yet given to the store.
    unwritten: Vec<String>,
}

impl<'a> Books<'a> {
    /// Reads the summary. The cache is kept only if nobody else has written since it was filled.
    pub(crate) fn open(store: &'a mut dyn Store, cache: &'a mut Cache) -> Result<Self> {
        let summary = read_summary(store)?;
        if cache.summary.as_ref() != Some(&summary) {
            *cache = cache.emptied();
            check_end(store, &summary.head)?;
            cache.summary = Some(summary);
        }
        Ok(Self::resume(store, None, cache))
    }

    /// Fails if the journal, which is stored up to `head`, has gone back since it was `seen`.
    pub(crate) fn check_against(&mut self, seen: &mut Seen, head: &Head) -> Result<()> {
        seen.check(self.store, head)?;
        *seen = Seen(*head);
        Ok(())
    }

    /// Carries on building projections from a journal, which is in `journal` or else in `store`.
    pub(crate) fn resume(
        store: &'a mut dyn Store,
        journal: Option<&'a mut dyn Store>,
        cache: &'a mut Cache,
    ) -> Self {
        let summary = cache
            .summary
            .clone()
            .unwrap_or(Summary { format: FIRST_STATE_FORMAT, ..Summary::default() });
        Self {
            store,
            journal,
            cache,
            summary,
            random: Random::default(),
            excerpts: None,
            unwritten: Vec::new(),
        }
    }

    /// Appends an entry and projects it. Gives the action that it is about, as it now stands.
    pub(crate) fn append(&mut self, mut body: Body, at: Timestamp) -> Result<Option<Tracked>> {
        self.check_archive_for(&body)?;
        let mut head = self.summary.head;
        let line = recorded::write(&mut head, at, &mut body, &mut self.random)?;
        let tracked = self.project(body, at, Json::footprint(line.as_bytes())).map_err(as_fault)?;
        self.unwritten.push(line);
        self.summary.head = head;
        Ok(tracked)
    }

    /// Projects an entry that is already in a journal, keeping `copy` as its text if one is given.
    pub(crate) fn follow(
        &mut self,
        entry: Recorded,
        bytes: usize,
        copy: Option<&str>,
    ) -> Result<()> {
        let projected = self.project(entry.body, entry.at, bytes);
        self.pass(copy);
        (self.summary.head.at, self.summary.head.hash) = (entry.at, Some(entry.hash));
        projected.map(drop)
    }

    /// Steps over an entry without projecting it.
    pub(crate) fn pass(&mut self, copy: Option<&str>) {
        self.unwritten.extend(copy.map(Into::into));
        self.summary.head.entries += 1;
    }

    /// Gives everything to the store, still inside the transaction.
    pub(crate) fn flush(&mut self) -> Result<()> {
        if !self.unwritten.is_empty() {
            self.store.append(self.first_unwritten(), &self.unwritten)?;
            self.unwritten.clear();
        }
        let mut changes = self.cache.take_changes();
        if self.cache.summary.as_ref() != Some(&self.summary) {
            changes.push((keys::SUMMARY.into(), Some(encode(&self.summary))));
            self.cache.summary = Some(self.summary.clone());
        }
        if changes.is_empty() {
            return Ok(());
        }
        changes.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
        self.store.write(Table::State, &changes)
    }

    /// The side table, in this transaction.
    pub(crate) fn side(&mut self) -> SideTable<'_> {
        SideTable(self.store)
    }

    pub(crate) fn get<T: DeserializeOwned>(&mut self, key: &[u8]) -> Result<Option<T>> {
        self.cache.rows.get(self.store, key)?.map(|value| decode(key, value)).transpose()
    }

    pub(crate) fn put(&mut self, key: Vec<u8>, value: &impl Serialize) {
        self.cache.rows.set(key, Some(encode(value)));
    }

    pub(crate) fn delete(&mut self, key: Vec<u8>) {
        self.cache.rows.set(key, None);
    }

    /// Up to `limit` rows that begin with `prefix`, from the key `from` on.
    pub(crate) fn scan(&mut self, prefix: &[u8], from: &[u8], limit: usize) -> Result<Vec<Row>> {
        self.flush()?;
        self.store.scan(Table::State, from.max(prefix), &end_of(prefix), limit)
    }

    /// Visits every row that begins with `prefix`, in bounded memory.
    fn each_row(
        &mut self,
        prefix: &[u8],
        mut visit: impl FnMut(&mut Self, Row) -> Result<()>,
    ) -> Result<()> {
        let (mut from, end) = (prefix.to_vec(), end_of(prefix));
        loop {
            self.flush()?;
            let rows = self.store.scan_within(Table::State, &from, &end, CHUNK, CHUNK_BYTES)?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            from = after(last);
            rows.into_iter().try_for_each(|row| visit(self, row))?;
        }
    }

    /// The text of one entry.
    pub(crate) fn line(&mut self, seq: u64) -> Result<String> {
        let unwritten =
            seq.checked_sub(self.first_unwritten()).and_then(|index| usize::try_from(index).ok());
        if let Some(line) = unwritten.and_then(|index| self.unwritten.get(index)) {
            return Ok(line.clone());
        }
        match self.read_journal(seq, 1)?.pop() {
            Some((found, bytes)) if found == seq => text_of(seq, bytes),
            _ => Err(Error::damaged(format!("entry {seq} is missing"))),
        }
    }

    /// One entry, checked against its own hash, so that no edited entry is ever acted on.
    pub(crate) fn entry(&mut self, seq: u64) -> Result<Recorded> {
        let line = self.line(seq)?;
        self.read(seq, &line)
    }

    /// The same, without a request's arguments.
    pub(crate) fn bare_entry(&mut self, seq: u64) -> Result<Recorded> {
        let line = self.line(seq)?;
        self.accounted_for(Recorded::without_arguments(&checked(
            seq,
            &line,
            self.cache.trusts_entries,
        )?)?)
    }

    fn read(&mut self, seq: u64, line: &str) -> Result<Recorded> {
        self.accounted_for(Recorded::from_entry(&checked(seq, line, self.cache.trusts_entries)?)?)
    }

    /// Refuses an entry that has lost sealed values in any way but by an erasure.
    fn accounted_for(&mut self, entry: Recorded) -> Result<Recorded> {
        match self.cache.trusts_entries || self.is_accounted_for(&entry)? {
            true => Ok(entry),
            false => Err(changed(entry.seq)),
        }
    }

    /// Deletes entries that are in the archive.
    pub(crate) fn remove_entries(&mut self, seqs: &[u64]) -> Result<()> {
        self.store.remove(seqs)
    }

    /// A page of stored entries: up to `limit`, and fewer if they are long.
    pub(crate) fn read_journal(&mut self, from: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>> {
        match &mut self.journal {
            Some(journal) => scan::page(&mut **journal, from, limit),
            None => self.store.entries_within(from, limit, CHUNK_BYTES),
        }
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.store.is_durable()
    }

    /// Every pending action whose time has run out.
    pub(crate) fn all_overdue(&mut self, now: Timestamp) -> Result<Vec<Name>> {
        let first_live = keys::pending(now.plus(Duration::from_micros(1)), 0);
        let rows = self.store.scan(Table::State, keys::PENDING, &first_live, usize::MAX)?;
        rows.iter().map(|(key, id)| decode(key, id)).collect()
    }

    fn first_unwritten(&self) -> u64 {
        self.summary.head.entries - self.unwritten.len() as u64
    }
}

fn checked(seq: u64, line: &str, trusted: bool) -> Result<Entry<'_>> {
    let entry = Entry::parse(line)?;
    let is_intact =
        || entry.seq() == seq && entry.hash_matches() && entry.broken_openings().next().is_none();
    if !(trusted || is_intact()) {
        return Err(changed(seq));
    }
    Ok(entry)
}

/// Whatever stops a change halfway must end the transaction, and only a fault does.
fn as_fault(error: Error) -> Error {
    if error.is_fault() { error } else { Error::new(Code::Internal, error) }
}

fn changed(seq: u64) -> Error {
    Error::damaged(format!("entry {seq} has been changed"))
}

pub(crate) fn read_summary(store: &mut dyn Store) -> Result<Summary> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let Some(bytes) = store.get(Table::State, keys::SUMMARY)? else {
        return Ok(Summary { format: FIRST_STATE_FORMAT, ..Summary::default() });
    };
    decode::<Summary>(keys::SUMMARY, &bytes).ok().filter(|summary| (FIRST_STATE_FORMAT..=STATE_FORMAT).contains(&summary.format)).ok_or_else(|| {
        match decode(keys::SUMMARY, &bytes) {
            Ok(Version { format }) if format > STATE_FORMAT => Error::invalid(format!(
                "the ledger's state is in format {format}, and this outlay reads format {STATE_FORMAT}: upgrade outlay"
            )),
            _ => Error::damaged("its summary cannot be read"),
        }
    })
}

/// Totals that are ahead of their journal or behind it must never be decided on.
fn check_end(store: &mut dyn Store, head: &Head) -> Result<()> {
    let (entries, hash) = match store.last_entry()? {
        Some((seq, bytes)) => {
            (seq.saturating_add(1), Some(Entry::parse(&text_of(seq, bytes)?)?.hash()))
        }
        None => (0, None),
    };
    if entries != head.entries {
        let counted = head.entries;
        return Err(Error::damaged(format!(
            "the journal has {entries} entries, and its totals count {counted}"
        )));
    }
    if hash != head.hash {
        return Err(Error::damaged("the last entry is not the one that was written"));
    }
    Ok(())
}

pub(crate) fn text_of(seq: u64, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| not_text(seq))
}

fn not_text(seq: u64) -> Error {
    Error::damaged(format!("entry {seq} is not text"))
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

pub(crate) fn decode<T: DeserializeOwned>(key: &[u8], value: &[u8]) -> Result<T> {
    serde_json::from_slice(value).map_err(|_| unreadable(key))
}

fn unreadable(key: &[u8]) -> Error {
    Error::damaged(format!("{} cannot be read", keys::describe(key)))
}
