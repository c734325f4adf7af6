//! A ledger in PostgreSQL, which any number of machines may share.
//!
//! Writers take turns on one table lock, and each turn commits a whole group of commands.
//!
//! ```no_run
//! use outlay_ledger::Ledger;
//! use outlay_ledger_postgres::PostgresStore;
//!
//! let mut store = PostgresStore::open("postgres://outlay@localhost/outlay")?;
//! store.create()?;
//! let ledger = Ledger::new(store);
//! # Ok::<(), outlay_ledger::Error>(())
//! ```

mod address;
mod link;
mod schema;
mod store;
mod trust;

use address::Address;
use link::Link;
use outlay_ledger::Error;
use outlay_ledger::store::Access;

/// A [`outlay_ledger::Store`] on PostgreSQL. It blocks, so keep it off async threads.
pub struct PostgresStore {
    address: Address,
    /// Made at the first transaction, and again after each fault.
    link: Option<Link>,
    open: Option<Access>,
}

impl PostgresStore {
    /// Reads a `postgres://` URL. It connects at the first transaction, and never makes a ledger.
    ///
    /// Beyond this machine, TLS is required and the server's certificate is verified, against
    /// `sslrootcert` or else the public roots, unless the URL says `sslmode=disable`.
    pub fn open(url: &str) -> Result<Self, Error> {
        Ok(Self { address: Address::parse(url)?, link: None, open: None })
    }

    /// Whether this text has PostgreSQL's scheme.
    pub fn is_url(text: &str) -> bool {
        address::after_scheme(text).is_some()
    }

    /// Makes the ledger's tables. It gives `false`, and changes nothing, if they exist.
    pub fn create(&mut self) -> Result<bool, Error> {
        schema::create(&Link::connect(&self.address)?)
    }
}

/// Shows no password.
impl std::fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}
