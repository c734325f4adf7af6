//! One connection to the ledger's file, from opening to closing.

use crate::fault::fault;
use crate::length::LengthNote;
use crate::schema;
use crate::watch::{Identity, Watch, beside};
use outlay_ledger::Error;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use std::{path::Path, thread, time::Duration};

/// About a minute of waiting for another writer.
const BUSY_RETRIES: i32 = 60_000;

/// FULL syncs the log at each commit, and `fullfsync` makes that reach the disk on macOS too.
/// The log keeps SQLite's length of 1,000 pages: copying a longer one holds up every caller for longer.
/// The cache is small, because a commit that reorders pages walks all of it.
/// Deleted rows are zeroed, so that nothing which is erased or archived stays in free pages.
const TUNING: &str = "
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON;
    PRAGMA cache_size = -4096;
    PRAGMA journal_size_limit = 67108864;
";

#[derive(Debug)]
pub(crate) struct Link {
    pub(crate) connection: Connection,
    /// `None` for a scratch store, which has no files that anybody could touch.
    watch: Option<Watch>,
}

impl Link {
    pub(crate) fn open(path: &Path, identity: Identity) -> Result<Self, Error> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags).map_err(fault)?;
        connection.busy_handler(Some(wait_for_writer)).map_err(fault)?;
        connection.set_prepared_statement_cache_capacity(32);
        schema::check(&connection)?;
        connection.execute_batch(TUNING).map_err(fault)?;
        Ok(Self { watch: Some(Watch::new(path, identity, &connection)), connection })
    }

    pub(crate) fn scratch() -> rusqlite::Result<Self> {
        let connection = Connection::open("")?;
        connection.execute_batch(
            "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY; PRAGMA cache_size = -16384;",
        )?;
        Ok(Self { connection, watch: None })
    }

    /// Fails if anything but SQLite has changed the files. It must be called between transactions.
    pub(crate) fn check_files(&mut self) -> Result<(), Error> {
        self.watch.as_mut().map_or(Ok(()), |watch| watch.check(&self.connection))
    }

    /// Takes the files as they are now, after this connection has written them again.
    pub(crate) fn accept_own_changes(&mut self) {
        self.watch.iter_mut().for_each(|watch| watch.start_over(&self.connection));
    }

    /// The last connection to close copies the log into the main file, and removes it. The note of
    /// the journal's length then goes too, so that a ledger at rest is one file.
    pub(crate) fn close(mut self, path: &Path, note: &LengthNote) {
        if !self.connection.is_autocommit() {
            let _ = self.connection.execute_batch("ROLLBACK");
        }
        if self.check_files().is_err() {
            // This log may belong to other pages than those that the main file holds by now.
            let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
            return;
        }
        let noted = note.read();
        let is_whole = noted > 0 && self.entries().is_ok_and(|entries| entries >= noted);
        drop(self);
        if is_whole && !beside(path, "-wal").exists() {
            note.remove();
        }
    }

    fn entries(&self) -> rusqlite::Result<u64> {
        let sql = "SELECT max(seq) + 1 FROM journal";
        self.connection.query_row(sql, [], |row| row.get(0)).map(i64::unsigned_abs)
    }
}

/// SQLite's own handler backs off to 100 ms, at which a busy writer starves the others.
pub(crate) fn wait_for_writer(retries: i32) -> bool {
    thread::sleep(Duration::from_micros(u64::from(retries.unsigned_abs().clamp(1, 10)) * 100));
    retries < BUSY_RETRIES
}
