//! Fills new meters with the actions that the journal already has.
//!
//! A long journal is gone through ahead of the policy that needs the meters, a step in each
//! transaction. A meter that is filled up to an entry has exactly the events before that entry, as
//! they stand now, since each change to such an event corrects it too. So the entry that brings the
//! policy into force has only the rest to count, and the rows end as if it had counted them all.

use super::actions::{Mark, Opening};
use super::counters::{APART, Kept};
use super::{Books, checked, keys, not_text};
use crate::store::CHUNK;
use crate::{Error, Recorded, Result, parallel, scan::runs};
use outlay_core_types::{Json, Meter, Name, Semantics};
use std::collections::BTreeSet;

/// A step reads this many pages of the journal. It must outrun a full group of commands.
const STEP_PAGES: usize = 3;
/// A policy comes into force at once if no more entries than this are left to count for it.
const FEW_ENTRIES: u64 = 1024;

/// The meters that are being filled ahead, each with the first entry that it has not counted.
pub(crate) type Filling = Vec<(Meter, u64)>;

impl Books<'_> {
    pub(super) fn filling(&mut self) -> Result<Filling> {
        Ok(self.get(keys::FILLING)?.unwrap_or_default())
    }

    /// The first entry that one of these meters has yet to count, if too many follow it for one
    /// transaction. `None` if a policy that keeps them may come into force now.
    pub(crate) fn backlog(&mut self, meters: &[Meter]) -> Result<Option<u64>> {
        let first = self.unfilled(meters)?.into_iter().map(|(_, next)| next).min();
        Ok(first.filter(|first| self.summary.head.entries.saturating_sub(*first) > FEW_ENTRIES))
    }

    /// Counts some more entries in those of these meters that are furthest behind.
    pub(crate) fn fill_ahead(&mut self, meters: &[Meter]) -> Result<()> {
        // Version 1 numbers its meters' pages in the order of filling, so it cannot fill ahead.
        let has_rows_apart = self.semantics()? > Semantics::V1;
        let Some(first) = self.backlog(meters)?.filter(|_| has_rows_apart) else { return Ok(()) };
        self.store.check_archive()?;
        let behind = self.unfilled(meters)?.into_iter().filter(|(_, next)| *next == first);
        let behind: Vec<Kept> = behind.map(|(meter, _)| (APART, meter)).collect();
        let next = self.fill(&behind, first, STEP_PAGES).map_err(super::as_fault)?;
        let mut filling = self.filling()?;
        filling.retain(|(meter, _)| !behind.iter().any(|(_, moved)| moved == meter));
        filling.extend(behind.into_iter().map(|(_, meter)| (meter, next)));
        self.put(keys::FILLING.into(), &filling);
        self.summary.rebuilds = self.summary.rebuilds.saturating_add(1);
        Ok(())
    }

    /// Counts the rest of the journal in meters that come into force, and forgets any others that
    /// were being filled.
    pub(super) fn finish_filling(&mut self, new: &[Kept]) -> Result<()> {
        let filling = self.filling()?;
        let start = |kept: &Kept| next_for(&filling, &kept.1);
        for first in new.iter().map(start).collect::<BTreeSet<_>>() {
            let together: Vec<Kept> =
                new.iter().filter(|kept| start(kept) == first).cloned().collect();
            self.fill(&together, first, usize::MAX)?;
        }
        for (meter, _) in
            filling.iter().filter(|(meter, _)| !new.iter().any(|kept| kept.1 == *meter))
        {
            self.drop_meter(&(APART, meter.clone()))?;
        }
        if !filling.is_empty() {
            self.delete(keys::FILLING.into());
        }
        Ok(())
    }

    /// Those of these meters that the policy in force lacks, with how far each is filled.
    fn unfilled(&mut self, meters: &[Meter]) -> Result<Filling> {
        let (policy, filling) = (self.active_policy()?.unwrap_or_default(), self.filling()?);
        let new = meters.iter().filter(|meter| policy.kept(meter.id()).is_err());
        Ok(new.map(|meter| (meter.clone(), next_for(&filling, meter))).collect())
    }

    /// Goes through so many pages of the journal, whose order is the order of time, and counts each
    /// event as it now stands. Gives the first entry that it has not counted.
    fn fill(&mut self, meters: &[Kept], mut from: u64, pages: usize) -> Result<u64> {
        let (end, trusted) = (self.summary.head.entries, self.cache.trusts_entries);
        let read = |(seq, bytes): &(u64, Vec<u8>)| Step::read(*seq, bytes, trusted);
        let mut steps: Vec<Result<Option<Step>>> = Vec::new();
        for _ in 0..pages {
            if from >= end {
                break;
            }
            self.flush()?;
            let mut entries = self.read_journal(from, CHUNK)?;
            let fitting = runs(&entries, |(_, line)| line).next().map_or(0, <[_]>::len);
            entries.truncate(fitting);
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
        steps.into_iter().try_for_each(|step| self.count_step(meters, step))?;
        Ok(from.min(end))
    }

    fn count_step(&mut self, meters: &[Kept], step: Result<Option<Step>>) -> Result<()> {
        let Some(Step { seq, bytes, id, opening, withholds }) = step? else { return Ok(()) };
        if withholds && self.residue(&id)?.is_none_or(|residue| residue.seq < seq) {
            return Err(super::changed(seq));
        }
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

fn next_for(filling: &Filling, meter: &Meter) -> u64 {
    filling.iter().find(|(own, _)| own == meter).map_or(0, |(_, next)| *next)
}

/// What filling a meter needs of an entry about an action.
struct Step {
    seq: u64,
    bytes: usize,
    id: Name,
    opening: Option<Opening>,
    /// Whether it lacks sealed values, which an erasure must then account for.
    withholds: bool,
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
        let bytes = Json::footprint(bytes);
        let withholds = !trusted && !entry.withheld.is_empty();
        Ok(id.map(|id| Self { seq, bytes, id, withholds, opening: Opening::of(seq, entry) }))
    }
}
