//! The same contract, scenarios and simulation on every store.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod contract;
mod forgetting;
mod planted;
mod scenarios;
mod simulation;

use outlay::ledger::{MemoryStore, Store};
use outlay_ledger_postgres::PostgresStore;
use outlay_ledger_sqlite::SqliteStore;
use outlay_test_postgres::Cluster;

/// Makes empty ledgers of one kind.
enum Stores {
    Memory,
    Sqlite(tempfile::TempDir),
    Postgres(Cluster, String),
}

impl Stores {
    /// Every kind that this machine has.
    fn all() -> impl Iterator<Item = Self> {
        let postgres = std::iter::once_with(Cluster::start).flatten().map(|cluster| {
            let url = cluster.database("ledgers");
            Self::Postgres(cluster, url)
        });
        [Self::Memory, Self::Sqlite(tempfile::tempdir().unwrap())].into_iter().chain(postgres)
    }

    /// A connection to the ledger with this number, which is made if it is new. In memory each is new.
    fn open(&self, number: usize) -> Box<dyn Store> {
        match self {
            Self::Memory => Box::new(MemoryStore::default()),
            Self::Sqlite(folder) => {
                let path = folder.path().join(number.to_string());
                SqliteStore::create(&path).unwrap();
                Box::new(SqliteStore::open(&path).unwrap())
            }
            Self::Postgres(cluster, url) => {
                cluster.sql("ledgers", &format!("CREATE SCHEMA IF NOT EXISTS s{number}"));
                let mut store =
                    PostgresStore::open(&format!("{url}?options=-csearch_path%3Ds{number}"))
                        .unwrap();
                store.create().unwrap();
                Box::new(store)
            }
        }
    }
}
