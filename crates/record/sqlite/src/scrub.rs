//! Clears deleted text out of the file and its log.

use crate::SqliteStore;
use crate::fault::fault;
use crate::link::wait_for_writer;
use outlay_ledger::{Error, store::Scrub};
use rusqlite::Connection;
use std::{thread, time::Duration};

/// Writers wait while the log is being emptied, so each try gives readers only this long to finish.
const PATIENCE: Duration = Duration::from_millis(200);

impl SqliteStore {
    /// `secure_delete` zeroes what is deleted, but not the copies that SQLite leaves behind when it
    /// moves rows between pages. Only writing the file again is sure to remove those.
    pub(crate) fn scrub_files(&mut self, depth: Scrub) -> Result<(), Error> {
        self.connect()?;
        let Some(link) = &mut self.link else { return Ok(()) };
        let connection = &mut link.connection;
        let is_whole = depth == Scrub::Whole;
        let rewritten = if is_whole { connection.execute_batch("VACUUM") } else { Ok(()) };
        let emptied = rewritten.and_then(|()| empty_log(connection, if is_whole { 50 } else { 1 }));
        link.accept_own_changes();
        match emptied.map_err(fault)? {
            true => Ok(()),
            false => Err(Error::unavailable(
                "a long read, such as a backup, keeps erased text in the ledger's log: try again when it has ended",
            )),
        }
    }
}

/// Gives whether the log is empty.
fn empty_log(connection: &mut Connection, tries: u32) -> rusqlite::Result<bool> {
    connection.busy_timeout(PATIENCE)?;
    let truncate = || connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    let mut is_busy: rusqlite::Result<bool> = truncate();
    for _ in 1..tries {
        if is_busy == Ok(true) {
            thread::sleep(PATIENCE);
            is_busy = truncate();
        }
    }
    connection.busy_handler(Some(wait_for_writer))?;
    is_busy.map(|is_busy| !is_busy)
}
