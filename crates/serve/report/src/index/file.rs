//! The index's database, and the record in it of how far the journal has been read.

use super::fault;
use outlay::Error;
use outlay::types::{Digest, Name, Timestamp};
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const VERSION: i64 = 1;

const SCHEMA: &str = "
    DROP TABLE IF EXISTS actions; DROP TABLE IF EXISTS sums;
    DROP TABLE IF EXISTS peaks; DROP TABLE IF EXISTS progress;
    CREATE TABLE actions (entry INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at INTEGER NOT NULL,
        state TEXT NOT NULL, control TEXT NOT NULL, channel TEXT NOT NULL, words TEXT NOT NULL, row TEXT NOT NULL);
    CREATE TABLE sums (kind TEXT, name TEXT, slot INTEGER, sum TEXT NOT NULL,
        PRIMARY KEY (kind, name, slot)) WITHOUT ROWID;
    CREATE TABLE peaks (day INTEGER, channel TEXT, envelope TEXT, buckets TEXT NOT NULL,
        PRIMARY KEY (day, channel, envelope)) WITHOUT ROWID;
    CREATE TABLE progress (only INTEGER PRIMARY KEY, json TEXT NOT NULL);
";

/// How far the tables go. It is written in the same transaction as they are.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Progress {
    /// The time zone whose days the totals are by.
    pub(super) zone: String,
    /// The last entry that was read, with its hash.
    pub(super) last: Option<(u64, Digest)>,
    /// When the first entry was read, and when it was written.
    pub(super) begun: Option<(Timestamp, Timestamp)>,
    /// The latest entry's time.
    pub(super) ledger_time: Timestamp,
    /// For each day, the first and the last entry that begins an action dated in it.
    pub(super) days: BTreeMap<i64, (u64, u64)>,
    /// The labels that have totals by day.
    pub(super) labels: BTreeSet<Name>,
    /// Whether the chain was broken, so that the next start reads it all again.
    pub(super) is_suspect: bool,
}

impl Progress {
    pub(super) fn save(&self, db: &Connection) -> Result<(), Error> {
        let json = serde_json::to_string(self).map_err(fault)?;
        db.execute("REPLACE INTO progress VALUES (0, ?)", [json]).map(drop).map_err(fault)
    }

    /// `None` if the tables cannot be carried on from.
    pub(super) fn read(db: &Connection) -> Option<Self> {
        let json = db.query_row("SELECT json FROM progress", [], |row| row.get::<_, String>(0));
        serde_json::from_str(&json.optional().ok()??).ok().filter(|own: &Self| !own.is_suspect)
    }
}

/// A database that is gone with its connection.
pub(super) fn temporary() -> Result<Connection, Error> {
    let db = Connection::open("").map_err(fault)?;
    db.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -6144",
    )
    .map_err(fault)?;
    Ok(db)
}

/// Takes the file for this process alone. One that is damaged is replaced.
pub(super) fn open(path: &Path) -> Result<Connection, Error> {
    let failed = |why: &dyn std::fmt::Display| fault(format!("{}: {why}", path.display()));
    let (db, version) = match lock(path) {
        Err(error) if is_damage(&error) => {
            std::fs::remove_file(path).map_err(|error| failed(&error))?;
            lock(path)
        }
        other => other,
    }
    .map_err(|error| failed(&error))?;
    if version > VERSION {
        return Err(failed(&format!("it has version {version}, and this outlay reads {VERSION}")));
    }
    Ok(db)
}

/// Empties the tables.
pub(super) fn clear(db: &Connection) -> Result<(), Error> {
    db.execute_batch(&format!("BEGIN; {SCHEMA} PRAGMA user_version = {VERSION}; COMMIT"))
        .map_err(fault)
}

fn lock(path: &Path) -> rusqlite::Result<(Connection, i64)> {
    // As private as the ledger. If the file is there already, or cannot be made, SQLite will say.
    #[cfg(unix)]
    drop(
        std::os::unix::fs::OpenOptionsExt::mode(&mut std::fs::File::options(), 0o600)
            .write(true)
            .create_new(true)
            .open(path),
    );
    let db = Connection::open(path)?;
    db.busy_timeout(std::time::Duration::ZERO)?;
    db.execute_batch(
        "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
         PRAGMA cache_size = -6144; PRAGMA wal_autocheckpoint = 8192; BEGIN EXCLUSIVE; COMMIT",
    )?;
    let version = db.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    Ok((db, version))
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}
