//! SQLite's errors, in the ledger's terms.

use outlay_ledger::Error;
use rusqlite::ErrorCode;

/// What a ledger that has been moved says to a writer.
pub(crate) const MOVED: &str = "moved";

pub(crate) fn fault(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::ConstraintViolation) if error.to_string() == MOVED => Error::unavailable(
            "this ledger has moved to another store: set `store` in outlay.yaml, or OUTLAY_STORE",
        ),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::unavailable(
            "another process has kept the ledger to itself for a minute; is a rebuild running, or a process stopped?",
        ),
        Some(ErrorCode::DiskFull) => Error::unavailable("the ledger's disk is full"),
        Some(ErrorCode::ReadOnly) => Error::unavailable("the ledger's file or folder is read-only"),
        // With no code, a value has the wrong type; with the generic one, a table is missing.
        None
        | Some(
            ErrorCode::DatabaseCorrupt
            | ErrorCode::NotADatabase
            | ErrorCode::ConstraintViolation
            | ErrorCode::Unknown,
        ) => Error::damaged(error),
        Some(_) => Error::unavailable(format!("the ledger's file cannot be used: {error}")),
    }
}
