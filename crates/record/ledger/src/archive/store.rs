//! A store together with its archive, which reads as one whole journal.

use super::catalog::{self, Listed};
use super::file::{self, Reader};
use crate::store::{Access, CHUNK_BYTES, Change, Row, Scrub, Store, Table, take_within, transact};
use crate::{Error, Result};
use outlay_audit::Entry;
use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};

/// How many frames are kept decompressed. An action's entries are seldom further apart.
const FRAMES_KEPT: usize = 3;

type Entries = Vec<(u64, Vec<u8>)>;

pub(crate) struct WithArchive {
    /// The store alone. Of the archived entries, it has only copies of those that are still in use.
    pub(crate) live: Box<dyn Store>,
    /// Where the files are, if not where they were written.
    pub(crate) folder: Option<PathBuf>,
    /// Where a backup has put its own copies of the files. They come before any others.
    pub(crate) copies: Option<PathBuf>,
    /// Entries before this one are known to be archived.
    archived: u64,
    /// The frames that were read last, each with its file as it was listed.
    frames: VecDeque<(PathBuf, Vec<(u64, String)>)>,
}

impl WithArchive {
    pub(crate) fn new(live: Box<dyn Store>) -> Self {
        Self { live, folder: None, copies: None, archived: 0, frames: VecDeque::new() }
    }

    pub(super) fn find(&self, listed: &Listed) -> Result<PathBuf> {
        let copy = self.copies.as_ref().map(|folder| folder.join(listed.name()));
        copy.filter(|copy| copy.is_file()).map_or_else(|| listed.find(self.folder.as_deref()), Ok)
    }

    /// The archived entries from `from` to the end of their frame, at most `limit`.
    fn archived_from(&mut self, listed: &Listed, from: u64, limit: usize) -> Result<Entries> {
        let holds = |(path, entries): &(PathBuf, Vec<(u64, String)>)| {
            *path == listed.path && entries.binary_search_by_key(&from, |(seq, _)| *seq).is_ok()
        };
        if !self.frames.iter().any(holds) {
            let path = self.find(listed)?;
            let entries = open(listed, &path)?.entries_around(from)?;
            self.frames.truncate(FRAMES_KEPT - 1);
            self.frames.push_front((listed.path.clone(), entries));
        }
        let frame = self.frames.iter().find(|frame| holds(frame));
        let entries = frame.into_iter().flat_map(|(_, entries)| entries);
        let wanted = entries.skip_while(|(seq, _)| *seq < from).take(limit);
        Ok(wanted.map(|(seq, line)| (*seq, line.clone().into_bytes())).collect())
    }

    /// Commands read the store's copy of an archived entry, and an audit reads the archive's. So
    /// this fails unless they are the same entry.
    fn check_copies(&mut self, from: u64, archived: &Entries) -> Result<()> {
        let end = from + archived.len() as u64;
        if self.live.entries(from, 1)?.pop().is_none_or(|(seq, _)| seq >= end) {
            return Ok(());
        }
        let hash = |line: &[u8]| {
            let entry = Entry::parse(str::from_utf8(line).ok()?).ok()?;
            (entry.hash_matches() && entry.broken_openings().next().is_none()).then(|| entry.hash())
        };
        for (seq, copy) in self.live.entries_within(from, archived.len(), 8 * CHUNK_BYTES)? {
            let original = archived.iter().find(|(own, _)| *own == seq);
            if original.is_some_and(|(_, line)| *line != copy && hash(line) != hash(&copy)) {
                return Err(Error::damaged(format!("entry {seq} is not the one in the archive")));
            }
        }
        Ok(())
    }

    /// Writes a file again with these entries changed, and lists the new one in its place.
    fn rewrite(&mut self, listed: &Listed, changed: &[(u64, String)]) -> Result<()> {
        let path = self.find(listed)?;
        let frames = open(listed, &path)?.frames_with(changed)?;
        let folder = path.parent().unwrap_or(&path);
        // Any other version was left by an erasure that was killed, and holds the same text.
        for old in listed.versions_in(folder) {
            catalog::loosen(&mut *self.live, &old)?;
        }
        let new = Listed::new(folder, listed.first, listed.last, listed.hash)?;
        file::write(&new.path, &frames)?;
        new.list(&mut *self.live)
    }
}

fn open<'a>(listed: &Listed, path: &'a Path) -> Result<Reader<'a>> {
    let unreadable = |error| listed.away(path, format!("it cannot be opened ({error})"));
    Reader::new(path, File::open(path).map_err(unreadable)?)
}

impl Store for WithArchive {
    fn entries_within(&mut self, from: u64, limit: usize, bytes: usize) -> Result<Entries> {
        // The list is read only where the store lacks something, so a whole journal costs nothing more.
        if from >= self.archived || limit == 1 {
            let entries = self.live.entries_within(from, limit, bytes)?;
            if (from..).zip(&entries).all(|(wanted, (seq, _))| *seq == wanted) {
                return Ok(entries);
            }
        }
        let Some(listed) = catalog::holding(&mut *self.live, from)? else {
            return self.live.entries_within(from, limit, bytes);
        };
        self.archived = self.archived.max(listed.last + 1);
        let entries = take_within(
            self.archived_from(&listed, from, limit)?.into_iter().map(Ok::<_, Error>),
            bytes,
        )?;
        self.check_copies(from, &entries)?;
        Ok(entries)
    }

    fn entries(&mut self, from: u64, limit: usize) -> Result<Entries> {
        let mut entries = self.entries_within(from, limit, usize::MAX)?;
        while let Some(next) = entries.last().map(|(seq, _)| seq + 1)
            && entries.len() < limit
            && next <= self.archived
        {
            let more = self.entries_within(next, limit - entries.len(), usize::MAX)?;
            if more.is_empty() {
                break;
            }
            entries.extend(more);
        }
        Ok(entries)
    }

    fn replace(&mut self, entries: &[(u64, String)]) -> Result<()> {
        self.live.replace(entries)?;
        let mut rest = entries;
        while let Some((first, _)) = rest.first()
            && let Some(listed) = catalog::holding(&mut *self.live, *first)?
        {
            let own;
            (own, rest) =
                rest.split_at(rest.partition_point(|(seq, _)| *seq <= listed.last).max(1));
            self.rewrite(&listed, own)?;
        }
        Ok(())
    }

    fn remove(&mut self, seqs: &[u64]) -> Result<()> {
        self.live.remove(seqs)
    }

    fn scrub(&mut self, depth: Scrub) -> Result<()> {
        let swept = transact(&mut *self.live, Access::Write, catalog::sweep);
        self.live.scrub(depth).and(swept)
    }

    fn check_archive(&mut self) -> Result<()> {
        let files = catalog::all(&mut *self.live)?;
        files.iter().try_for_each(|listed| self.find(listed).map(drop))
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.live.begin(access)
    }

    fn commit(&mut self) -> Result<()> {
        self.live.commit()
    }

    fn is_durable(&self) -> bool {
        self.live.is_durable()
    }

    fn is_remote(&self) -> bool {
        self.live.is_remote()
    }

    fn rollback(&mut self) {
        self.live.rollback();
    }

    fn known_length(&self) -> u64 {
        self.live.known_length()
    }

    fn accept_length(&mut self, entries: u64) {
        self.live.accept_length(entries);
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<()> {
        self.live.append(first_seq, entries)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>> {
        self.live.last_entry()
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.live.get(table, key)
    }

    fn get_many(&mut self, table: Table, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>> {
        self.live.get_many(table, keys)
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<()> {
        self.live.write(table, changes)
    }

    fn scan(&mut self, table: Table, from: &[u8], to: &[u8], limit: usize) -> Result<Vec<Row>> {
        self.live.scan(table, from, to, limit)
    }

    fn scan_within(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<Row>> {
        self.live.scan_within(table, from, to, limit, bytes)
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<()> {
        self.live.clear(table, from, to)
    }
}
