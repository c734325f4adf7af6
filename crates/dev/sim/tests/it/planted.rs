//! The simulation finds bugs that are planted under the ledger.

use outlay::Error;
use outlay::ledger::MemoryStore;
use outlay::ledger::store::{Access, Change, Row, Store, Table};
use outlay_sim::{Coverage, run_episode};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Bug {
    None,
    /// Now and then a commit is answered, and not kept.
    ForgetsACommit,
    /// A failed transaction is left half applied.
    CommitsOnRollback,
    /// Now and then a counter's update is lost.
    LosesACounter,
}

#[test]
fn each_planted_bug_is_found_by_the_model() {
    let first_failure = |bug| {
        let store = || Box::new(Buggy { store: MemoryStore::default(), bug, commits: 0 });
        (0..4).find_map(|seed| run_episode(seed, 300, store(), &mut Coverage::new()).err())
    };
    assert_eq!(first_failure(Bug::None), None);
    for bug in [Bug::ForgetsACommit, Bug::CommitsOnRollback, Bug::LosesACounter] {
        assert!(first_failure(bug).is_some_and(|failure| failure.contains("model:")), "{bug:?}");
    }
}

struct Buggy {
    store: MemoryStore,
    bug: Bug,
    commits: u64,
}

impl Store for Buggy {
    fn commit(&mut self) -> Result<(), Error> {
        self.commits += 1;
        if self.bug == Bug::ForgetsACommit && self.commits.is_multiple_of(30) {
            self.store.rollback();
        }
        self.store.commit()
    }

    fn rollback(&mut self) {
        if self.bug == Bug::CommitsOnRollback {
            self.store.commit().unwrap()
        } else {
            self.store.rollback()
        }
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        let lost = |key: &[u8]| {
            self.bug == Bug::LosesACounter && self.commits % 10 == 9 && key.starts_with(b"s")
        };
        self.store.write(
            table,
            &changes.iter().filter(|(key, _)| !lost(key)).cloned().collect::<Vec<_>>(),
        )
    }

    fn begin(&mut self, access: Access) -> Result<(), Error> {
        self.store.begin(access)
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        self.store.append(first_seq, entries)
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.store.entries(from_seq, limit)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        self.store.last_entry()
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.store.get(table, key)
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        self.store.scan(table, from, to, limit)
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.store.clear(table, from, to)
    }
}
