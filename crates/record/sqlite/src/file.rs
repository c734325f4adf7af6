//! Making, opening and copying the file.

use crate::fault::{MOVED, cannot, fault, fault_of_copy, scratch_fault};
use crate::length::LengthNote;
use crate::link::Link;
use crate::watch::{self, Identity};
use crate::{SqliteStore, schema};
use outlay_ledger::Error;
use outlay_ledger::store::{Access, Store, copy, transact};
use rusqlite::Connection;
use rusqlite::backup::{Backup, StepResult};
use std::path::{Path, PathBuf};
use std::{fs, io};

const PAGES_IN_A_BACKUP_STEP: i32 = 4096;

/// Where a ledger is kept.
#[derive(Debug)]
pub(crate) struct Place {
    path: PathBuf,
    /// The file that was first connected to. No other is ever taken for it.
    identity: Option<Identity>,
    pub(crate) note: LengthNote,
}

impl SqliteStore {
    /// Makes an empty ledger, all at once. It gives `false`, and changes nothing, if the file exists.
    pub fn create(path: &Path) -> Result<bool, Error> {
        if path.exists() {
            return Ok(false);
        }
        LengthNote::of(path).remove();
        publish(path, |connection| schema::create(connection))
    }

    /// A ledger that exists. It never makes one.
    pub fn open(path: &Path) -> Result<Self, Error> {
        watch::identity_at(path)?;
        let path = std::path::absolute(path).map_err(|error| cannot(path, &error))?;
        let place = Place { note: LengthNote::of(&path), path, identity: None };
        Ok(Self { place: Some(place), link: None, known_length: 0, new_length: None })
    }

    /// An empty store in a temporary file that has no name and is never synced, for audits and what-ifs.
    pub fn scratch() -> Result<Self, Error> {
        let link = Link::scratch().map_err(scratch_fault)?;
        schema::create(&link.connection)?;
        Ok(Self { place: None, link: Some(link), known_length: 0, new_length: None })
    }

    /// Copies the ledger as it stands at one instant, while others go on writing. It overwrites
    /// nothing. `progress` is told the pages done and their total.
    pub fn backup(&mut self, to: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<(), Error> {
        let taken = || Error::invalid(format!("{} exists already", to.display()));
        if to.exists() {
            return Err(taken());
        }
        let copy_fault = |error| fault_of_copy(error, to);
        // Reading inside one transaction pins the instant, so the copy never starts over.
        let copied = self.begin(Access::Read).and_then(|()| self.last_entry()).and_then(|_| {
            let source = self.connection()?;
            publish(to, |copy| {
                let backup = Backup::new(source, copy).map_err(fault)?;
                while backup.step(PAGES_IN_A_BACKUP_STEP).map_err(copy_fault)? != StepResult::Done {
                    let pages = backup.progress();
                    let total = u64::from(pages.pagecount.unsigned_abs());
                    progress(total.saturating_sub(pages.remaining.unsigned_abs().into()), total);
                }
                Ok(())
            })
        });
        self.rollback();
        copied?.then_some(()).ok_or_else(taken)
    }

    /// Copies the ledger into an empty store, and then takes no more entries itself, so that the two
    /// never count the same budget apart. `progress` is told how many entries are done.
    pub fn move_to(
        &mut self,
        to: &mut dyn Store,
        progress: &mut dyn FnMut(u64),
    ) -> Result<u64, Error> {
        let retire = format!(
            "CREATE TRIGGER IF NOT EXISTS moved BEFORE INSERT ON journal BEGIN SELECT RAISE(ABORT, '{MOVED}'); END"
        );
        let moved = self.begin(Access::Write).and_then(|()| {
            self.connection()?.execute_batch(&retire).map_err(fault)?;
            transact(to, Access::Write, |to| copy(self, to, progress))
        });
        moved.and_then(|entries| self.commit().map(|()| entries)).inspect_err(|_| self.rollback())
    }

    /// Connects if it has not, and checks that the files are still the ledger's.
    pub(crate) fn connect(&mut self) -> Result<(), Error> {
        if let (Some(place), None) = (&mut self.place, &self.link) {
            let found = watch::identity_at(&place.path)?;
            if place.identity.is_some_and(|known| known != found) {
                return Err(watch::changed(&place.path, "replaced"));
            }
            self.link = Some(Link::open(&place.path, found)?);
            place.identity = Some(found);
        }
        self.check_files()
    }

    pub(crate) fn check_files(&mut self) -> Result<(), Error> {
        self.link.as_mut().map_or(Ok(()), Link::check_files)
    }

    /// Closes the connection, unless the store is a scratch one and would be lost with it.
    pub(crate) fn disconnect(&mut self) {
        if let Some(place) = &self.place
            && let Some(link) = self.link.take()
        {
            link.close(&place.path, &place.note);
        }
    }

    pub(crate) fn connection(&self) -> Result<&Connection, Error> {
        let link = self.link.as_ref().ok_or_else(|| Error::unavailable("no transaction is open"));
        link.map(|link| &link.connection)
    }
}

impl Drop for SqliteStore {
    fn drop(&mut self) {
        self.disconnect();
    }
}

/// Fills a temporary file and then gives it its name, unless that is taken: nobody sees half a ledger.
fn publish(
    path: &Path,
    fill: impl FnOnce(&mut Connection) -> Result<(), Error>,
) -> Result<bool, Error> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let failed = |error: io::Error| cannot(path, &error);
    let temporary = tempfile::Builder::new().prefix(".new-").tempfile_in(folder).map_err(failed)?;
    let mut connection = Connection::open(temporary.path()).map_err(fault)?;
    connection.pragma_update(None, "synchronous", "OFF").map_err(fault)?;
    fill(&mut connection)?;
    connection.pragma_update(None, "journal_mode", "WAL").map_err(fault)?;
    connection.close().map_err(|(_, error)| fault(error))?;
    temporary.as_file().sync_all().map_err(failed)?;
    // Closed before it has its name: closing a file drops every lock that this process has on it.
    match temporary.into_temp_path().persist_noclobber(path) {
        Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        named => named.map_err(|refused| failed(refused.error))?,
    }
    if cfg!(unix) {
        fs::File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)?;
    }
    Ok(true)
}
