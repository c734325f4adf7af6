//! Running totals in memory, from which any window can be read.

use crate::{MeterId, Name, Need, Tally, Timestamp};
use alloc::{collections::BTreeMap, vec::Vec};

/// For each bucket of each meter, the total up to and including each instant that has an event.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters(BTreeMap<(MeterId, Name), Vec<(Timestamp, Tally)>>);

impl Counters {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn tally(&self, need: &Need) -> Tally {
        let totals = self.0.get(&(need.meter, need.bucket.clone()));
        let totals = totals.map_or([].as_slice(), Vec::as_slice);
        let first = totals.partition_point(|(at, _)| *at < need.since);
        minus(before(totals, totals.len()), before(totals, first))
    }

    /// Makes an event at `at` weigh `new` in the place of `old`, which is zero for a new event.
    pub(crate) fn change(
        &mut self,
        bucket: (MeterId, Name),
        at: Timestamp,
        old: Tally,
        new: Tally,
    ) {
        let totals = self.0.entry(bucket).or_default();
        let first = totals.binary_search_by_key(&at, |(at, _)| *at).unwrap_or_else(|place| {
            totals.insert(place, (at, before(totals, place)));
            place
        });
        for (_, total) in totals.iter_mut().skip(first) {
            *total = plus(minus(*total, old), new);
        }
    }
}

fn before(totals: &[(Timestamp, Tally)], place: usize) -> Tally {
    let last = place.checked_sub(1).and_then(|last| totals.get(last));
    last.map_or_else(Tally::default, |(_, total)| *total)
}

fn plus(left: Tally, right: Tally) -> Tally {
    let amount = left.amount.saturating_add(right.amount);
    Tally { count: left.count.saturating_add(right.count), amount }
}

fn minus(left: Tally, right: Tally) -> Tally {
    let amount = left.amount.saturating_sub(right.amount);
    Tally { count: left.count.saturating_sub(right.count), amount }
}
