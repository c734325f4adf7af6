//! Notices when the files under an open connection are removed, replaced or overwritten.
//!
//! SQLite does not: it goes on with its descriptors and its cached pages, and commits to a log that
//! no other process will ever read. Only the log is opened here, since closing either of the other
//! two files would drop SQLite's locks on it.

use crate::fault::cannot;
use outlay_ledger::Error;
use rusqlite::Connection;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// The length of the log, in pages, from which SQLite copies it into the main file.
const CHECKPOINT_PAGES: u64 = 1000;
const LOG_HEADER_BYTES: usize = 32;
const LOG_PAGE_HEADER_BYTES: u64 = 24;
/// How long another program's checkpoint is given to finish before a change counts as damage.
const SECOND_LOOK: Duration = Duration::from_millis(250);

/// Tells a file from another that has taken its name.
pub(crate) type Identity = (u64, u64);

/// The files of one connection, as they were last seen.
#[derive(Debug)]
pub(crate) struct Watch {
    main: (PathBuf, Identity),
    /// The log and its index. A ledger on a read-only disk has neither.
    companions: Vec<(PathBuf, Identity)>,
    log: Option<File>,
    last: Option<(Stamp, Log)>,
    /// The schema's version when the main file last had its right length. `VACUUM` raises it, and is
    /// the only way in which SQLite makes the file shorter.
    schema_version: i64,
    /// Unlike a file that was moved away, one that was overwritten never comes back.
    overwritten: Option<Error>,
}

/// Changes whenever the main file is written.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Stamp {
    bytes: u64,
    modified: Option<SystemTime>,
}

/// How far the log has come.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Log {
    /// It differs each time that the log starts over, and is all zeros while the file is empty.
    header: [u8; LOG_HEADER_BYTES],
    pages: u64,
    /// How many of those pages have been copied into the main file.
    copied: u64,
    /// Stands in for the header of an empty log: it changes when another connection commits.
    data_version: Option<i64>,
}

impl Watch {
    /// Starts to watch the files of a connection that has read from them.
    pub(crate) fn new(path: &Path, main: Identity, connection: &Connection) -> Self {
        let existing = |suffix| {
            let path = beside(path, suffix);
            fs::metadata(&path).ok().map(|metadata| (path, identity(&metadata)))
        };
        let mut watch = Self {
            main: (path.into(), main),
            companions: ["-wal", "-shm"].into_iter().filter_map(existing).collect(),
            log: File::open(beside(path, "-wal")).ok(),
            last: None,
            schema_version: 0,
            overwritten: None,
        };
        watch.start_over(connection);
        watch
    }

    /// Takes the present length and age of the main file as right.
    pub(crate) fn start_over(&mut self, connection: &Connection) {
        self.last = None;
        self.note_length(connection);
        // Whatever this finds is found again before the next transaction.
        let _ = self.check(connection);
    }

    fn note_length(&mut self, connection: &Connection) {
        let version = number(connection, "schema_version");
        let needed =
            number(connection, "page_count").saturating_mul(number(connection, "page_size"));
        // A `VACUUM` that is still in the log has yet to make the file shorter.
        let is_longer = same_file(&self.main).is_ok_and(|main| main.len() > needed.unsigned_abs());
        self.schema_version = version - i64::from(is_longer);
    }

    /// Fails if a file is not the one that the connection has open, or was written by anything but
    /// SQLite. It must be called between transactions.
    pub(crate) fn check(&mut self, connection: &Connection) -> Result<(), Error> {
        self.overwritten.clone().map_or(Ok(()), Err)?;
        if self.look(connection)?.is_some() {
            std::thread::sleep(SECOND_LOOK);
            self.overwritten = self.look(connection)?;
        }
        self.overwritten.clone().map_or(Ok(()), Err)
    }

    /// Gives the error for a file that seems to have been overwritten.
    fn look(&mut self, connection: &Connection) -> Result<Option<Error>, Error> {
        let main = same_file(&self.main)?;
        let stamp = Stamp { bytes: main.len(), modified: main.modified().ok() };
        // Asked before the log's length is, so that a commit in between only makes the file longer.
        let log = self.read_log(connection);
        let companions: Vec<_> = self.companions.iter().map(same_file).collect::<Result<_, _>>()?;
        let (Some(log), Some(log_file)) = (log, companions.first()) else { return Ok(None) };
        if log.pages > 0 && !log.fits_in(log_file.len()) && self.read_log(connection) == Some(log) {
            return Ok(Some(changed(&beside(&self.main.0, "-wal"), "overwritten")));
        }
        if let Some((stamp_before, log_before)) = self.last
            && stamp != stamp_before
        {
            let is_shorter = stamp.bytes < stamp_before.bytes;
            let is_cut = is_shorter && number(connection, "schema_version") <= self.schema_version;
            if is_cut || log.had_no_checkpoint_since(&log_before) {
                return Ok(Some(changed(&self.main.0, "overwritten")));
            }
            if is_shorter {
                self.note_length(connection);
            }
        }
        // A checkpoint that ended after the stamp was taken would later seem to be no checkpoint.
        let is_steady = self.last.is_some_and(|(_, before)| log.had_no_checkpoint_since(&before));
        let main = if is_steady { main } else { same_file(&self.main)? };
        self.last = Some((Stamp { bytes: main.len(), modified: main.modified().ok() }, log));
        Ok(None)
    }

    /// `None` where SQLite cannot tell, as on a read-only disk.
    fn read_log(&self, connection: &Connection) -> Option<Log> {
        let mut ask = connection.prepare_cached("PRAGMA wal_checkpoint(NOOP)").ok()?;
        let (pages, copied): (i64, i64) =
            ask.query_row([], |row| Ok((row.get(1)?, row.get(2)?))).ok()?;
        let (mut file, mut header) = (self.log.as_ref()?, [0; LOG_HEADER_BYTES]);
        let is_empty = file.rewind().and_then(|()| file.read_exact(&mut header)).is_err();
        let data_version = || connection.pragma_query_value(None, "data_version", |row| row.get(0));
        Some(Log {
            header,
            pages: pages.try_into().ok()?,
            copied: copied.try_into().ok()?,
            data_version: is_empty.then(data_version).transpose().ok()?,
        })
    }
}

impl Log {
    /// Whether a file of this length holds a header and all the pages.
    fn fits_in(&self, bytes: u64) -> bool {
        let [_, _, _, _, _, _, _, _, a, b, c, d, ..] = self.header;
        let page = u64::from(u32::from_be_bytes([a, b, c, d]));
        page > 0 && bytes >= self.pages * (page + LOG_PAGE_HEADER_BYTES)
    }

    /// Whether SQLite cannot have written to the main file: no checkpoint has ended, and none is due.
    fn had_no_checkpoint_since(&self, before: &Self) -> bool {
        self.pages < CHECKPOINT_PAGES && Self { pages: before.pages, ..*self } == *before
    }
}

/// The value of a pragma, or 0 if it cannot be read.
fn number(connection: &Connection, pragma: &str) -> i64 {
    connection.pragma_query_value(None, pragma, |row| row.get(0)).unwrap_or_default()
}

/// A file whose name is the ledger's and a suffix. As SQLite does, it follows a link to the ledger.
pub(crate) fn beside(ledger: &Path, suffix: &str) -> PathBuf {
    let mut name = fs::canonicalize(ledger).unwrap_or_else(|_| ledger.into()).into_os_string();
    name.push(suffix);
    name.into()
}

/// The file that has this name.
pub(crate) fn identity_at(path: &Path) -> Result<Identity, Error> {
    fs::metadata(path).map(|metadata| identity(&metadata)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::damaged(format!("{} is missing", path.display())),
        _ => cannot(path, &error),
    })
}

fn same_file((path, known): &(PathBuf, Identity)) -> Result<Metadata, Error> {
    match fs::metadata(path) {
        Ok(metadata) if identity(&metadata) == *known => Ok(metadata),
        Ok(_) => Err(changed(path, "replaced")),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(changed(path, "removed")),
        Err(error) => Err(cannot(path, &error)),
    }
}

pub(crate) fn changed(path: &Path, how: &str) -> Error {
    Error::damaged(format!(
        "{} was {how} while it was in use, so decisions may be lost; stop every process that has it open",
        path.display()
    ))
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

/// Elsewhere an open file cannot be replaced.
#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Identity {
    (0, metadata.is_file().into())
}
