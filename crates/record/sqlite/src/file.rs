//! Making, opening and copying the file.

use crate::{
    SqliteStore,
    fault::{MOVED, fault},
    schema,
};
use outlay_ledger::Error;
use outlay_ledger::store::{Access, Store, copy, transact};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, OpenFlags};
use std::{fs, io, path::Path, thread, time::Duration};

/// About a minute of waiting for another writer.
const BUSY_RETRIES: i32 = 60_000;
const PAGES_IN_A_BACKUP_STEP: i32 = 4096;

/// Tells a file from another that has taken its name.
pub(crate) type Identity = (u64, u64);

impl SqliteStore {
    /// Makes an empty ledger, all at once. It gives `false`, and changes nothing, if the file exists.
    pub fn create(path: &Path) -> Result<bool, Error> {
        if path.exists() {
            return Ok(false);
        }
        publish(path, |connection| schema::create(connection))
    }

    /// A ledger that exists. It never makes one.
    pub fn open(path: &Path) -> Result<Self, Error> {
        identity(path)?;
        let path = std::path::absolute(path).map_err(|error| cannot(path, &error))?;
        Ok(Self { path: Some(path), connection: None, identity: None })
    }

    /// An empty store in a temporary file that has no name and is never synced, for audits and what-ifs.
    pub fn scratch() -> Result<Self, Error> {
        let connection = Connection::open("").map_err(fault)?;
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384;").map_err(fault)?;
        schema::create(&connection)?;
        Ok(Self { path: None, connection: Some(connection), identity: None })
    }

    /// Copies the ledger as it stands at one instant, while others go on writing. It overwrites
    /// nothing. `progress` is told the pages done and their total.
    pub fn backup(&mut self, to: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<(), Error> {
        let taken = || Error::invalid(format!("{} exists already", to.display()));
        if to.exists() {
            return Err(taken());
        }
        // Reading inside one transaction pins the instant, so the copy never starts over.
        let copied = self.begin(Access::Read).and_then(|()| self.last_entry()).and_then(|_| {
            let source = self.connection()?;
            publish(to, |copy| {
                let backup = Backup::new(source, copy).map_err(fault)?;
                while backup.step(PAGES_IN_A_BACKUP_STEP).map_err(fault)? != StepResult::Done {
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

    /// Connects, if it has not, to the file that now has the ledger's name.
    pub(crate) fn connect(&mut self) -> Result<(), Error> {
        let Some(path) = &self.path else { return Ok(()) };
        let found = identity(path)?;
        if self.connection.is_none() || self.identity != Some(found) {
            self.connection = None;
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let mut connection = Connection::open_with_flags(path, flags).map_err(fault)?;
            connection.busy_handler(Some(wait_for_writer)).map_err(fault)?;
            connection.set_prepared_statement_cache_capacity(32);
            schema::check(&connection)?;
            connection.execute_batch(TUNING).map_err(fault)?;
            (self.connection, self.identity) = (Some(connection), Some(found));
        }
        Ok(())
    }

    pub(crate) fn connection(&self) -> Result<&Connection, Error> {
        self.connection.as_ref().ok_or_else(|| Error::unavailable("no transaction is open"))
    }
}

/// FULL syncs the log at each commit, and `fullfsync` makes that reach the disk on macOS too.
/// The log keeps SQLite's length of 1,000 pages: copying a longer one holds up every caller for longer.
/// The cache is small, because a commit that reorders pages walks all of it.
const TUNING: &str = "
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -4096;
    PRAGMA journal_size_limit = 67108864;
";

/// SQLite's own handler backs off to 100 ms, at which a busy writer starves the others.
fn wait_for_writer(retries: i32) -> bool {
    thread::sleep(Duration::from_micros(u64::from(retries.unsigned_abs().clamp(1, 10)) * 100));
    retries < BUSY_RETRIES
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

fn identity(path: &Path) -> Result<Identity, Error> {
    let metadata = fs::metadata(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::damaged(format!("{} is missing", path.display())),
        _ => cannot(path, &error),
    })?;
    #[cfg(unix)]
    return Ok((
        std::os::unix::fs::MetadataExt::dev(&metadata),
        std::os::unix::fs::MetadataExt::ino(&metadata),
    ));
    // Elsewhere an open file cannot be replaced.
    #[cfg(not(unix))]
    Ok((0, u64::from(metadata.is_file())))
}

fn cannot(path: &Path, error: &io::Error) -> Error {
    Error::unavailable(format!("{}: {error}", path.display()))
}
