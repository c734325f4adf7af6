//! The meters that the policy in force keeps, and the counting of actions in them.

use super::actions::Opening;
use super::cache::Codec;
use super::series::{Pages, Series};
use super::{Books, Tracked, checked, keys, not_text, unreadable};
use crate::entry::PolicyChange;
use crate::store::{CHUNK, Table, end_of};
use crate::{Error, Result};
use crate::{Recorded, parallel};
use outlay_core_types::{
    Amount, Case, Digest, Event, Meter, MeterId, Name, Per, Semantics, Tally, Timestamp,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The last policy entry, with a number for each meter under which its series are kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ActivePolicy {
    pub(crate) digest: Digest,
    pub(crate) source: Option<Digest>,
    pub(crate) engines: Vec<Name>,
    pub(crate) meters: Vec<(u32, Meter)>,
    meters_made: u32,
    #[serde(default = "Semantics::first", skip_serializing_if = "Semantics::is_first")]
    pub(crate) semantics: Semantics,
}

impl Default for ActivePolicy {
    fn default() -> Self {
        Self {
            digest: Digest::default(),
            source: None,
            engines: Vec::new(),
            meters: Vec::new(),
            meters_made: 0,
            semantics: Semantics::V1,
        }
    }
}

impl Books<'_> {
    /// The version of the semantics that the last policy entry put in force.
    pub(crate) fn semantics(&mut self) -> Result<Semantics> {
        Ok(self.active_policy()?.map_or(Semantics::V1, |active| active.semantics))
    }

    pub(crate) fn active_policy(&mut self) -> Result<Option<Arc<ActivePolicy>>> {
        if self.cache.policy.is_none() {
            self.cache.policy = self.get(keys::ACTIVE_POLICY)?.map(Arc::new);
        }
        Ok(self.cache.policy.clone())
    }

    /// One bucket's events from `since` on.
    pub(crate) fn tally(
        &mut self,
        meter: MeterId,
        bucket: &str,
        since: Timestamp,
    ) -> Result<Tally> {
        let (number, per) = self.kept(meter)?;
        let key = keys::series(&mut self.cache.key, per, bucket, number);
        let Some(series) = self.cache.series.get(self.store, key)? else {
            return Ok(Tally::default());
        };
        let made = &mut self.summary.pages;
        series.since(
            since,
            &mut Pages { store: self.store, rows: &mut self.cache.pages, made, meter: number },
        )
    }

    /// Visits every bucket of a meter that has events from `since` on.
    pub(crate) fn each_tally(
        &mut self,
        meter: MeterId,
        since: Timestamp,
        mut visit: impl FnMut(Name, Tally),
    ) -> Result<()> {
        let (number, per) = self.kept(meter)?;
        let prefix = keys::series_per(per);
        self.each_row(&prefix, |books, (key, value)| {
            if let Some((bucket, _)) =
                keys::split_series(&prefix, &key).filter(|(_, meter)| *meter == number)
            {
                let (rows, made) = (&mut books.cache.pages, &mut books.summary.pages);
                let series = Series::decode(value).ok_or_else(|| unreadable(&key))?;
                let tally = series
                    .since(since, &mut Pages { store: books.store, rows, made, meter: number })?;
                if tally.count > 0 {
                    visit(Name::new(&String::from_utf8_lossy(bucket)), tally);
                }
            }
            Ok(())
        })
    }

    fn kept(&mut self, id: MeterId) -> Result<(u32, Per)> {
        if self.cache.policy.is_none() {
            self.active_policy()?;
        }
        let mut meters = self.cache.policy.iter().flat_map(|policy| &policy.meters);
        let kept = meters
            .find(|(_, meter)| meter.id() == id)
            .map(|(number, meter)| (*number, meter.per()));
        kept.ok_or_else(|| Error::invalid("an engine asked for a counter that it did not declare"))
    }

    /// Counts an action's event, or corrects the amount `from` that it was counted with.
    pub(super) fn count(
        &mut self,
        meters: &[(u32, Meter)],
        action: &Tracked,
        event: Event,
        at: Timestamp,
        from: Option<Amount>,
    ) -> Result<()> {
        let ruling = action.latest();
        let mut case = Case::new(action.action(), &ruling.snapshot.standing, at);
        case.asset = &ruling.decision.asset;
        let (amount, mut buckets) = (action.amount_in(event), Vec::new());
        for (number, meter) in meters.iter().filter(|(_, meter)| meter.event() == event) {
            let weigh = |amount| meter.weigh(amount, action.asked());
            let (from, amount) = (from.map(weigh), weigh(amount));
            let mut note = |bucket: &Name| buckets.push(bucket.clone());
            match meter.per() {
                Per::Intent if meter.counts(&case) => {
                    ruling.decision.intents.iter().for_each(&mut note)
                }
                _ => meter.each_bucket(&case, &mut note),
            }
            for bucket in buckets.drain(..) {
                let key = keys::series(&mut self.cache.key, meter.per(), &bucket, *number);
                let series = self.cache.series.edit(self.store, key)?.get_or_insert_default();
                let (rows, made) = (&mut self.cache.pages, &mut self.summary.pages);
                let mut pages = Pages { store: self.store, rows, made, meter: *number };
                match from {
                    Some(from) => series.correct(at, from, amount, &mut pages)?,
                    None => series.add(at, amount, &mut pages),
                }
            }
        }
        Ok(())
    }

    /// Keeps the meters that stay, drops those that go, and fills the new ones from the journal.
    pub(super) fn change_policy(&mut self, change: PolicyChange) -> Result<()> {
        if change.document.is_some() {
            let seq = self.summary.head.entries;
            self.put(keys::policy(change.digest), &seq);
        }
        let before = self.active_policy()?.unwrap_or_default();
        let (mut meters, mut new, mut meters_made) = (Vec::new(), Vec::new(), before.meters_made);
        for meter in change.meters {
            let kept = before.meters.iter().find(|(_, known)| known.id() == meter.id());
            meters.push(kept.cloned().unwrap_or_else(|| {
                meters_made += 1;
                new.push((meters_made, meter.clone()));
                (meters_made, meter)
            }));
        }
        for (number, meter) in before.meters.iter().filter(|gone| !meters.contains(gone)) {
            self.drop_meter(*number, meter.per())?;
        }
        let PolicyChange { digest, source, engines, semantics, .. } = change;
        if semantics > Semantics::V1 {
            self.summary.format = super::STATE_FORMAT;
        }
        let policy = ActivePolicy { digest, source, engines, meters, meters_made, semantics };
        self.put(keys::ACTIVE_POLICY.into(), &policy);
        self.cache.policy = Some(Arc::new(policy));
        self.fill(&new)
    }

    /// Counts everything afresh, after the times of actions have changed.
    pub(super) fn recount(&mut self) -> Result<()> {
        let policy = self.active_policy()?.unwrap_or_default();
        policy
            .meters
            .iter()
            .try_for_each(|(number, meter)| self.drop_meter(*number, meter.per()))?;
        self.fill(&policy.meters)
    }

    fn drop_meter(&mut self, number: u32, per: Per) -> Result<()> {
        let prefix = keys::series_per(per);
        self.each_row(&prefix, |books, (key, _)| {
            if keys::split_series(&prefix, &key).is_some_and(|(_, meter)| meter == number) {
                books.cache.series.set(key, None);
            }
            Ok(())
        })?;
        let pages = keys::pages_of(number);
        self.cache.pages = Default::default();
        self.store.clear(Table::State, &pages, &end_of(&pages))
    }

    /// Goes through the journal, whose order is the order of time, and counts each event as it now stands.
    fn fill(&mut self, meters: &[(u32, Meter)]) -> Result<()> {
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

    fn count_step(&mut self, meters: &[(u32, Meter)], step: Result<Option<Step>>) -> Result<()> {
        let Some(Step { seq, bytes, id, opening }) = step? else { return Ok(()) };
        let Some(record) = self.record(&id)? else { return Ok(()) };
        if let Some(opening) = opening {
            self.cache.openings.remember(opening, bytes);
        }
        let counted = |event: Event| meters.iter().any(|(_, meter)| meter.event() == event);
        let mark = record.marks.iter().copied().find(|mark| mark.seq == seq && counted(mark.event));
        let Some(mark) = mark else { return Ok(()) };
        let action = self.track(id, record)?;
        self.count(meters, &action, mark.event, mark.at, None)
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
