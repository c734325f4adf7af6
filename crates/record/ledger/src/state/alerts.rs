//! The alerts that have been raised, and the provisional holds that alerts leave out.

use super::actions::Mark;
use super::{Books, Tracked, decode, keys};
use crate::Result;
use crate::view::Alert;
use outlay_core_types::{Change, Channel, Event, Fixed, Meter, Name, Quantity, Tally, Timestamp};
use outlay_protocol::parts;
use serde::{Deserialize, Serialize};

/// The last time that one alert was raised for a bucket.
#[derive(Serialize, Deserialize)]
pub(crate) struct Raised {
    /// `None` for a refusal.
    pub(crate) share: Option<Fixed>,
    pub(crate) at: Timestamp,
    /// The bucket's limit at that time.
    pub(crate) limit: Quantity,
}

impl Raised {
    /// Whether it told of a refusal, and the limit has not gone up since.
    pub(crate) fn is_refusal_at(&self, limit: Quantity) -> bool {
        self.share.is_none() && limit.units() <= self.limit.units()
    }
}

impl Books<'_> {
    pub(crate) fn raised(
        &mut self,
        channel: Channel,
        envelope: &str,
        bucket: &str,
    ) -> Result<Vec<Raised>> {
        Ok(self.get(&keys::bucket(keys::RAISED, channel, envelope, bucket))?.unwrap_or_default())
    }

    /// Lists an alert that the next entry raises for the action `id`.
    pub(super) fn raise(
        &mut self,
        index: usize,
        alert: &Alert,
        id: &Name,
        at: Timestamp,
    ) -> Result<()> {
        let seq = self.summary.head.entries;
        let listed = parts::RaisedAlert { seq, at, id: id.clone(), alert: alert.clone() };
        let key = keys::numbered(keys::ALERTS, self.summary.alerts);
        self.put(key, &crate::view::RaisedAlert::from(listed));
        self.summary.alerts += 1;
        if self.semantics()?.has(Change::AlertsOnce) {
            let share = (!alert.refused).then_some(alert.share);
            let residue = if alert.sealed { self.residue(id)? } else { None };
            let erased =
                residue.iter().flat_map(|it| &it.alerts).find(|it| (it.0, it.1) == (seq, index));
            let bucket = erased.map_or_else(
                || keys::bucket_id(alert.channel, &alert.envelope, &alert.bucket),
                |it| it.2,
            );
            let key = [keys::RAISED, bucket.as_bytes()].concat();
            let mut raised: Vec<Raised> = self.get(&key)?.unwrap_or_default();
            raised.retain(|earlier| earlier.share != share);
            raised.push(Raised { share, at, limit: alert.limit });
            self.put(key, &raised);
        }
        Ok(())
    }

    /// What the open provisional holds from `since` on add to one bucket of an envelope's meter.
    pub(crate) fn provisionally_held(
        &mut self,
        meter: &Meter,
        bucket: &str,
        since: Timestamp,
    ) -> Result<Tally> {
        let mut total = Tally::default();
        if self.summary.provisional_holds == 0 {
            return Ok(total);
        }
        self.each_row(
            &keys::provisional_holds(meter.id(), keys::bucket_digest(bucket)),
            |_, (key, value)| {
                let (at, weight): (Timestamp, Tally) = decode(&key, &value)?;
                if at >= since {
                    total.count += weight.count;
                    total.amount = total.amount.saturating_add(weight.amount);
                }
                Ok(())
            },
        )?;
        Ok(total)
    }

    /// Keeps a row for an open provisional hold in each of its buckets, and none once it has ended.
    pub(super) fn index_provisional_hold(&mut self, meter: &Meter, mark: Mark, action: &Tracked) {
        // Only a meter of this kind can be an envelope's.
        if meter.event() != Event::Allowed || meter.channel().is_none() {
            return;
        }
        let spelt = action.buckets_in(meter).into_iter().map(|bucket| keys::bucket_digest(&bucket));
        for bucket in spelt.chain(action.bucket_digests_in(meter)) {
            let key = keys::numbered(&keys::provisional_holds(meter.id(), bucket), action.seq());
            if action.is_provisionally_held() {
                self.put(key, &(mark.at, action.weight_in(meter)));
            } else {
                self.delete(key);
            }
        }
    }
}
