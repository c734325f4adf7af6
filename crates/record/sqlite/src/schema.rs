//! The tables, their version, and the way from each version to the next.

use crate::fault::fault;
use outlay_ledger::Error;
use rusqlite::Connection;

/// "outl", in the file's header.
const APPLICATION_ID: i32 = 0x6f75_746c;

/// An entry is about 2 KB, and would take a whole page of the default size. A commit changes a few
/// bytes on each of several pages, and writes them whole.
const PAGE_BYTES: i32 = 2048;

/// Step `n` takes a file from version `n` to `n + 1`. A released step is never edited.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE journal (seq INTEGER PRIMARY KEY, entry TEXT NOT NULL);
    CREATE TABLE state (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE side (key BLOB PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
"];

/// Lays out an empty file.
pub(crate) fn create(connection: &Connection) -> Result<(), Error> {
    connection.pragma_update(None, "page_size", PAGE_BYTES).map_err(fault)?;
    connection.pragma_update(None, "application_id", APPLICATION_ID).map_err(fault)?;
    migrate(connection, MIGRATIONS)
}

/// Refuses what is not a ledger or is newer than this program, and upgrades what is older.
pub(crate) fn check(connection: &Connection) -> Result<(), Error> {
    if pragma(connection, "application_id")? != APPLICATION_ID {
        return Err(Error::damaged("its file is empty, or is not an outlay ledger"));
    }
    migrate(connection, MIGRATIONS)
}

fn migrate(connection: &Connection, steps: &[&str]) -> Result<(), Error> {
    let remaining = || {
        let version = pragma(connection, "user_version")?;
        usize::try_from(version).ok().and_then(|done| steps.get(done..)).ok_or_else(|| {
            let known = steps.len();
            Error::invalid(format!("the ledger's file is in format {version}, and this outlay reads up to format {known}: upgrade outlay"))
        })
    };
    if remaining()?.is_empty() {
        return Ok(());
    }
    let transaction =
        rusqlite::Transaction::new_unchecked(connection, rusqlite::TransactionBehavior::Immediate)
            .map_err(fault)?;
    // Asked again under the lock: another process may have just done it.
    remaining()?.iter().try_for_each(|step| transaction.execute_batch(step)).map_err(fault)?;
    transaction.pragma_update(None, "user_version", steps.len() as i64).map_err(fault)?;
    transaction.commit().map_err(fault)
}

fn pragma(connection: &Connection, name: &str) -> Result<i32, Error> {
    connection.pragma_query_value(None, name, |row| row.get(0)).map_err(fault)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_step_runs_once_and_a_failed_one_leaves_the_file_as_it_was() {
        let connection = Connection::open_in_memory().unwrap();
        create(&connection).unwrap();
        connection.execute("INSERT INTO journal VALUES (0, 'kept')", []).unwrap();

        let failing = [MIGRATIONS, &["DELETE FROM journal; SELECT * FROM nowhere;"]].concat();
        assert!(migrate(&connection, &failing).is_err());
        check(&connection).unwrap();

        let later = [MIGRATIONS, &["ALTER TABLE journal ADD COLUMN more TEXT"]].concat();
        migrate(&connection, &later).unwrap();
        migrate(&connection, &later).unwrap();
        let entry: String =
            connection.query_row("SELECT entry, more FROM journal", [], |row| row.get(0)).unwrap();
        assert_eq!(entry, "kept");
        assert!(check(&connection).unwrap_err().message.contains("is in format 2"));
    }
}
