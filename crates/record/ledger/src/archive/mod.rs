//! Moves the start of the journal into compressed files, from which it is still read when needed.
//!
//! A file is noted as loose, written and synced, and then listed. Only after that are its entries
//! deleted from the store. So whenever the process dies, each entry is in the store or in a listed
//! file, and the next run deletes what is left over.

pub(crate) mod catalog;
mod copies;
mod file;
mod hashes;
mod prune;
mod store;

pub(crate) use store::WithArchive;

use crate::session::{Session, Writing};
use crate::state::read_summary;
use crate::store::{Access, Table, transact};
use crate::{Error, Ledger, Result};
use catalog::Listed;
use file::Frame;
use outlay_audit::{ChainCheck, Head};
use outlay_core_types::{Digest, Semantics, Timestamp};
use serde::Serialize;
use std::path::{Path, PathBuf};

/// A file ends after so many frames, or bytes. An erasure writes a whole file again.
const FILE_FRAMES: usize = 64;
const FILE_BYTES: usize = 8 << 20;

/// What one run of [`Ledger::archive`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Archived {
    /// How many entries it moved.
    pub entries: u64,
    /// The files that it wrote.
    pub files: Vec<PathBuf>,
    /// Their length in all.
    pub bytes: u64,
    /// How many entries are archived now, which is the number of the first that is not.
    pub archived: u64,
}

/// Whether a command failed because it needs an archive file that is away.
pub fn needs_archive(error: &Error) -> bool {
    error.origin::<catalog::Away>().is_some()
}

/// The entries of a file that is yet to be written.
#[derive(Default)]
struct Draft {
    frames: Vec<Frame>,
    /// The hash of each entry.
    hashes: Vec<Digest>,
}

impl Ledger {
    /// Looks for archive files in this folder, and not where they were written.
    #[must_use]
    pub fn with_archive_folder(mut self, folder: PathBuf) -> Self {
        self.store.folder = Some(folder);
        self
    }

    /// How many entries are archived, which is the number of the first that is not.
    pub fn archived(&mut self) -> Result<u64> {
        Ok(self.archive_end()?.entries)
    }

    /// The hash of an archived entry, if it is one that a proof about later entries needs.
    #[doc(hidden)]
    pub fn archived_hash(&mut self, seq: u64) -> Result<Option<Digest>> {
        let row =
            transact(&mut *self.store, Access::Read, |it| it.get(Table::Side, &hashes::key(seq)))?;
        Ok(row.and_then(|row| row.try_into().ok()).map(Digest::from_bytes))
    }

    /// Moves the entries from before a time into files in `folder`, while others go on writing.
    /// The last entry always stays. `progress` is told how many entries are archived.
    pub fn archive(
        &mut self,
        before: Timestamp,
        folder: &Path,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Archived> {
        self.check_archivable()?;
        let folder = make_folder(folder)?;
        if let Some(own) = self
            .store
            .folder
            .as_ref()
            .filter(|own| own.canonicalize().ok().as_ref() != Some(&folder))
        {
            return Err(Error::invalid(format!(
                "this ledger reads its archive from {}, so it cannot be written to {}",
                own.display(),
                folder.display()
            )));
        }
        transact(&mut *self.store, Access::Write, catalog::sweep)?;
        let (head, mut done, mut pruned) = (self.head()?, Archived::default(), 0);
        loop {
            let start = self.archive_end()?;
            done.archived = start.entries;
            pruned = self.prune(pruned, start.entries)?;
            progress(start.entries);
            let erased = transact(&mut *self.store, Access::Read, read_summary)?.erased;
            let draft = self.draft_file(&start, &head, before)?;
            let Some(&hash) = draft.hashes.last() else { return Ok(done) };
            let entries = draft.hashes.len() as u64;
            let listed = Listed::new(&folder, start.entries, start.entries + entries - 1, hash)?;
            transact(&mut *self.store, Access::Write, |it| catalog::loosen(it, &listed.path))?;
            let bytes = file::write(&listed.path, &draft.frames)?;
            if self.list_file(&listed, &draft.hashes, erased)? {
                done.entries += entries;
                done.bytes += bytes;
                done.files.push(listed.path);
            } else {
                transact(&mut *self.store, Access::Write, catalog::sweep)?;
            }
        }
    }

    /// Programs that know no archives would take this ledger for a damaged one. They refuse the
    /// state's second format by name, so the ledger must be in that.
    fn check_archivable(&mut self) -> Result<()> {
        if !self.store.live.is_durable() {
            return Err(Error::invalid("a ledger in memory cannot be archived"));
        }
        let decides =
            self.in_session(Access::Write, Writing::Allowed, |it: Session<'_>| it.finish())?;
        if self.read(|books| books.semantics())? > Semantics::V1 {
            return Ok(());
        }
        decides.and(Err(Error::wrong_state(
            "this ledger still decides under version 1 of the semantics: run `outlay apply` first",
        )))
    }

    /// The end of the archived part of the journal, without its time.
    fn archive_end(&mut self) -> Result<Head> {
        Ok(end_of(&transact(&mut *self.store, Access::Read, catalog::all)?))
    }

    /// Reads and checks the entries for the next file.
    fn draft_file(&mut self, start: &Head, head: &Head, before: Timestamp) -> Result<Draft> {
        let (mut chain, mut draft, mut bytes) = (ChainCheck::after(start), Draft::default(), 0);
        let mut has_more = true;
        while has_more && draft.frames.len() < FILE_FRAMES && bytes < FILE_BYTES {
            let mut page = self.page(chain.entries(), usize::MAX)?;
            let mut taken = 0;
            for (seq, line) in &page {
                let entry = chain.push(line).filter(|_| chain.is_valid());
                let entry =
                    entry.ok_or_else(|| Error::damaged(format!("entry {seq} is broken")))?;
                // One that is dated after the last is from before a reset of the clock.
                if seq + 1 >= head.entries || (before..=head.at).contains(&entry.at()) {
                    break;
                }
                draft.hashes.push(entry.hash());
                taken += 1;
            }
            has_more = taken > 0 && taken == page.len();
            page.truncate(taken);
            if taken > 0 {
                let frame = Frame::of(&page)?;
                bytes += frame.bytes.len();
                draft.frames.push(frame);
            }
        }
        Ok(draft)
    }

    /// Lists a file that is durable. Gives `false` if another process has archived, swept or erased
    /// since its entries were read.
    fn list_file(&mut self, listed: &Listed, hashes: &[Digest], erased: u64) -> Result<bool> {
        transact(&mut *self.store, Access::Write, |store| {
            let is_next = end_of(&catalog::all(store)?).entries == listed.first;
            if !(is_next
                && read_summary(store)?.erased == erased
                && catalog::keep(store, &listed.path)?)
            {
                return catalog::loosen(store, &listed.path).map(|()| false);
            }
            hashes::keep(store, listed, hashes)?;
            listed.list(store).map(|()| true)
        })
    }
}

/// The end of the journal that these files hold, without its time.
pub(crate) fn end_of(files: &[Listed]) -> Head {
    let mut head = Head::default();
    if let Some(last) = files.last() {
        head.entries = last.last + 1;
        head.hash = Some(last.hash);
    }
    head
}

/// Gives its real path, which other processes will use too.
fn make_folder(folder: &Path) -> Result<PathBuf> {
    let made = std::fs::create_dir_all(folder).and_then(|()| std::fs::canonicalize(folder));
    made.and_then(|real| real.ancestors().try_for_each(sync_if_readable).map(|()| real))
        .map_err(|error| Error::invalid(format!("cannot use {}: {error}", folder.display())))
}

/// A folder that may not be read was not made just now.
fn sync_if_readable(path: &Path) -> std::io::Result<()> {
    use std::io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
    match file::sync_folder_of(path) {
        Err(error)
            if matches!(error.kind(), PermissionDenied | InvalidInput | ReadOnlyFilesystem) =>
        {
            Ok(())
        }
        synced => synced,
    }
}
