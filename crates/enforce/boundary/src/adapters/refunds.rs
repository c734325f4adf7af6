//! The worked example of a destination: refunds, as rows of a SQLite file. No money moves.

use super::{only_args, touching};
use crate::{Adapter, Dispatch, Inquiry, Limit, Limits, Operation};
use outlay_core_types::{Action, Amount, Digest, Json, Request, Resource, Risk, agent::Failure};
use outlay_ledger::effects::Observation;
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Transaction, TransactionBehavior, params,
};
use std::{
    path::Path,
    time::{Duration, Instant},
};

const FORMAT: i64 = 1;
const APPLICATION_ID: i64 = 0x6f6c_7266;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const SCHEMA: &str = "
    CREATE TABLE refunds (
        effect TEXT PRIMARY KEY, institution TEXT NOT NULL, domain TEXT NOT NULL,
        customer TEXT NOT NULL, order_id TEXT NOT NULL, amount TEXT NOT NULL, asset TEXT
    ) STRICT;
    CREATE TABLE cancelled (effect TEXT PRIMARY KEY) STRICT;";

/// The tool `refund`: pays `amount` back to `counterparty` for `args.order`.
///
/// Its intent key is the customer and the order, so an order is refunded once.
#[derive(Clone, Debug)]
pub struct Refunds {
    path: String,
}

impl Refunds {
    /// The name of this adapter in an operation's record.
    pub const KIND: &'static str = "sqlite-refunds";

    /// Opens the file, and makes it if it is not there.
    pub fn create(path: &Path) -> Result<Self, Failure> {
        let mut connection = Connection::open(path)?;
        connection.busy_timeout(DEFAULT_TIMEOUT)?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let tables = "SELECT count(*) FROM sqlite_schema";
        if transaction.query_row(tables, [], |row| row.get::<_, i64>(0))? == 0 {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", FORMAT)?;
        }
        check_format(&transaction)?;
        transaction.commit()?;
        let path = path.canonicalize()?.into_os_string().into_string();
        Ok(Self { path: path.map_err(|path| format!("the path {path:?} is not UTF-8"))? })
    }

    /// The adapter that an operation was bound to. A file that has gone is never made again.
    pub fn of(operation: &Operation) -> Option<Self> {
        let path = operation.destination().get("path")?.as_str()?;
        (operation.adapter() == Self::KIND).then(|| Self { path: path.into() })
    }

    fn connect(&self, timeout: Duration) -> Result<Connection, Failure> {
        let connection =
            Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(timeout)?;
        connection.pragma_update(None, "synchronous", "EXTRA")?;
        Ok(connection)
    }

    /// An error comes before the commit, so nothing was written.
    fn pay(&self, dispatch: &Dispatch<'_>) -> Result<Observation, Failure> {
        let began = Instant::now();
        let timeout = dispatch.limits().timeout.map_or(DEFAULT_TIMEOUT, |t| t.min(DEFAULT_TIMEOUT));
        let mut connection = self.connect(timeout)?;
        let transaction = exclusive(&mut connection)?;
        let (operation, effect) = (dispatch.operation(), dispatch.effect().to_string());
        if let Some(paid) = paid(&transaction, dispatch.effect())? {
            return Ok(paid);
        }
        let cancelled = "SELECT 1 FROM cancelled WHERE effect = ?1";
        if transaction.prepare(cancelled)?.exists([&effect])? {
            return Err("the refund was reconciled as absent before it arrived".into());
        }
        let (customer, order, amount) = refund(operation.action())?;
        let (institution, domain) = (operation.institution(), operation.domain());
        let asset = operation.action().asset.as_deref();
        transaction.execute(
            "INSERT INTO refunds VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            params![effect, institution, domain, customer, order, amount.to_string(), asset],
        )?;
        let row = transaction.last_insert_rowid();
        if began.elapsed() > timeout {
            return Err("the time-out passed before the refund was written".into());
        }
        Ok(match transaction.commit() {
            Ok(()) => applied(row, amount),
            Err(error) => Observation::unknown(format!("the commit failed: {error}")),
        })
    }

    /// Cancelling under the same lock as the look-up makes `absent` true for ever.
    fn find_or_cancel(&self, effect: Digest) -> Result<Observation, Failure> {
        let mut connection = self.connect(DEFAULT_TIMEOUT)?;
        let transaction = exclusive(&mut connection)?;
        if let Some(paid) = paid(&transaction, effect)? {
            return Ok(paid);
        }
        transaction.execute("INSERT OR IGNORE INTO cancelled VALUES (?1)", [effect.to_string()])?;
        transaction.commit()?;
        Ok(Observation::absent("the destination has no such refund, and will now refuse it"))
    }
}

impl Adapter for Refunds {
    fn kind(&self) -> &str {
        Self::KIND
    }

    fn tool(&self) -> &str {
        "refund"
    }

    fn destination(&self) -> Json {
        Json::object([("path", self.path.as_str().into())])
    }

    fn describe(&self, request: Request) -> Result<Request, Failure> {
        only_args(&request, &["order"])?;
        let action = Action::new(&request);
        // A bad amount goes on, to be refused on the record.
        if action.bad_amount.is_none() {
            refund(&action)?;
        }
        Ok(touching(request, Resource::new("path", &self.path), Risk::Irreversible))
    }

    fn intent_key(&self, operation: &Operation) -> Option<Json> {
        let (customer, order, _) = refund(operation.action()).ok()?;
        Some(Json::array([customer.into(), outlay_core_types::fold(&order)]))
    }

    fn accept(&self, operation: &Operation, limits: &Limits) -> Result<(), Failure> {
        limits.only(&[Limit::Size, Limit::Rows, Limit::Time])?;
        if limits.max_rows == Some(0) {
            return Err("a refund writes one row, and max_rows is 0".into());
        }
        let (customer, order, amount) = refund(operation.action())?;
        limits.admit_bytes(customer.len() + order.len() + amount.to_string().len())
    }

    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation {
        self.pay(&dispatch).unwrap_or_else(|e| Observation::absent(format!("{}: {e}", self.path)))
    }

    fn observe(&self, inquiry: &Inquiry<'_>) -> Observation {
        let found = self.find_or_cancel(inquiry.effect);
        found.unwrap_or_else(|error| Observation::unknown(format!("{}: {error}", self.path)))
    }
}

/// The customer, the order and the amount. Order `17` is order `"17"`.
fn refund(action: &Action) -> Result<(&str, String, Amount), Failure> {
    let customer = action.counterparty_key.as_deref().ok_or("a refund needs a counterparty")?;
    let order = match action.arg("order") {
        Some(Json::String(order)) if !order.trim().is_empty() => order.trim().into(),
        Some(Json::Number(order)) => order.to_string(),
        _ => return Err("a refund needs args.order, as text or a number".into()),
    };
    Ok((customer, order, action.amount.ok_or("a refund needs an amount")?))
}

fn exclusive(connection: &mut Connection) -> Result<Transaction<'_>, Failure> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Exclusive)?;
    check_format(&transaction)?;
    Ok(transaction)
}

fn check_format(connection: &Connection) -> Result<(), Failure> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, FORMAT) => Ok(()),
        (APPLICATION_ID, other) => {
            Err(format!("it is in format {other}, and this outlay reads format {FORMAT}").into())
        }
        _ => Err("it is not a database of refunds".into()),
    }
}

fn paid(connection: &Connection, effect: Digest) -> Result<Option<Observation>, Failure> {
    let query = "SELECT rowid, amount FROM refunds WHERE effect = ?1";
    let row = connection.query_row(query, [effect.to_string()], |row| {
        Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?))
    });
    row.optional()?.map(|(row, amount)| Ok(applied(row, amount.parse()?))).transpose()
}

fn applied(row: i64, amount: Amount) -> Observation {
    Observation::applied().amount(amount).receipt(Json::object([("refund", row.into())]))
}
