//! Reads `history.db`, the only place where tesoro keeps an action's channel.

use crate::{Kind, Report, Result, at};
use outlay::types::Timestamp;
use outlay::{Amount, Channel};
use rusqlite::{Connection, OpenFlags, types::FromSql};
use std::path::Path;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) rows: Vec<Row>,
    pub(crate) sanctioned: Vec<String>,
}

pub(crate) struct Row {
    pub(crate) id: String,
    pub(crate) at: Timestamp,
    pub(crate) agent: String,
    pub(crate) vendor: String,
    pub(crate) resource: String,
    pub(crate) channel: Channel,
    pub(crate) intent: Option<String>,
    pub(crate) asked: Amount,
    pub(crate) approved: bool,
    pub(crate) paid: Option<Amount>,
    pub(crate) failed: bool,
    pub(crate) disputed: bool,
}

type Read<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub(crate) fn read(file: &Path, report: &mut Report) -> Result<History> {
    if !file.try_exists().map_err(at(file.display()))? {
        let detail = format!("there is no {}, so only the journal's spend counts", file.display());
        report.note(Kind::Disagreement, detail);
        return Ok(History::default());
    }
    query(file).map_err(at(file.display()))
}

fn query(file: &Path) -> Read<History> {
    let database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut transactions = database.prepare("SELECT * FROM transactions ORDER BY at, id")?;
    let rows = transactions.query_and_then([], |row| -> Read<Row> {
        let id: String = row.get("id")?;
        read_row(id.clone(), row).map_err(|error| format!("the row {id:?}: {error}").into())
    })?;
    let rows = rows.collect::<Read<_>>()?;
    let mut vendors = database.prepare("SELECT id FROM vendors WHERE sanctioned")?;
    let sanctioned = vendors.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    Ok(History { rows, sanctioned })
}

fn read_row(id: String, row: &rusqlite::Row<'_>) -> Read<Row> {
    let money = |atomic: i64| Amount::from_atomic_number(&atomic.into());
    let asked = money(row.get("amount_atomic")?)?;
    let reported = later_column(row, "settled_amount_atomic")?.map(money).transpose()?;
    let (settled, success): (bool, bool) = (row.get("settled")?, row.get("success")?);
    let channel = later_column::<String>(row, "channel")?;
    Ok(Row {
        id,
        at: row.get::<_, String>("at")?.parse()?,
        agent: row.get("agent_id")?,
        vendor: row.get("vendor_id")?,
        resource: row.get("resource")?,
        channel: channel.map_or(Ok(Channel::External), |channel| channel.parse())?,
        intent: later_column(row, "intent_id")?,
        asked,
        approved: row.get::<_, String>("verdict")? == "APPROVE",
        paid: (settled && success).then(|| reported.unwrap_or(asked)),
        failed: settled && !success,
        disputed: row.get("disputed")?,
    })
}

/// A column that an older tesoro did not have.
fn later_column<T: FromSql>(row: &rusqlite::Row<'_>, name: &str) -> rusqlite::Result<Option<T>> {
    match row.get(name) {
        Err(rusqlite::Error::InvalidColumnName(_)) => Ok(None),
        value => value,
    }
}
