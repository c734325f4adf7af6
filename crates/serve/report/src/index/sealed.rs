//! Reads a row's purpose and reason from the journal. The index keeps neither, so what is erased
//! from the journal is gone from here too.

use crate::decision::{Row, UNPRICED};
use outlay::Error;
use outlay::ledger::{Ledger, needs_archive};
use outlay_audit::Entry;
use serde::de::DeserializeOwned;

/// Rows come the newest first, so the entries just before one are read with it.
const READ_AHEAD: usize = 32;
const AWAY: &str = "(in an archive that is away)";

pub(super) struct Texts<'a> {
    ledger: &'a mut Ledger,
    lines: Vec<(u64, String)>,
}

impl<'a> Texts<'a> {
    pub(super) fn new(ledger: &'a mut Ledger) -> Self {
        Self { ledger, lines: Vec::new() }
    }

    pub(super) fn fill_in(&mut self, row: &mut Row) -> Result<(), Error> {
        match self.read(row) {
            Err(error) if needs_archive(&error) => {
                row.purpose = if row.has_purpose { AWAY } else { "" }.into();
                row.reason = AWAY.into();
                Ok(())
            }
            read => read,
        }
    }

    fn read(&mut self, row: &mut Row) -> Result<(), Error> {
        if row.has_purpose {
            row.purpose = self.opened(row.entry, "purpose")?;
        }
        if row.marks.contains(UNPRICED) {
            row.reason = std::mem::take(&mut row.purpose);
        } else if let Some((seq, place)) = row.reason_at {
            let details: Vec<String> = self.opened(seq, "details")?;
            row.reason = details.into_iter().nth(place).unwrap_or_default();
        }
        Ok(())
    }

    /// Empty if the journal no longer has it.
    fn opened<T: DeserializeOwned + Default>(&mut self, seq: u64, name: &str) -> Result<T, Error> {
        let has = |lines: &[(u64, String)]| lines.iter().any(|(own, _)| *own == seq);
        if !has(&self.lines) {
            let from = seq.saturating_add(1).saturating_sub(READ_AHEAD as u64);
            // The entries before it may be in an archive that is away, although it is not.
            self.lines = self.ledger.page(from, READ_AHEAD).unwrap_or_default();
        }
        if !has(&self.lines) {
            self.lines = self.ledger.entries(seq, 1)?;
        }
        let line = self.lines.iter().find(|(own, _)| *own == seq);
        let entry = line.and_then(|(_, line)| Entry::parse(line).ok());
        let value = entry.and_then(|entry| serde_json::from_str(entry.opened(name)?).ok());
        Ok(value.unwrap_or_default())
    }
}
