//! A state directory whose ledger is in PostgreSQL.

use crate::Home;
use outlay_core_types::Setting;
use outlay_ledger::{Command, Error, Ledger, Store};
use outlay_ledger_sqlite::SqliteStore;

impl Home {
    /// The variable that names the store, ahead of `outlay.yaml`.
    pub const STORE_VARIABLE: &'static str = "OUTLAY_STORE";

    /// The database that holds the ledger, or `None` for SQLite in this directory.
    pub fn database_url(&self) -> Result<Option<String>, Error> {
        let (settings, variable) = (self.settings()?, std::env::var(Self::STORE_VARIABLE));
        let read = |store: String| match store.trim().to_ascii_lowercase().as_str() {
            "sqlite" => Ok(None),
            url if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Ok(Some(store))
            }
            _ => Err("the store is `sqlite`, or a URL that begins with postgres://"),
        };
        if let Some(store) = variable.ok().filter(|store| !store.is_empty()) {
            return read(store)
                .map_err(|why| Error::invalid(format!("{}: {why}", Self::STORE_VARIABLE)));
        }
        let store = settings
            .root()
            .optional("store", |store| read(Setting::text(store)?).map_err(|why| store.error(why)));
        store.map(Option::flatten).map_err(|error| Error::invalid(settings.explain(&error)))
    }

    /// Moves the SQLite ledger into a PostgreSQL database that has none, with its hashes intact.
    /// The file is kept, and takes no more entries. `progress` is told how many are done.
    pub fn migrate(&self, url: &str, progress: &mut dyn FnMut(u64)) -> Result<u64, Error> {
        SqliteStore::open(&self.ledger_path())?.move_to(&mut *create(url)?, progress)
    }

    /// Gives a database with no ledger one, under this directory's policy.
    pub(crate) fn init_database(&self, url: &str) -> Result<(), Error> {
        let mut ledger = Ledger::boxed(create(url)?).with_engines(self.engines().into());
        if ledger.head()?.entries > 0 {
            return Ok(());
        }
        // Its first entry is only its policy.
        if self.ledger_path().exists()
            && Ledger::new(SqliteStore::open(&self.ledger_path())?).head()?.entries > 1
        {
            return Err(Error::invalid(
                "this directory has a ledger, and a new one would start every budget at zero: `outlay migrate` moves it",
            ));
        }
        let (governor, _) = outlay_config::load_policy(&self.policy_path(), self.engines())
            .map_err(Error::invalid)?;
        ledger.execute(Command::apply(governor.document().clone())).map(drop)
    }
}

#[cfg(feature = "postgres")]
pub(crate) fn open(url: &str) -> Result<Box<dyn Store>, Error> {
    Ok(Box::new(outlay_ledger_postgres::PostgresStore::open(url)?))
}

#[cfg(feature = "postgres")]
fn create(url: &str) -> Result<Box<dyn Store>, Error> {
    let mut store = outlay_ledger_postgres::PostgresStore::open(url)?;
    store.create()?;
    Ok(Box::new(store))
}

#[cfg(not(feature = "postgres"))]
pub(crate) fn open(_: &str) -> Result<Box<dyn Store>, Error> {
    Err(Error::invalid(
        "the store is PostgreSQL, and this outlay was built without the feature `postgres`",
    ))
}

#[cfg(not(feature = "postgres"))]
use open as create;
