//! What a ledger needs of a database: a journal and two ordered key-value tables.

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

/// How far a store goes to clear deleted text out of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scrub {
    /// It empties its log, which takes a moment.
    Log,
    /// It also writes its file again, with no free space. Writers wait meanwhile.
    Whole,
}

/// A database that holds one ledger. Every call but `begin` and `scrub` is made inside a transaction.
///
/// A store reports [`crate::Code::Unavailable`] when nothing was committed,
/// [`crate::Code::Uncertain`] when a commit may have been, and [`crate::Code::Damaged`] for corruption.
/// After any error it gets a `rollback`, and the next `begin` must work once the fault is gone.
pub trait Store: Send {
    /// Starts a transaction.
    fn begin(&mut self, access: Access) -> Result<(), Error>;

    /// Returns only once everything written is durable.
    fn commit(&mut self) -> Result<(), Error>;

    /// Whether what is committed outlives the process.
    fn is_durable(&self) -> bool {
        true
    }

    /// Whether each question crosses a network, so that it pays to read rows ahead.
    fn is_remote(&self) -> bool {
        false
    }

    /// Undoes the transaction. Does nothing outside one.
    fn rollback(&mut self);

    /// How many entries had been committed before this transaction began, as far as the store
    /// knows from anything but the journal. A shorter journal has lost entries.
    fn known_length(&self) -> u64 {
        0
    }

    /// Makes `entries` the [`Store::known_length`] once this transaction is committed: an operator
    /// has accepted that the rest are lost.
    fn accept_length(&mut self, _entries: u64) {}

    /// Adds entries, numbered from `first_seq` on. It never replaces one. This and `write` may
    /// leave their errors to a later call of the same transaction.
    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error>;

    /// Puts these texts, which are in order, in the place of the entries with their numbers. It adds
    /// none. Only an erasure calls it.
    fn replace(&mut self, _entries: &[(u64, String)]) -> Result<(), Error> {
        Err(Error::invalid("this store cannot erase"))
    }

    /// Deletes the entries with these numbers, which are in an archive.
    fn remove(&mut self, _seqs: &[u64]) -> Result<(), Error> {
        Err(Error::invalid("this store cannot be archived"))
    }

    /// Clears what has been replaced or deleted out of the store's files, where it can.
    fn scrub(&mut self, _depth: Scrub) -> Result<(), Error> {
        Ok(())
    }

    /// Fails if a file of the archive is away. The ledger's own wrapper of a store provides it.
    #[doc(hidden)]
    fn check_archive(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Up to `limit` entries with their numbers, from `from_seq` on, in order.
    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error>;

    /// The same, but it ends with the entry that brings them to `bytes` in all. So it may give
    /// fewer than `limit` although there are more, and gives none only at the end.
    fn entries_within(
        &mut self,
        from_seq: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        take_within(self.entries(from_seq, limit)?.into_iter().map(Ok), bytes)
    }

    /// The entry with the highest number.
    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error>;

    /// The value of one key.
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

    /// The same, but it ends with the row that brings their values to `bytes` in all.
    fn scan_within(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<Row>, Error> {
        take_within(self.scan(table, from, to, limit)?.into_iter().map(Ok), bytes)
    }

    /// Deletes the rows with `from <= key < to`.
    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error>;
}

/// Takes rows until their values come to `bytes`, and reads none beyond. It is the rule of
/// [`Store::entries_within`] and [`Store::scan_within`].
pub fn take_within<K, E>(
    rows: impl Iterator<Item = Result<(K, Vec<u8>), E>>,
    bytes: usize,
) -> Result<Vec<(K, Vec<u8>)>, E> {
    let (mut taken, mut total) = (Vec::new(), 0);
    for row in rows {
        let row = row?;
        total += row.1.len();
        taken.push(row);
        if total >= bytes {
            break;
        }
    }
    Ok(taken)
}

/// Runs `work` in a transaction, and commits only if it succeeds.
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
    let archived = crate::archive::end_of(&crate::archive::catalog::all(from)?);
    let mut next = 0;
    // Of the archived entries, the store has only a few.
    while let Some((seq, bytes)) =
        from.entries(next, 1)?.pop().filter(|(seq, _)| *seq < archived.entries)
    {
        to.append(seq, &[crate::state::text_of(seq, bytes)?])?;
        next = seq + 1;
    }
    let mut chain = outlay_audit::ChainCheck::after(&archived);
    loop {
        let first_seq = chain.entries();
        let lines = from
            .entries_within(first_seq, CHUNK, CHUNK_BYTES)?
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
        each_chunk(from, table, |changes| to.write(table, changes))?;
    }
    // The copy must open: its totals end where its journal does.
    crate::state::Books::open(to, &mut Default::default())?;
    Ok(chain.entries())
}

/// Hands `take` a whole table, a chunk at a time, as the changes that would write it.
pub(crate) fn each_chunk(
    store: &mut dyn Store,
    table: Table,
    mut take: impl FnMut(&[Change]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut start = Vec::new();
    loop {
        let rows = store.scan_within(table, &start, &end_of(&[]), CHUNK, CHUNK_BYTES)?;
        let Some((last, _)) = rows.last() else { return Ok(()) };
        start = after(last);
        take(&Vec::from_iter(rows.into_iter().map(|(key, value)| (key, Some(value)))))?;
    }
}

/// How many entries or rows are read at a time on a long pass.
pub(crate) const CHUNK: usize = 256;
/// Fewer are read once they come to this many bytes.
pub(crate) const CHUNK_BYTES: usize = 1 << 20;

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
