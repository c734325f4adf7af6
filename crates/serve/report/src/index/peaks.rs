//! The buckets that each day's decisions found fullest, so that a chart knows which counters to read.

use super::{Index, fault};
use crate::{Span, decision::Row};
use outlay::types::{Decision, Keyword, Name, Quantity, Timestamp};
use outlay::{Channel, Error};
use rusqlite::{Connection, OptionalExtension, params};
use std::{cmp::Reverse, collections::BTreeMap};

/// More than one, since the fullest may be voided or refunded later.
const PLACES: usize = 4;

/// For each channel, envelope and day, a few buckets with the most that each held.
#[derive(Debug, Default)]
pub struct Peaks(BTreeMap<(String, Name, i64), Vec<(Name, u128)>>);

/// An envelope's bucket, and what it holds with an action.
pub(super) type Filled = (Name, Name, u128);

impl Peaks {
    /// A bucket that is made from arguments is sealed text, and so is left out.
    pub(super) fn filled_by(row: &Row, decision: &Decision) -> Vec<Filled> {
        let named = decision.envelopes.iter().filter(|it| !it.sealed && !it.bucket.is_empty());
        let filled = named.filter_map(|reading| {
            let added = match (reading.used?, reading.unit.as_deref()) {
                (Quantity::Money(_), _) => row.spent.atomic(),
                (_, Some(unit)) => row.quantity(unit).into(),
                _ => 1,
            };
            let held = reading.used?.units().saturating_add(added);
            Some((reading.name.clone(), reading.bucket.clone(), held))
        });
        filled.collect()
    }

    pub(super) fn note(&mut self, channel: Channel, day: Timestamp, filled: Vec<Filled>) {
        for (envelope, bucket, held) in filled {
            let fullest = self.0.entry((channel.to_string(), envelope, day.micros())).or_default();
            fullest.push((bucket, held));
            keep_fullest(fullest);
        }
    }

    pub(super) fn save(self, db: &Connection) -> Result<(), Error> {
        let get = "SELECT buckets FROM peaks WHERE day = ? AND channel = ? AND envelope = ?";
        for ((channel, envelope, day), mut fullest) in self.0 {
            let before: Option<String> = db
                .query_row(get, params![day, channel, envelope.as_str()], |row| row.get(0))
                .optional()
                .map_err(fault)?;
            let before = serde_json::from_str::<Vec<_>>(before.as_deref().unwrap_or("[]"));
            fullest.extend(before.map_err(fault)?);
            keep_fullest(&mut fullest);
            let buckets = serde_json::to_string(&fullest).map_err(fault)?;
            let row = params![day, channel, envelope.as_str(), buckets];
            db.execute("REPLACE INTO peaks VALUES (?, ?, ?, ?)", row).map_err(fault)?;
        }
        Ok(())
    }

    pub(crate) fn on(&self, channel: Channel, envelope: &Name, day: Timestamp) -> Vec<Name> {
        let fullest = self.0.get(&(channel.as_str().into(), envelope.clone(), day.micros()));
        fullest.into_iter().flatten().map(|(bucket, _)| bucket.clone()).collect()
    }
}

impl Index {
    /// The buckets that were fullest on the days of a span.
    pub fn peaks(&self, span: Span) -> Result<Peaks, Error> {
        let sql = "SELECT channel, envelope, day, buckets FROM peaks WHERE day >= ? AND day < ?";
        let (range, mut peaks) = (self.range(span), Peaks::default());
        let mut select = self.db.prepare_cached(sql).map_err(fault)?;
        let days = [range.start.micros(), range.end.micros()];
        for row in select.query_map(days, |row| row.try_into()).map_err(fault)? {
            let (channel, envelope, day, buckets): (String, String, i64, String) =
                row.map_err(fault)?;
            let buckets = serde_json::from_str(&buckets).map_err(fault)?;
            peaks.0.insert((channel, envelope.into(), day), buckets);
        }
        Ok(peaks)
    }
}

fn keep_fullest(buckets: &mut Vec<(Name, u128)>) {
    buckets.sort_by_key(|&(_, held)| Reverse(held));
    let mut kept = Vec::with_capacity(PLACES + 1);
    for (bucket, held) in buckets.drain(..) {
        if kept.len() < PLACES && !kept.iter().any(|(other, _)| *other == bucket) {
            kept.push((bucket, held));
        }
    }
    *buckets = kept;
}
