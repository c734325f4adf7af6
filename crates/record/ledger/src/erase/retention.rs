//! Erasure by age. It follows the journal at a distance, and notes how far it has come.

use super::{Erasure, is_erasable};
use crate::store::{Access, Scrub};
use crate::{Ledger, Recorded, Result};
use outlay_audit::Entry;
use outlay_core_types::{Duration, Name, Timestamp};

/// The side row with the first entry that has not been looked at.
const NEXT: &str = "retention/next";
/// The side row that is there while the store's log may hold what a step has erased.
const UNSCRUBBED: &str = "retention/unscrubbed";
const DAY: Duration = Duration::from_seconds(86_400);

impl Ledger {
    /// Makes [`Ledger::apply_retention`] erase actions that are older than this.
    #[must_use]
    pub fn with_retention(mut self, erase_after: Duration) -> Self {
        self.erase_after = Some(erase_after);
        self
    }

    /// The age at which actions are erased, if one is set.
    pub fn retention(&self) -> Option<Duration> {
        self.erase_after
    }

    /// Takes one short step in erasing what is due, in the name `by`. `None` once nothing is, which
    /// it learns by reading alone. An action that is open then is due when its last entry is.
    pub fn apply_retention(&mut self, by: &str) -> Result<Option<Erasure>> {
        let Some(age) = self.erase_after else { return Ok(None) };
        let by = Name::new(by);
        outlay_core_types::Request::check_name("by", &by)?;
        let (next, is_unscrubbed) =
            self.side(Access::Read, |side| Ok((side.get(NEXT)?, side.get(UNSCRUBBED)?.is_some())))?;
        let from = next.and_then(|row| row.try_into().ok()).map_or(0, u64::from_be_bytes);
        let (next, ids) = self.due_from(from, cutoff(self.now(), age))?;
        if next == from {
            if is_unscrubbed {
                self.scrub(Scrub::Log)?;
                self.side(Access::Write, |side| side.delete(UNSCRUBBED))?;
            }
            return Ok(None);
        }
        if !ids.is_empty() && !is_unscrubbed {
            self.side(Access::Write, |side| side.put(UNSCRUBBED, &[]))?;
        }
        let mut done = Erasure::default();
        self.erase_ids(&ids, &by, None, &mut done)?;
        self.side(Access::Write, |side| side.put(NEXT, &next.to_be_bytes()))?;
        Ok(Some(done))
    }

    /// The entry after the next few that are due, and the actions that those are about.
    fn due_from(&mut self, from: u64, cutoff: Timestamp) -> Result<(u64, Vec<Name>)> {
        let head = self.head()?;
        let (mut read, mut next, mut ids, mut due) = (from, from, Vec::new(), 0);
        'pages: while next == from && read < head.entries {
            let page = self.page(read, usize::MAX)?;
            read = page.last().map_or(u64::MAX, |(seq, _)| seq + 1);
            for (seq, line) in page.iter().filter(|(seq, _)| *seq < head.entries) {
                let entry = Entry::parse(line)?;
                // An entry from before a reset of the clock is as old as the next that is dated right.
                let is_misdated = entry.at() > head.at;
                if !is_misdated && entry.at() >= cutoff {
                    break 'pages;
                }
                if !matches!(entry.kind(), "policy" | "erase") {
                    let recorded = Recorded::without_arguments(&entry)?;
                    ids.extend(
                        recorded
                            .body
                            .id()
                            .map(|id| (id.clone(), entry.openings().any(is_erasable))),
                    );
                }
                if !is_misdated {
                    (next, due) = (seq + 1, ids.len());
                }
            }
        }
        ids.truncate(due);
        let mut ids = self.read(|books| {
            let mut unerased = Vec::new();
            // An action that is erased already is not read again, since its archive may be away.
            for (id, has_openings) in ids {
                if has_openings || books.residue(&id)?.is_none() {
                    unerased.push(id);
                }
            }
            Ok(unerased)
        })?;
        ids.sort_unstable();
        ids.dedup();
        Ok((next, ids))
    }
}

/// Entries before this time are due. It moves in steps, so that actions are erased many at a time.
fn cutoff(now: Timestamp, age: Duration) -> Timestamp {
    let step = (age.micros() / 16).clamp(1, DAY.micros());
    let exact = now.minus(age).micros();
    Timestamp::from_micros(exact - exact.rem_euclid(step))
}
