//! The store contract, in SQL.

use crate::SqliteStore;
use crate::fault::{fault, scratch_fault};
use outlay_ledger::Error;
use outlay_ledger::store::{Access, Change, Row, Scrub, Store, Table, take_within};
use rusqlite::{
    CachedStatement, Connection, MAIN_DB, OptionalExtension, Params, TransactionState, params,
};

/// One statement for each table, so that no SQL is put together at run time.
macro_rules! sql {
    ($table:expr, $before:literal, $after:literal) => {
        match $table {
            Table::State => concat!($before, " state ", $after),
            Table::Side => concat!($before, " side ", $after),
        }
    };
}

impl Store for SqliteStore {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        // A connection that was made while the file was read-only would stay so for ever.
        let read_only = |connection: &Connection| connection.is_readonly(MAIN_DB).unwrap_or(true);
        if access == Access::Write && self.connection().is_ok_and(read_only) {
            self.disconnect();
        }
        self.connect()?;
        // Read first, so that the transaction sees every commit that the note counts.
        self.known_length = self.place.as_ref().map_or(0, |place| place.note.read());
        self.run(if access == Access::Write { "BEGIN IMMEDIATE" } else { "BEGIN" }, [])
    }

    fn commit(&mut self) -> Result<(), Error> {
        let state = self.connection()?.transaction_state(Some(MAIN_DB));
        self.run("COMMIT", [])?;
        if state.is_ok_and(|state| state != TransactionState::Write) {
            return Ok(());
        }
        // A commit to a log that has just been removed must not be answered as durable.
        self.check_files()?;
        if let (Some(place), Some(length)) = (&self.place, self.new_length.take()) {
            place.note.write(length);
        }
        Ok(())
    }

    fn rollback(&mut self) {
        let _ = self.run("ROLLBACK", []);
        self.new_length = None;
        // A new connection would take whatever files are there for the ledger's.
        if self.check_files().is_ok() {
            self.disconnect();
        }
    }

    fn known_length(&self) -> u64 {
        self.known_length
    }

    fn accept_length(&mut self, entries: u64) {
        self.new_length = Some(entries);
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        self.new_length = Some(first_seq.saturating_add(entries.len() as u64));
        let mut insert = self.statement("INSERT INTO journal VALUES (?, ?)")?;
        let mut numbered = (signed(first_seq)..).zip(entries);
        numbered
            .try_for_each(|(seq, entry)| insert.execute(params![seq, entry]).map(drop))
            .map_err(self.fault())
    }

    fn replace(&mut self, entries: &[(u64, String)]) -> Result<(), Error> {
        let sql = "UPDATE journal SET entry = ? WHERE seq = ?";
        entries.iter().try_for_each(|(seq, entry)| self.run(sql, params![entry, signed(*seq)]))
    }

    fn remove(&mut self, seqs: &[u64]) -> Result<(), Error> {
        seqs.iter()
            .try_for_each(|&seq| self.run("DELETE FROM journal WHERE seq = ?", [signed(seq)]))
    }

    fn scrub(&mut self, depth: Scrub) -> Result<(), Error> {
        self.scrub_files(depth)
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        self.entries_within(from_seq, limit, usize::MAX)
    }

    fn entries_within(
        &mut self,
        from_seq: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let sql = "SELECT seq, entry FROM journal WHERE seq >= ? ORDER BY seq";
        self.rows(sql, [signed(from_seq)], limit, bytes, numbered_entry)
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        Ok(self
            .rows(
                "SELECT seq, entry FROM journal ORDER BY seq DESC",
                [],
                1,
                usize::MAX,
                numbered_entry,
            )?
            .pop())
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let mut select = self.statement(sql!(table, "SELECT value FROM", "WHERE key = ?"))?;
        select.query_row([key], |row| bytes(row, 0)).optional().map_err(self.fault())
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        let mut put = self.statement(sql!(table, "REPLACE INTO", "VALUES (?, ?)"))?;
        changes.iter().try_for_each(|(key, value)| match value {
            Some(value) => put.execute([key, value]).map(drop).map_err(self.fault()),
            None => self.run(sql!(table, "DELETE FROM", "WHERE key = ?"), [key]),
        })
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        self.scan_within(table, from, to, limit, usize::MAX)
    }

    fn scan_within(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
        most_bytes: usize,
    ) -> Result<Vec<Row>, Error> {
        let sql = sql!(table, "SELECT key, value FROM", "WHERE key >= ? AND key < ? ORDER BY key");
        self.rows(sql, [from, to], limit, most_bytes, |row| Ok((bytes(row, 0)?, bytes(row, 1)?)))
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.run(sql!(table, "DELETE FROM", "WHERE key >= ? AND key < ?"), [from, to])
    }
}

impl SqliteStore {
    fn statement(&self, sql: &str) -> Result<CachedStatement<'_>, Error> {
        self.connection()?.prepare_cached(sql).map_err(self.fault())
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<(), Error> {
        self.statement(sql)?.execute(params).map(drop).map_err(self.fault())
    }

    /// Stops stepping at either limit: a bound `LIMIT` would make SQLite plan the query again each time.
    fn rows<K>(
        &self,
        sql: &str,
        params: impl Params,
        limit: usize,
        bytes: usize,
        read: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<(K, Vec<u8>)>,
    ) -> Result<Vec<(K, Vec<u8>)>, Error> {
        self.statement(sql)?
            .query_map(params, read)
            .and_then(|rows| take_within(rows.take(limit), bytes))
            .map_err(self.fault())
    }

    fn fault(&self) -> fn(rusqlite::Error) -> Error {
        if self.place.is_some() { fault } else { scratch_fault }
    }
}

fn numbered_entry(row: &rusqlite::Row<'_>) -> rusqlite::Result<(u64, Vec<u8>)> {
    Ok((row.get::<_, i64>(0)?.unsigned_abs(), bytes(row, 1)?))
}

/// Text or a blob, as it is. Any other type is damage, which the ledger reports when it reads it.
fn bytes(row: &rusqlite::Row<'_>, column: usize) -> rusqlite::Result<Vec<u8>> {
    Ok(row.get_ref(column)?.as_bytes().unwrap_or_default().to_vec())
}

fn signed(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}
