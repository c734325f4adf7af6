//! SQLite's errors, in the ledger's terms.

use outlay_ledger::Error;
use rusqlite::{ErrorCode, ffi};
use std::{io, path::Path};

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
        // The log's index lists pages that its file does not hold.
        Some(_)
            if error
                .sqlite_error()
                .is_some_and(|e| e.extended_code.get() == ffi::SQLITE_IOERR_SHORT_READ) =>
        {
            Error::damaged(
                "its write-ahead log was removed or cut short while it was in use; stop every process that has it open",
            )
        }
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

/// The same for a scratch store, whose file is not on the ledger's disk.
pub(crate) fn scratch_fault(error: rusqlite::Error) -> Error {
    if !is_of_the_disk(&error) {
        return fault(error);
    }
    let named = ["SQLITE_TMPDIR", "TMPDIR"].into_iter().find_map(std::env::var_os);
    let folder = named.map(|folder| format!(" {}", folder.display())).unwrap_or_default();
    Error::unavailable(format!(
        "the temporary folder{folder} is full or cannot be written ({error}): set TMPDIR to a folder with room"
    ))
}

/// The same for a backup, which writes only to `copy`.
pub(crate) fn fault_of_copy(error: rusqlite::Error, copy: &Path) -> Error {
    match is_of_the_disk(&error) {
        true => Error::unavailable(format!("cannot make the copy {}: {error}", copy.display())),
        false => fault(error),
    }
}

fn is_of_the_disk(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DiskFull | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure)
    )
}

pub(crate) fn cannot(path: &Path, error: &io::Error) -> Error {
    Error::unavailable(format!("{}: {error}", path.display()))
}
