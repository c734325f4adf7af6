//! The journal's length, noted in a file of its own for as long as the ledger is in use.
//!
//! A ledger whose log is lost is a sound ledger of an earlier time. This note is how a process that
//! starts afterwards can tell. It is written after each commit and never synced, so it may be
//! behind the journal, but is ahead of it only when entries are lost.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Begins the note. A note that begins otherwise is ignored.
const FORMAT: &str = "outlay-length-1";

#[derive(Debug)]
pub(crate) struct LengthNote(PathBuf);

impl LengthNote {
    pub(crate) fn of(ledger: &Path) -> Self {
        Self(crate::watch::beside(ledger, ".length"))
    }

    /// Zero if there is no note, or if it was read in the middle of a write.
    pub(crate) fn read(&self) -> u64 {
        let note = fs::read_to_string(&self.0).unwrap_or_default();
        let entries = note.split(' ').nth(1).and_then(|entries| entries.parse().ok());
        entries.filter(|&entries| text(entries) == note).unwrap_or(0)
    }

    /// The commit stands whether or not this works, so a failure only leaves the note behind.
    pub(crate) fn write(&self, entries: u64) {
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(&self.0);
        let _ = file.and_then(|mut file| file.write_all(text(entries).as_bytes()));
    }

    pub(crate) fn remove(&self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Always of one length, and with the number twice, so that half of a write shows.
fn text(entries: u64) -> String {
    format!("{FORMAT} {entries:020} {entries:020}\n")
}
