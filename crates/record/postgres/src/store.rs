//! The store contract, in SQL. Each call is one round trip, however many rows it carries.

use crate::{PostgresStore, link::Link, schema};
use outlay_ledger::Error;
use outlay_ledger::store::{Access, Change, Row, Store, Table};
use std::collections::HashMap;
use tokio_postgres::types::{FromSql, Type};

/// One statement for each table, so that no SQL is put together at run time. Each comma stands for the table.
macro_rules! sql {
    ($table:expr, $first:literal $(, $more:literal)+) => {
        match $table {
            Table::State => concat!($first $(, " outlay_state ", $more)+),
            Table::Side => concat!($first $(, " outlay_side ", $more)+),
        }
    };
}

/// Begins a transaction with its own settings. Only the first schema counts, an answer is durable
/// whatever the server's default, and a stopped client does not keep the lock.
macro_rules! begin {
    ($mode:literal, $idle:literal, $then:literal) => {
        concat!(
            "BEGIN ISOLATION LEVEL ", $mode, "; SELECT ",
            "set_config('search_path', quote_ident(current_schema()), true), ",
            "set_config('lock_timeout', '60s', true), ",
            "set_config('idle_in_transaction_session_timeout', '", $idle, "', true), ",
            "set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true), ",
            "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END",
            $then
        )
    };
}

impl Store for PostgresStore {
    fn begin(&mut self, access: Access) -> Result<(), Error> {
        let begin = match access {
            // An audit may spend long between two of its reads, and holds nobody up.
            Access::Read => begin!("REPEATABLE READ READ ONLY", "0", ""),
            Access::Write => {
                begin!("READ COMMITTED", "60s", "; LOCK TABLE outlay_format IN EXCLUSIVE MODE")
            }
        };
        self.open = Some(access);
        // A connection that died while idle, as at a restart, is no reason to refuse anything.
        if self.link.as_ref().is_some_and(|link| link.script(begin).is_ok()) {
            return Ok(());
        }
        self.link = None;
        let link = Link::connect(&self.address)?;
        schema::check(&link)?;
        self.link.insert(link).script(begin)
    }

    fn commit(&mut self) -> Result<(), Error> {
        match self.open.take() {
            Some(Access::Write) => self.link()?.commit(),
            _ => self.link()?.script("COMMIT"),
        }
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn rollback(&mut self) {
        self.open = None;
        self.link = self.link.take().filter(Link::rolls_back);
    }

    fn append(&mut self, first_seq: u64, entries: &[String]) -> Result<(), Error> {
        let sql = "INSERT INTO outlay_journal SELECT $1::bigint + place - 1, entry FROM unnest($2::text[]) WITH ORDINALITY AS new (entry, place)";
        self.link()?
            .query(sql, &[(&signed(first_seq), Type::INT8), (&entries, Type::TEXT_ARRAY)])
            .map(drop)
    }

    fn replace(&mut self, entries: &[(u64, String)]) -> Result<(), Error> {
        let sql = "UPDATE outlay_journal AS old SET entry = new.entry FROM unnest($1::bigint[], $2::text[]) AS new (seq, entry) WHERE old.seq = new.seq AND old.seq = ANY ($1)";
        let (seqs, texts): (Vec<_>, Vec<_>) =
            entries.iter().map(|(seq, text)| (signed(*seq), text)).unzip();
        self.link()?.query(sql, &[(&seqs, Type::INT8_ARRAY), (&texts, Type::TEXT_ARRAY)]).map(drop)
    }

    fn remove(&mut self, seqs: &[u64]) -> Result<(), Error> {
        let seqs = Vec::from_iter(seqs.iter().map(|&seq| signed(seq)));
        let sql = "DELETE FROM outlay_journal WHERE seq = ANY ($1)";
        self.link()?.query(sql, &[(&seqs, Type::INT8_ARRAY)]).map(drop)
    }

    fn entries(&mut self, from_seq: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let sql = "SELECT seq, entry FROM outlay_journal WHERE seq >= $1 ORDER BY seq LIMIT $2";
        self.link()?
            .query(sql, &[(&signed(from_seq), Type::INT8), (&signed(limit), Type::INT8)])?
            .iter()
            .map(numbered_entry)
            .collect()
    }

    fn entries_within(
        &mut self,
        from_seq: u64,
        limit: usize,
        bytes: usize,
    ) -> Result<Vec<(u64, Vec<u8>)>, Error> {
        let sql = "SELECT seq, entry FROM (
                SELECT seq, entry, sum(octet_length(entry)) OVER (ORDER BY seq) - octet_length(entry) AS before
                FROM (SELECT seq, entry FROM outlay_journal WHERE seq >= $1 ORDER BY seq LIMIT $2) AS page
            ) AS counted WHERE before < $3 ORDER BY seq";
        let (from_seq, limit, bytes) = (signed(from_seq), signed(limit), signed(bytes.max(1)));
        let rows = self
            .link()?
            .query(sql, &[(&from_seq, Type::INT8), (&limit, Type::INT8), (&bytes, Type::INT8)])?;
        rows.iter().map(numbered_entry).collect()
    }

    fn last_entry(&mut self) -> Result<Option<(u64, Vec<u8>)>, Error> {
        let sql = "SELECT seq, entry FROM outlay_journal ORDER BY seq DESC LIMIT 1";
        self.link()?.query(sql, &[])?.first().map(numbered_entry).transpose()
    }

    fn get(&mut self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let rows = self
            .link()?
            .query(sql!(table, "SELECT value FROM", "WHERE key = $1"), &[(&key, Type::BYTEA)])?;
        rows.first().map(|row| column(row, 0)).transpose()
    }

    fn get_many(&mut self, table: Table, keys: &[Vec<u8>]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let rows = self.link()?.query(
            sql!(table, "SELECT key, value FROM", "WHERE key = ANY ($1)"),
            &[(&keys, Type::BYTEA_ARRAY)],
        )?;
        let found: HashMap<_, _> = rows.iter().map(keyed_value).collect::<Result<_, _>>()?;
        Ok(keys.iter().map(|key| found.get(key).cloned()).collect())
    }

    fn write(&mut self, table: Table, changes: &[Change]) -> Result<(), Error> {
        let sql = sql!(
            table,
            "WITH gone AS (DELETE FROM",
            "WHERE key = ANY ($1)) INSERT INTO",
            "SELECT * FROM unnest($2::bytea[], $3::bytea[]) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        );
        let gone: Vec<_> =
            changes.iter().filter(|(_, value)| value.is_none()).map(|(key, _)| key).collect();
        let (keys, values): (Vec<_>, Vec<_>) =
            changes.iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).unzip();
        self.link()?
            .query(
                sql,
                &[
                    (&gone, Type::BYTEA_ARRAY),
                    (&keys, Type::BYTEA_ARRAY),
                    (&values, Type::BYTEA_ARRAY),
                ],
            )
            .map(drop)
    }

    fn scan(
        &mut self,
        table: Table,
        from: &[u8],
        to: &[u8],
        limit: usize,
    ) -> Result<Vec<Row>, Error> {
        let sql = sql!(
            table,
            "SELECT key, value FROM",
            "WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3"
        );
        self.link()?
            .query(sql, &[(&from, Type::BYTEA), (&to, Type::BYTEA), (&signed(limit), Type::INT8)])?
            .iter()
            .map(keyed_value)
            .collect()
    }

    fn clear(&mut self, table: Table, from: &[u8], to: &[u8]) -> Result<(), Error> {
        self.link()?
            .query(
                sql!(table, "DELETE FROM", "WHERE key >= $1 AND key < $2"),
                &[(&from, Type::BYTEA), (&to, Type::BYTEA)],
            )
            .map(drop)
    }
}

impl PostgresStore {
    fn link(&self) -> Result<&Link, Error> {
        self.link.as_ref().ok_or_else(|| Error::unavailable("no transaction is open"))
    }
}

fn numbered_entry(row: &tokio_postgres::Row) -> Result<(u64, Vec<u8>), Error> {
    Ok((column::<i64>(row, 0)?.unsigned_abs(), column::<String>(row, 1)?.into_bytes()))
}

fn keyed_value(row: &tokio_postgres::Row) -> Result<Row, Error> {
    Ok((column(row, 0)?, column(row, 1)?))
}

pub(crate) fn column<'a, T: FromSql<'a>>(
    row: &'a tokio_postgres::Row,
    index: usize,
) -> Result<T, Error> {
    row.try_get(index).map_err(Error::damaged)
}

fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
