//! Fills new meters with the actions that the journal already has.

use super::actions::{Mark, Opening};
use super::counters::Kept;
use super::{Books, checked, not_text};
use crate::store::CHUNK;
use crate::{Error, Recorded, Result, parallel};
use outlay_core_types::Name;

impl Books<'_> {
    /// Goes through the journal, whose order is the order of time, and counts each event as it now stands.
    pub(super) fn fill(&mut self, meters: &[Kept]) -> Result<()> {
        let (mut from, end, trusted) = (0, self.summary.head.entries, self.cache.trusts_entries);
        let read = |(seq, bytes): &(u64, Vec<u8>)| Step::read(*seq, bytes, trusted);
        let mut steps: Vec<Result<Option<Step>>> = Vec::new();
        while from < end && !meters.is_empty() {
            self.flush()?;
            let mut entries = self.read_journal(from, CHUNK)?;
            let last =
                entries.last().ok_or_else(|| Error::damaged(format!("entry {from} is missing")))?;
            from = last.0.saturating_add(1);
            entries.retain(|(seq, _)| *seq < end);
            let count_earlier =
                || steps.into_iter().try_for_each(|step| self.count_step(meters, step));
            let counted;
            (counted, steps) = parallel::beside(count_earlier, &entries, read);
            counted?;
        }
        steps.into_iter().try_for_each(|step| self.count_step(meters, step))
    }

    fn count_step(&mut self, meters: &[Kept], step: Result<Option<Step>>) -> Result<()> {
        let Some(Step { seq, bytes, id, opening }) = step? else { return Ok(()) };
        let Some(record) = self.record(&id)? else { return Ok(()) };
        if let Some(opening) = opening {
            self.cache.openings.remember(opening, bytes);
        }
        let counted = |mark: &Mark| meters.iter().any(|(_, meter)| mark.is_for(meter));
        let mark = record.marks.iter().copied().find(|mark| mark.seq == seq && counted(mark));
        let Some(mark) = mark else { return Ok(()) };
        let action = self.track(id, record)?;
        self.count(meters, mark, None, &action)
    }
}

/// What filling a meter needs of an entry about an action.
struct Step {
    seq: u64,
    bytes: usize,
    id: Name,
    opening: Option<Opening>,
}

impl Step {
    fn read(seq: u64, bytes: &[u8], trusted: bool) -> Result<Option<Self>> {
        let line = str::from_utf8(bytes).map_err(|_| not_text(seq))?;
        let entry = checked(seq, line, trusted)?;
        // A policy is long to read, and about no action.
        if entry.kind() == "policy" {
            return Ok(None);
        }
        let entry = Recorded::from_entry(&entry)?;
        let id = entry.body.id().cloned();
        Ok(id.map(|id| Self { seq, bytes: line.len(), id, opening: Opening::of(seq, entry) }))
    }
}
