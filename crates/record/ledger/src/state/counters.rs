//! The meters that the policy in force keeps, and the counting of actions in them.

use super::actions::Mark;
use super::cache::Codec;
use super::keys::Part;
use super::series::{Numbering, Pages, Series};
use super::{Books, Tracked, keys, unreadable};
use crate::entry::{Body, PolicyChange};
use crate::store::{Table, end_of};
use crate::{Error, Result};
use outlay_core_types::{Digest, Event, Meter, MeterId, Name, Per, Semantics, Tally, Timestamp};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The last policy entry, with the meters that it keeps.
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

/// A meter, and the number under which its series are kept.
///
/// Numbered meters with one key share a range of rows, so that a decision reads few pages of the
/// database. A meter with the number [`APART`] has a range to itself, under its id, and its rows do
/// not depend on when they were filled. Only the plain meters of a ledger's first policy, and those
/// from version 1 of the semantics, are numbered.
pub(super) type Kept = (u32, Meter);

pub(super) const APART: u32 = 0;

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
        let policy = self.active_policy()?.unwrap_or_default();
        let kept = policy.kept(meter)?;
        let key = series_key(&mut self.cache.key, kept, bucket);
        let Some(series) = self.cache.series.get(self.store, key)? else {
            return Ok(Tally::default());
        };
        let numbering = numbering(kept.0, key, &mut self.summary.pages);
        series
            .since(since, &mut Pages { store: self.store, rows: &mut self.cache.pages, numbering })
    }

    /// Visits every bucket of a meter that has events from `since` on. A sealed bucket is given as
    /// its digest, which [`Books::unseal_bucket`] spells.
    pub(crate) fn each_tally(
        &mut self,
        meter: MeterId,
        since: Timestamp,
        mut visit: impl FnMut(Name, Tally),
    ) -> Result<()> {
        let policy = self.active_policy()?.unwrap_or_default();
        let kept = policy.kept(meter)?;
        let prefix = series_prefix(kept);
        self.each_row(&prefix, |books, (key, value)| {
            let Some(bucket) = bucket_of(kept, &prefix, &key) else { return Ok(()) };
            let series = Series::decode(value).ok_or_else(|| unreadable(&key))?;
            let numbering = numbering(kept.0, &key, &mut books.summary.pages);
            let mut pages = Pages { store: books.store, rows: &mut books.cache.pages, numbering };
            let tally = series.since(since, &mut pages)?;
            if tally.count > 0 {
                visit(Name::new(&String::from_utf8_lossy(bucket)), tally);
            }
            Ok(())
        })
    }

    /// Spells a sealed bucket from the arguments of its latest action, unless those are gone.
    pub(crate) fn unseal_bucket(&mut self, meter: &Meter, digest: Name) -> Result<Name> {
        let key = keys::named(&keys::apart_rows(meter.id(), Part::Example), &digest);
        let Some(seq) = self.get(&key)? else { return Ok(digest) };
        let buckets = match self.action_at(seq) {
            Err(error) if crate::needs_archive(&error) => return Ok(digest),
            action => action?.buckets_in(meter),
        };
        let is_it = |bucket: &Name| keys::apart_row(meter, Part::Example, bucket) == key;
        Ok(buckets.into_iter().find(is_it).unwrap_or(digest))
    }

    /// Counts an action's event, or corrects what it was counted as when the action stood as `before`.
    pub(super) fn count(
        &mut self,
        meters: &[Kept],
        mark: Mark,
        before: Option<&Tracked>,
        action: &Tracked,
    ) -> Result<()> {
        for kept @ (number, meter) in meters.iter().filter(|(_, meter)| mark.is_for(meter)) {
            if action.bare_request().provisional {
                self.index_provisional_hold(meter, mark, action);
            }
            let (from, to) =
                (before.map(|before| before.weight_in(meter)), action.weight_in(meter));
            if from == Some(to) {
                continue;
            }
            if meter.has_sealed_buckets() {
                let spelt = action.buckets_in(meter).into_iter().map(|it| keys::bucket_digest(&it));
                for bucket in spelt.chain(action.bucket_digests_in(meter)) {
                    self.cache.key = keys::sealed_row(meter.id(), Part::Series, bucket);
                    self.count_in_series(*number, mark.at, from, to)?;
                    // The latest action is the last to be erased by age, or archived.
                    if from.is_none() {
                        self.put(
                            keys::sealed_row(meter.id(), Part::Example, bucket),
                            &action.seq(),
                        );
                    }
                }
                continue;
            }
            for bucket in action.buckets_in(meter) {
                series_key(&mut self.cache.key, kept, &bucket);
                self.count_in_series(*number, mark.at, from, to)?;
            }
        }
        Ok(())
    }

    /// Adds an event to the series whose key was last spelt, or corrects one that counted as `from`.
    fn count_in_series(
        &mut self,
        meter: u32,
        at: Timestamp,
        from: Option<Tally>,
        to: Tally,
    ) -> Result<()> {
        let key = &self.cache.key;
        let series = self.cache.series.edit(self.store, key)?.get_or_insert_default();
        let numbering = numbering(meter, key, &mut self.summary.pages);
        let mut pages = Pages { store: self.store, rows: &mut self.cache.pages, numbering };
        match from {
            Some(from) => series.correct(at, from, to, &mut pages)?,
            None => series.add(at, to, &mut pages),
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
            if let Ok(kept) = before.kept(meter.id()) {
                meters.push(kept.clone());
                continue;
            }
            let is_general = meter.per() == Per::Key
                || meter.quantity().is_some()
                || meter.event() == Event::Unvoided;
            let is_apart = is_general || before.semantics > Semantics::V1;
            meters_made += u32::from(!is_apart);
            let kept = (if is_apart { APART } else { meters_made }, meter);
            new.push(kept.clone());
            meters.push(kept);
        }
        for gone in before.meters.iter().filter(|gone| !meters.contains(gone)) {
            self.drop_meter(gone)?;
        }
        let PolicyChange { digest, source, engines, semantics, .. } = change;
        if semantics > Semantics::V1 {
            self.summary.format = super::STATE_FORMAT;
            new.iter().for_each(|(_, meter)| self.note_argument_meter(meter));
        }
        let policy = ActivePolicy { digest, source, engines, meters, meters_made, semantics };
        self.put(keys::ACTIVE_POLICY.into(), &policy);
        self.cache.policy = Some(Arc::new(policy));
        self.finish_filling(&new)
    }

    /// Fails, before anything has changed, if an entry would go through the whole journal and a part
    /// of that is away.
    pub(super) fn check_archive_for(&mut self, body: &Body) -> Result<()> {
        let needs_all = match body {
            Body::Policy(change) => {
                let active = self.active_policy()?.unwrap_or_default();
                change.meters.iter().any(|meter| active.kept(meter.id()).is_err())
            }
            body => matches!(body, Body::ResetClock(_)),
        };
        if needs_all { self.store.check_archive() } else { Ok(()) }
    }

    /// Counts everything afresh, after the times of actions have changed.
    pub(super) fn recount(&mut self) -> Result<()> {
        let policy = self.active_policy()?.unwrap_or_default();
        policy.meters.iter().try_for_each(|kept| self.drop_meter(kept))?;
        self.finish_filling(&policy.meters)
    }

    pub(super) fn drop_meter(&mut self, kept @ (number, meter): &Kept) -> Result<()> {
        if *number != APART {
            let prefix = series_prefix(kept);
            self.each_row(&prefix, |books, (key, _)| {
                if bucket_of(kept, &prefix, &key).is_some() {
                    books.cache.series.set(key, None);
                }
                Ok(())
            })?;
            self.clear(&keys::pages_of(*number))?;
        }
        self.clear(&keys::apart(meter.id()))
    }

    /// Deletes every row that begins with `prefix`.
    fn clear(&mut self, prefix: &[u8]) -> Result<()> {
        self.flush()?;
        self.cache.rows = Default::default();
        self.cache.series = Default::default();
        self.cache.pages = Default::default();
        self.store.clear(Table::State, prefix, &end_of(prefix))
    }
}

impl ActivePolicy {
    pub(super) fn kept(&self, id: MeterId) -> Result<&Kept> {
        let kept = self.meters.iter().find(|(_, meter)| meter.id() == id);
        kept.ok_or_else(|| Error::invalid("an engine asked for a counter that it did not declare"))
    }
}

/// Spells the key of a bucket's series in `key`.
pub(super) fn series_key<'a>(
    key: &'a mut Vec<u8>,
    (number, meter): &Kept,
    bucket: &str,
) -> &'a [u8] {
    if *number != APART {
        return keys::series(key, meter.per(), bucket, *number);
    }
    *key = keys::apart_row(meter, Part::Series, bucket);
    key
}

/// What the keys of a meter's series begin with. A numbered meter shares it with others.
fn series_prefix((number, meter): &Kept) -> Vec<u8> {
    match *number {
        APART => keys::apart_rows(meter.id(), Part::Series),
        _ => keys::series_per(meter.per()),
    }
}

/// The bucket in a key that begins with [`series_prefix`], unless the row is another meter's.
fn bucket_of<'a>((number, _): &Kept, prefix: &[u8], key: &'a [u8]) -> Option<&'a [u8]> {
    match *number {
        APART => key.strip_prefix(prefix),
        _ => {
            keys::split_series(prefix, key).filter(|(_, of)| of == number).map(|(bucket, _)| bucket)
        }
    }
}

fn numbering<'a>(meter: u32, series: &'a [u8], made: &'a mut u64) -> Numbering<'a> {
    match meter {
        APART => Numbering::BySeries(series),
        _ => Numbering::ByLedger { meter, made },
    }
}
