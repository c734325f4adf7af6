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
mod length;
mod link;
mod schema;
mod scrub;
mod store;
mod watch;

/// A [`outlay_ledger::Store`] on SQLite, in write-ahead mode with a sync at each commit.
///
/// Before each transaction and after each commit it checks that none of its files has been removed,
/// replaced or overwritten, and answers [`outlay_ledger::Code::Damaged`] if one has.
#[derive(Debug)]
pub struct SqliteStore {
    /// `None` for a scratch store.
    place: Option<file::Place>,
    /// Made at the first transaction, and again after each fault, so that none outlasts its cause.
    link: Option<link::Link>,
    /// The length that was noted for the journal just before this transaction began.
    known_length: u64,
    /// The length to note once this transaction is committed.
    new_length: Option<u64>,
}
