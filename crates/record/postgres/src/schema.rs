//! The tables, their version, and the way from each version to the next.

use crate::link::Link;
use crate::store::column;
use outlay_ledger::Error;

/// Step `n` takes a ledger from version `n` to `n + 1`. A released step is never edited.
///
/// Rows are kept whole and uncompressed, and the state's pages half empty, so that its hot rows are
/// updated in place.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE outlay_format (version integer NOT NULL);
    INSERT INTO outlay_format VALUES (0);
    CREATE TABLE outlay_journal (seq bigint PRIMARY KEY, entry text NOT NULL) WITH (toast_tuple_target = 8160);
    CREATE TABLE outlay_state (key bytea PRIMARY KEY, value bytea NOT NULL) WITH (toast_tuple_target = 8160, fillfactor = 60);
    CREATE TABLE outlay_side (key bytea PRIMARY KEY, value bytea NOT NULL);
"];

/// Makes the tables, unless they are there.
pub(crate) fn create(link: &Link) -> Result<bool, Error> {
    let encoding: String = first(link, "SELECT current_setting('server_encoding')")?;
    if !["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
        return Err(Error::invalid(format!(
            "the database's encoding is {encoding}, and a ledger needs UTF8"
        )));
    }
    Ok(migrate(link)? == 0)
}

/// Refuses a database with no ledger or a newer one, and upgrades an older one.
pub(crate) fn check(link: &Link) -> Result<(), Error> {
    match version(link)? {
        0 => Err(Error::invalid(
            "the database holds no ledger in the first schema of its search_path: `outlay init` makes one, and `outlay migrate` moves one there",
        )),
        version if version == MIGRATIONS.len() => Ok(()),
        _ => migrate(link).map(drop),
    }
}

/// Gives the version that it found. The advisory lock's number is "outlay" in ASCII.
fn migrate(link: &Link) -> Result<usize, Error> {
    link.script(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(122550255116665)",
    )?;
    let (found, known) = (version(link)?, MIGRATIONS.len());
    let steps = MIGRATIONS.get(found..).ok_or_else(|| {
        Error::invalid(format!("the ledger's tables are in format {found}, and this outlay reads up to format {known}: upgrade outlay"))
    })?;
    for step in steps {
        link.script(step)?;
        link.script("UPDATE outlay_format SET version = version + 1")?;
    }
    link.commit().map(|()| found)
}

fn version(link: &Link) -> Result<usize, Error> {
    // PostgreSQL passes over a schema that does not exist, and the next may hold another's ledger.
    let named: String =
        first(link, "SELECT trim(split_part(current_setting('search_path'), ',', 1))")?;
    let is_there = "SELECT coalesce(to_regnamespace(trim(split_part(current_setting('search_path'), ',', 1)))::text = quote_ident(current_schema()), false)";
    if named.trim_matches('"') != "$user"
        && (named.trim_matches('"').is_empty() || !first::<bool>(link, is_there)?)
    {
        return Err(Error::invalid(format!(
            "the first schema of search_path, {named}, does not exist or may not be used"
        )));
    }
    // Asked of the catalogue itself, whose cache may not yet know of a table that was just made.
    if !first::<bool>(
        link,
        "SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'outlay_format' AND schemaname = current_schema())",
    )? {
        return Ok(0);
    }
    let version: i32 = first(link, "SELECT version FROM outlay_format")?;
    usize::try_from(version)
        .ok()
        .filter(|&version| version > 0)
        .ok_or_else(|| Error::damaged("its format is not a version"))
}

fn first<T: tokio_postgres::types::FromSqlOwned>(
    link: &Link,
    sql: &'static str,
) -> Result<T, Error> {
    column(
        link.query(sql, &[])?
            .first()
            .ok_or_else(|| Error::damaged("its format is not recorded"))?,
        0,
    )
}
