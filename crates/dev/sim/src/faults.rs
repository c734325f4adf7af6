//! One store behind several connections, which fails when told to.

use outlay::ledger::MemoryStore;
use outlay::ledger::store::{Access, Change, Row, Store, Table, transact};
use outlay::{Code, Error};
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The call after so many more fails.
    After(u64),
    /// The commit is refused.
    Commit,
    /// The commit's answer is lost; it has landed, or it has not.
    Answer { landed: bool },
}

pub(crate) struct Disk {
    pub(crate) store: Box<dyn Store>,
    writing: bool,
    pub(crate) armed: Option<Fault>,
    /// The fault that struck a writing transaction.
    pub(crate) struck: Option<Fault>,
}

#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<Disk>>);

impl Shared {
    pub(crate) fn new(store: Box<dyn Store>) -> Self {
        Self(Arc::new(Mutex::new(Disk { store, writing: false, armed: None, struck: None })))
    }

    pub(crate) fn disk(&self) -> MutexGuard<'_, Disk> {
        self.0.lock().unwrap()
    }

    fn call<T>(&self, call: impl FnOnce(&mut dyn Store) -> Result<T, Error>) -> Result<T, Error> {
        let mut disk = self.disk();
        match disk.armed {
            Some(Fault::After(0)) => return Err(disk.strike(Code::Unavailable)),
            Some(Fault::After(calls)) => disk.armed = Some(Fault::After(calls - 1)),
            _ => {}
        }
        call(&mut *disk.store)
    }
}

impl Disk {
    /// A copy of everything, as a backup has it, and how many entries that is.
    pub(crate) fn back_up(&mut self) -> (MemoryStore, usize) {
        let copy_all = |store: &mut dyn Store| {
            let mut copy = MemoryStore::default();
            copy.begin(Access::Write)?;
            let entries = store.entries(0, usize::MAX)?.into_iter();
            let entries: Vec<_> =
                entries.map(|(_, line)| String::from_utf8(line).unwrap()).collect();
            copy.append(0, &entries)?;
            let rows = store.scan(Table::State, &[], &[u8::MAX], usize::MAX)?.into_iter();
            copy.write(Table::State, &Vec::from_iter(rows.map(|(key, row)| (key, Some(row)))))?;
            copy.commit().map(|()| (copy, entries.len()))
        };
        transact(&mut *self.store, Access::Read, copy_all).unwrap()
    }

    fn strike(&mut self, code: Code) -> Error {
        self.struck = self.armed.take().filter(|_| self.writing);
        Error::new(code, "injected")
    }
}

impl Store for Shared {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        self.disk().writing = access == Access::Write;
        self.call(|store| store.begin(access))
    }

    fn commit(&mut self) -> Result<(), Error> {
        let mut disk = self.disk();
        match disk.armed.filter(|_| disk.writing) {
            Some(Fault::Commit) => Err(disk.strike(Code::Unavailable)),
            Some(Fault::Answer { landed }) => {
                landed.then(|| disk.store.commit()).transpose()?;
                Err(disk.strike(Code::Uncertain))
            }
            _ => disk.store.commit(),
        }
    }

    fn rollback(&mut self) {
        self.disk().store.rollback();
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        self.call(|store| store.append(first_seq, entries))
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.call(|store| store.entries(from_seq, limit))
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        self.call(|store| store.last_entry())
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        self.call(|store| store.get(table, key))
    }

    fn get_many(&mut self, table: Table, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        self.call(|store| store.get_many(table, keys))
    }

    /// In two halves, so that a fault can tear it.
    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        let (first, second) = changes.split_at(changes.len() / 2);
        self.call(|store| store.write(table, first))?;
        self.call(|store| store.write(table, second))
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        self.call(|store| store.scan(table, from, to, limit))
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.call(|store| store.clear(table, from, to))
    }
}
