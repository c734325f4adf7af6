//! A state directory whose ledger is in PostgreSQL.

use crate::Home;
use outlay_ledger::{Command, Error, Ledger, Store};
#[cfg(feature = "postgres")]
use outlay_ledger_postgres::PostgresStore;
use outlay_ledger_sqlite::SqliteStore;

const KNOWN_STORES: &str = match cfg!(feature = "postgres") {
    true => "the store is `sqlite`, or a URL that begins with postgres://",
    false => "this outlay was built without the feature `postgres`, so the store is `sqlite`",
};

impl Home {
    /// The variable that names the store, ahead of `outlay.yaml`.
    const STORE_VARIABLE: &'static str = "OUTLAY_STORE";

    /// The database that holds the ledger, or `None` for SQLite in this directory.
    pub fn database_url(&self) -> Result<Option<String>, Error> {
        let (settings, variable) = (self.settings()?, std::env::var(Self::STORE_VARIABLE));
        if let Some(store) = variable.ok().filter(|store| !store.is_empty()) {
            return url_of(store)
                .map_err(|why| Error::invalid(format!("{}: {why}", Self::STORE_VARIABLE)));
        }
        let store = settings
            .root()
            .optional("store", |store| url_of(store.text()?).map_err(|why| store.error(why)));
        store.map(Option::flatten).map_err(|error| crate::home::refused(settings.explain(&error)))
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
        let governor = Self::load_whole(&self.policy_path(), self.engines())?.governor;
        ledger.execute(Command::apply(governor.document().clone())).map(drop)
    }
}

/// The URL that a `store` setting holds, or `None` for SQLite.
fn url_of(store: String) -> Result<Option<String>, &'static str> {
    match store.trim() {
        word if word.eq_ignore_ascii_case("sqlite") => Ok(None),
        #[cfg(feature = "postgres")]
        url if PostgresStore::is_url(url) => Ok(Some(store)),
        _ => Err(KNOWN_STORES),
    }
}

#[cfg(feature = "postgres")]
pub(crate) fn open(url: &str) -> Result<Box<dyn Store>, Error> {
    Ok(Box::new(PostgresStore::open(url)?))
}

#[cfg(feature = "postgres")]
fn create(url: &str) -> Result<Box<dyn Store>, Error> {
    let mut store = PostgresStore::open(url)?;
    store.create()?;
    Ok(Box::new(store))
}

#[cfg(not(feature = "postgres"))]
pub(crate) fn open(_: &str) -> Result<Box<dyn Store>, Error> {
    Err(Error::invalid(KNOWN_STORES))
}

#[cfg(not(feature = "postgres"))]
use open as create;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_store_is_sqlite_or_a_url_that_this_build_can_open() {
        assert_eq!(url_of(" SQLite ".into()), Ok(None));
        assert_eq!(url_of("mysql://db".into()), Err(KNOWN_STORES));
        for url in ["postgres://db", " PostgreSQL://db"] {
            let expected = cfg!(feature = "postgres").then(|| Some(url.into())).ok_or(KNOWN_STORES);
            assert_eq!(url_of(url.into()), expected);
        }
    }
}
