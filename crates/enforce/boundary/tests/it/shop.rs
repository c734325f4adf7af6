//! A ledger and a refund destination in a scratch folder.

use outlay_boundary::{Boundary, Scope, adapters::Refunds};
use outlay_core_types::{Json, Request};
use outlay_ledger::{ActionOutcome, Command, Ledger, MemoryStore};
use outlay_ledger_sqlite::SqliteStore;
use std::{path::Path, sync::Mutex};

pub(crate) struct Shop {
    pub(crate) folder: tempfile::TempDir,
    pub(crate) boundary: Boundary,
    pub(crate) refunds: Refunds,
}

impl Shop {
    /// Up to 100 is approved with these constraints, and more waits for a person.
    pub(crate) fn constrained(constraints: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        SqliteStore::create(&folder.path().join("ledger.db")).unwrap();
        let policy = format!(
            r#"{{"version": 1, "name": "shop", "rules": [
                {{"id": "small", "when": {{"amount": {{"lte": 100}}}}, "then": "APPROVE", "constraints": {constraints}}}]}}"#
        );
        ledger(folder.path()).execute(Command::apply(json(&policy))).unwrap();
        let boundary = Boundary::new(Mutex::new(ledger(folder.path())), scope());
        Self { refunds: refunds(folder.path()), boundary, folder }
    }

    pub(crate) fn new() -> Self {
        Self::constrained("{}")
    }

    pub(crate) fn ledger(&self) -> Ledger {
        ledger(self.folder.path())
    }

    pub(crate) fn command(&self, text: &str) {
        self.ledger().execute(text.parse().unwrap()).unwrap();
    }

    pub(crate) fn show(&self, id: &str) -> ActionOutcome {
        self.ledger().execute(Command::show(id)).unwrap().into_action().unwrap()
    }

    /// The destination's rows, as `institution customer order amount`.
    pub(crate) fn paid(&self) -> Vec<String> {
        let database = rusqlite::Connection::open(self.folder.path().join("refunds.db")).unwrap();
        let query = "SELECT concat_ws(' ', institution, customer, order_id, amount) FROM refunds";
        let mut rows = database.prepare(query).unwrap();
        rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    pub(crate) fn assert_audited(&self) {
        let audit = self.ledger().audit(&mut MemoryStore::default(), &mut |_| {}).unwrap();
        assert_eq!(audit.problems, []);
    }
}

pub(crate) fn ledger(folder: &Path) -> Ledger {
    Ledger::new(SqliteStore::open(&folder.join("ledger.db")).unwrap())
}

pub(crate) fn refunds(folder: &Path) -> Refunds {
    Refunds::create(&folder.join("refunds.db")).unwrap()
}

pub(crate) fn scope() -> Scope {
    Scope::new("acme", "support")
}

pub(crate) fn json(text: &str) -> Json {
    text.parse().unwrap()
}

/// A refund of order 17 to Ada.
pub(crate) fn refund(amount: &str) -> Request {
    Request::new().agent("bot").counterparty("ada").amount(amount).args(json(r#"{"order": 17}"#))
}
