//! A ledger in one SQLite file, which any number of threads and processes on one machine may share.
//!
//! ```
//! use outlay_ledger::Ledger;
//! use outlay_ledger_sqlite::SqliteStore;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("ledger.db");
//! SqliteStore::create(&path)?;
//! let mut ledger = Ledger::new(SqliteStore::open(&path)?);
//! assert_eq!(ledger.head()?.entries, 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod fault;
mod file;
mod schema;
mod store;

use rusqlite::Connection;
use std::path::PathBuf;

/// A [`outlay_ledger::Store`] on SQLite, in write-ahead mode with a sync at each commit.
#[derive(Debug)]
pub struct SqliteStore {
    /// `None` for a scratch store.
    path: Option<PathBuf>,
    /// Made at the first transaction, and again after each fault, so that none outlasts its cause.
    connection: Option<Connection>,
    /// The file that the connection is to.
    identity: Option<file::Identity>,
}
