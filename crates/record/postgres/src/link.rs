//! One connection, driven from the calling thread, on which nothing waits for ever.

use crate::address::Address;
use outlay_ledger::{Code, Error};
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Longer than the lock's own time-out, so that it ends only a server that has stopped answering.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(75);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);

/// Nothing is kept in the session, neither a setting nor a prepared statement, since a pooler may
/// give each transaction another one.
pub(crate) struct Link {
    client: Client,
    runtime: Driver,
}

impl Link {
    pub(crate) fn connect(address: &Address) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::unavailable)?;
        let runtime = Driver(Some(runtime));
        let connecting = async {
            let (client, connection) =
                address.config.connect(MakeRustlsConnect::new(address.tls.clone())).await?;
            tokio::spawn(connection);
            Ok(client)
        };
        let client = runtime.wait(HANDSHAKE_TIMEOUT, connecting).map_err(Fault::into_error)?;
        Ok(Self { client, runtime })
    }

    /// Runs statements that take no parameters.
    pub(crate) fn script(&self, sql: &str) -> Result<(), Error> {
        self.runtime.wait(ANSWER_TIMEOUT, self.client.batch_execute(sql)).map_err(Fault::into_error)
    }

    /// Whether it has rolled back promptly. If not, dropping it does.
    pub(crate) fn rolls_back(&self) -> bool {
        self.runtime.wait(Duration::from_secs(1), self.client.batch_execute("ROLLBACK")).is_ok()
    }

    /// Only the server's own refusal shows that nothing was committed.
    pub(crate) fn commit(&self) -> Result<(), Error> {
        self.runtime.wait(ANSWER_TIMEOUT, self.client.batch_execute("COMMIT")).map_err(|fault| match fault {
            Fault::Driver(error) if error.as_db_error().is_some_and(|e| e.parsed_severity() == Some(Severity::Error)) => {
                Fault::Driver(error).into_error()
            }
            _ => Error::new(
                Code::Uncertain,
                "the database's answer to the commit was lost: do not proceed, and repeat the command with the same id",
            ),
        })
    }

    pub(crate) fn query(
        &self,
        sql: &'static str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<Row>, Error> {
        self.runtime
            .wait(ANSWER_TIMEOUT, self.client.query_typed(sql, parameters))
            .map_err(Fault::into_error)
    }
}

/// A runtime that may be dropped anywhere, inside another one too.
struct Driver(Option<Runtime>);

impl Driver {
    fn wait<T>(
        &self,
        patience: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T, Fault> {
        let runtime = self.0.as_ref().ok_or(Fault::Silent)?;
        runtime
            .block_on(async { tokio::time::timeout(patience, work).await })
            .map_err(|_| Fault::Silent)?
            .map_err(Fault::Driver)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

enum Fault {
    Silent,
    Driver(tokio_postgres::Error),
}

impl Fault {
    fn into_error(self) -> Error {
        let Self::Driver(error) = self else {
            return Error::unavailable("the database does not answer");
        };
        match error.code() {
            Some(
                &SqlState::DATA_CORRUPTED
                | &SqlState::INDEX_CORRUPTED
                | &SqlState::UNIQUE_VIOLATION
                | &SqlState::UNDEFINED_TABLE,
            ) => Error::damaged(describe(&error)),
            _ => Error::unavailable(format!("the database cannot be used: {}", describe(&error))),
        }
    }
}

/// The driver keeps the cause out of its own message.
pub(crate) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
