//! What a ledger needs of a database: an append-only journal and two ordered key-value tables.

use crate::Error;

/// A key with its value.
pub type Row = (Vec<u8>, Vec<u8>);

/// A key with its new value, or `None` to delete it.
pub type Change = (Vec<u8>, Option<Vec<u8>>);

/// What a transaction may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Sees one consistent state, and blocks nobody.
    Read,
    /// Excludes every other writer, in any process, from `begin` on, and sees all that they committed.
    Write,
}

/// The two key-value tables. Keys are ordered as bytes, and are under 1,024 bytes long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    /// Projections of the journal. They can be rebuilt from it.
    State,
    /// What is not evidence: tokens, outboxes, caches.
    Side,
}

/// A database that holds one ledger. Every call but `begin` is made inside a transaction.
///
/// A store reports [`crate::Code::Unavailable`] when nothing was committed,
/// [`crate::Code::Uncertain`] when a commit may have been, and [`crate::Code::Damaged`] for corruption.
/// After any error it gets a `rollback`, and the next `begin` must work once the fault is gone.
pub trait Store: Send {
    fn begin(&mut self, access: Access) -> Result<(), Error>;

    /// Returns only once everything written is durable.
    fn commit(&mut self) -> Result<(), Error>;

    /// Whether what is committed outlives the process.
    fn is_durable(&self) -> bool {
        true
    }

    /// Does nothing outside a transaction.
    fn rollback(&mut self);

    /// Adds entries, numbered from `first_seq` on. It never replaces one.
    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error>;

    /// Up to `limit` entries with their numbers, from `from_seq` on, in order.
    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error>;

    /// The entry with the highest number.
    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error>;

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error>;

    /// The values of several keys, for stores where one question is cheaper than many.
    fn get_many(&mut self, table: Table, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        keys.iter().map(|key| self.get(table, key)).collect()
    }

    /// Applies changes, in which no key comes twice.
    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error>;

    /// Up to `limit` rows with `from <= key < to`, in order.
    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error>;

    /// Deletes the rows with `from <= key < to`.
    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error>;
}

/// Runs `work` in a transaction, and commits only if it succeeds.
#[doc(hidden)]
pub fn transact<T>(
    store: &mut dyn Store,
    access: Access,
    work: impl FnOnce(&mut dyn Store) -> Result<T, Error>,
) -> Result<T, Error> {
    let result = store.begin(access).and_then(|()| work(store));
    let result = result.and_then(|value| store.commit().map(|()| value));
    result.inspect_err(|_| store.rollback())
}

/// Copies a whole ledger into an empty store, byte for byte. Both are in open transactions.
/// `progress` is told how many entries are done, and the total is given back.
#[doc(hidden)]
pub fn copy(
    from: &mut dyn Store,
    to: &mut dyn Store,
    progress: &mut dyn FnMut(u64),
) -> Result<u64, Error> {
    if to.last_entry()?.is_some() {
        return Err(Error::invalid(
            "the destination holds a ledger already, and nothing is overwritten",
        ));
    }
    let mut chain = outlay_audit::ChainCheck::default();
    loop {
        let first_seq = chain.entries();
        let lines = from
            .entries(first_seq, CHUNK)?
            .into_iter()
            .map(|(seq, bytes)| crate::state::text_of(seq, bytes));
        let lines = lines.collect::<Result<Vec<_>, _>>()?;
        if lines.is_empty() {
            break;
        }
        lines.iter().for_each(|line| drop(chain.push(line)));
        if let Some(problem) = chain.problems().first() {
            return Err(Error::damaged(format!(
                "entry {}: {}",
                problem.seq.unwrap_or_default(),
                problem.detail
            )));
        }
        to.append(first_seq, &lines)?;
        progress(chain.entries());
    }
    for table in [Table::State, Table::Side] {
        let mut start = Vec::new();
        while let rows @ [.., (last, _)] = from.scan(table, &start, &end_of(&[]), CHUNK)?.as_slice()
        {
            start = after(last);
            to.write(
                table,
                &rows
                    .iter()
                    .map(|(key, value)| (key.clone(), Some(value.clone())))
                    .collect::<Vec<_>>(),
            )?;
        }
    }
    // The copy must open: its totals end where its journal does.
    crate::state::Books::open(to, &mut Default::default())?;
    Ok(chain.entries())
}

/// How many entries or rows are read at a time on a long pass.
pub(crate) const CHUNK: usize = 256;

/// The first key that does not begin with `prefix`.
pub(crate) fn end_of(prefix: &[u8]) -> Vec<u8> {
    let mut end = prefix.to_vec();
    while let Some(last) = end.pop() {
        if let Some(next) = last.checked_add(1) {
            end.push(next);
            return end;
        }
    }
    vec![u8::MAX; 1024]
}

/// The first key after `key`.
pub(crate) fn after(key: &[u8]) -> Vec<u8> {
    [key, &[0]].concat()
}
