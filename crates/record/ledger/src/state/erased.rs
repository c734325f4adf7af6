//! What the state keeps of an erased action, and what an erasure takes out of it.
//!
//! Counters and alerts may depend on sealed values. An erasure's entry says what they came to, so
//! the same rows follow from a journal that has lost them. That entry comes after those that it
//! explains, so a replay reads all such entries first.

use super::{Books, Tracked, keys, unreadable};
use crate::entry::{Body, Erased, ErasedAction};
use crate::view::RaisedAlert;
use crate::{Error, Recorded, Result, State};
use outlay_core_types::{Digest, Meter, MeterId, Name, Semantics, is_default};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, sync::Arc};

/// What stands in for an erased action's sealed values. [`ErasedAction`] describes the fields.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Residue {
    /// The entry that last erased it.
    pub(crate) seq: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) alerts: Vec<(u64, usize, Digest)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) counted: Option<BTreeMap<MeterId, Vec<Name>>>,
}

impl Tracked {
    /// Whether it is held, waits for a person, or has an effect that nobody knows yet.
    pub(crate) fn is_open(&self) -> bool {
        self.record.is_open()
    }

    /// The buckets that it counts in, as its erasure recorded them. `None` if the meter needs
    /// nothing that was erased.
    pub(super) fn erased_buckets_in(&self, meter: &Meter) -> Option<&[Name]> {
        let counted = self.erased.as_ref()?.counted.as_ref().filter(|_| meter.reads_arguments())?;
        Some(counted.get(&meter.id()).map_or(&[], Vec::as_slice))
    }

    /// The buckets that it counts in, and of which only the digests are left.
    pub(super) fn bucket_digests_in(&self, meter: &Meter) -> impl Iterator<Item = Digest> {
        let digests = self.erased_buckets_in(meter).filter(|_| meter.has_sealed_buckets());
        digests.into_iter().flatten().filter_map(|digest| digest.parse().ok())
    }
}

impl super::actions::Record {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.state, State::Held | State::Pending)
            || self.attempt.as_ref().is_some_and(|attempt| attempt.open)
    }
}

impl Books<'_> {
    /// `None` unless the action has been erased or, in a replay that looks ahead, will be.
    pub(crate) fn residue(&mut self, id: &str) -> Result<Option<Arc<Residue>>> {
        if self.summary.erased == 0 && !self.cache.knows_erasures {
            return Ok(None);
        }
        Ok(self.get(&keys::named(keys::ERASED, id))?.map(Arc::new))
    }

    /// Whether an erasure accounts for all that this entry withholds.
    pub(crate) fn is_accounted_for(&mut self, entry: &Recorded) -> Result<bool> {
        if entry.withheld.is_empty() {
            return Ok(true);
        }
        let residue = entry.body.id().map(|id| self.residue(id)).transpose()?.flatten();
        Ok(residue.is_some_and(|residue| entry.seq < residue.seq)
            && entry.withheld.iter().all(|name| crate::erase::is_erasable(name)))
    }

    /// Stores what the erasure in the entry `seq` leaves of its actions.
    pub(crate) fn keep_residues(&mut self, seq: u64, erased: Erased) {
        self.cache.knows_erasures |= self.cache.trusts_entries;
        for ErasedAction { alerts, counted, id } in erased.actions {
            self.put(keys::named(keys::ERASED, &id), &Residue { seq, alerts, counted });
        }
    }

    /// Takes every copy of the actions' sealed values out of the state.
    pub(super) fn project_erasure(&mut self, erased: Erased) -> Result<()> {
        for ErasedAction { alerts, id, .. } in &erased.actions {
            let missing = || Error::damaged(format!("there is no action {id:?}"));
            let mut record = self.record(id)?.ok_or_else(missing)?;
            if let Some(attempt) = &mut record.attempt {
                attempt.effect = Digest::default();
                self.put_record(id, &record)?;
            }
            alerts.iter().try_for_each(|&(seq, index, _)| self.blank_alert(seq, index))?;
        }
        self.summary.erased += erased.actions.len() as u64;
        self.summary.format = super::STATE_FORMAT;
        self.cache.openings = Default::default();
        // A replay has either stored these already, or has counted the actions without them.
        if !self.cache.trusts_entries {
            self.keep_residues(self.summary.head.entries, erased);
        }
        Ok(())
    }

    /// Empties the bucket of one alert among those that the entry `seq` raised.
    fn blank_alert(&mut self, seq: u64, index: usize) -> Result<()> {
        let (mut first, mut end) = (0, self.summary.alerts);
        while first < end {
            let middle = first.midpoint(end);
            if self.listed_alert(middle)?.seq < seq {
                first = middle + 1;
            } else {
                end = middle;
            }
        }
        let number = first.saturating_add(index as u64);
        let mut listed = self.listed_alert(number)?;
        if listed.seq != seq || !listed.alert.sealed {
            return Err(Error::damaged(format!("entry {seq} has no such alert to erase")));
        }
        listed.alert.bucket = Name::default();
        self.put(keys::numbered(keys::ALERTS, number), &listed);
        Ok(())
    }

    fn listed_alert(&mut self, number: u64) -> Result<RaisedAlert> {
        let key = keys::numbered(keys::ALERTS, number);
        self.get(&key)?.ok_or_else(|| unreadable(&key))
    }

    /// Remembers a meter that reads arguments, for as long as the ledger lasts.
    pub(super) fn note_argument_meter(&mut self, meter: &Meter) {
        if meter.reads_arguments() {
            self.put([keys::ARGUMENT_METERS, meter.id().as_bytes()].concat(), meter);
        }
    }

    /// Every meter that reads arguments and has been in force, or is being filled. An audit goes
    /// through each of them again.
    pub(crate) fn argument_meters(&mut self) -> Result<Vec<Meter>> {
        let mut meters: Vec<Meter> = self.filling()?.into_iter().map(|(meter, _)| meter).collect();
        let active = self.active_policy()?.unwrap_or_default();
        meters.extend(active.meters.iter().map(|(_, meter)| meter.clone()));
        for (key, value) in self.scan(keys::ARGUMENT_METERS, &[], usize::MAX)? {
            meters.push(super::decode(&key, &value)?);
        }
        // Version 1 noted none, so its policies are read.
        let rows = self.scan(keys::POLICIES, &[], usize::MAX)?;
        let seqs = rows.iter().map(|(key, value)| super::decode(key, value));
        for seq in seqs.collect::<Result<std::collections::BTreeSet<u64>>>()? {
            match self.entry(seq)?.body {
                Body::Policy(policy) if policy.semantics == Semantics::V1 => {
                    meters.extend(policy.meters);
                }
                _ => break,
            }
        }
        meters.retain(Meter::reads_arguments);
        meters.sort_by_key(Meter::id);
        meters.dedup();
        Ok(meters)
    }

    /// Puts these texts in the place of stored entries.
    pub(crate) fn replace_entries(&mut self, entries: &[(u64, String)]) -> Result<()> {
        self.flush()?;
        self.store.replace(entries)
    }
}
