//! Spend in groups, by any keys.

use super::{Index, Sum, fault, signed};
use crate::{Keys, Span, decision::Row};
use outlay::types::Keyword;
use outlay::{Channel, Error};
use rusqlite::params;
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap};

/// A list on a page has this many groups. A CSV file has them all.
const LISTED_GROUPS: usize = 1000;
/// Groups by several keys are added up in memory.
const MAX_GROUPS: usize = 500_000;

/// Each channel's spend over a span, in groups that add up to its total.
#[derive(Debug, Serialize)]
pub struct Breakdown(pub(crate) BTreeMap<&'static str, Ranking<Vec<String>>>);

/// The largest few, and what the others come to.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Ranking<N> {
    pub(crate) top: Vec<(N, Sum)>,
    others: u64,
    rest: Sum,
}

impl Index {
    /// The largest groups, for a page.
    pub fn breakdown(&self, span: Span, keys: &Keys) -> Result<Breakdown, Error> {
        self.groups(span, keys, LISTED_GROUPS)
    }

    pub(crate) fn groups(
        &self,
        span: Span,
        keys: &Keys,
        places: usize,
    ) -> Result<Breakdown, Error> {
        let (range, mut channels) = (self.range(span), BTreeMap::new());
        for &channel in Channel::ALL {
            let total = self.total(channel, &range)?;
            let ranking = match keys.0.as_slice() {
                _ if total.count() == 0 => Ranking::default(),
                [] => Ranking { top: vec![(Vec::new(), total)], ..Ranking::default() },
                [key] if self.summed_keys().contains(key) => {
                    let Ranking { top, others, rest } =
                        self.rank_spend(channel, key, &range, places)?;
                    let top = top.into_iter().map(|(name, sum)| (vec![name], sum)).collect();
                    Ranking { top, others, rest }
                }
                _ => self.add_up(span, channel, keys, places)?,
            };
            channels.insert(channel.as_str(), ranking);
        }
        Ok(Breakdown(channels))
    }

    fn add_up(
        &self,
        span: Span,
        channel: Channel,
        keys: &Keys,
        places: usize,
    ) -> Result<Ranking<Vec<String>>, Error> {
        let sql = "SELECT row FROM actions WHERE entry >= ? AND entry < ? AND at >= ? AND at < ? AND channel = ?";
        let (range, mut groups) = (self.range(span), BTreeMap::<Vec<String>, Sum>::new());
        let entries = self.entries_in(&range);
        let (from, to) = (range.start.micros(), range.end.micros());
        let within =
            params![signed(entries.start), signed(entries.end), from, to, channel.as_str()];
        let mut select = self.db.prepare_cached(sql).map_err(fault)?;
        for stored in select.query_map(within, |row| row.get::<_, String>(0)).map_err(fault)? {
            let row: Row = serde_json::from_str(&stored.map_err(fault)?).map_err(fault)?;
            if row.allowed {
                let values = keys.0.iter().map(|key| row.value_of(key)).collect();
                groups.entry(values).or_default().add(Sum::of(&row));
            }
            if groups.len() > MAX_GROUPS {
                return Err(Error::invalid(format!(
                    "spend by {keys} has over {MAX_GROUPS} groups: take fewer keys, or a shorter period"
                )));
            }
        }
        let mut ranking = Ranking { top: groups.into_iter().collect(), ..Ranking::default() };
        ranking.keep(places);
        Ok(ranking)
    }
}

impl<N> Ranking<N> {
    pub(super) fn keep(&mut self, places: usize) {
        self.top.sort_by_key(|(_, sum)| Reverse((sum.amount(), sum.count())));
        for (_, sum) in self.top.drain(places.min(self.top.len())..) {
            self.others += 1;
            self.rest.add(sum);
        }
    }

    pub(super) fn total(&self) -> Sum {
        let mut total = self.rest;
        self.top.iter().for_each(|(_, sum)| total.add(*sum));
        total
    }
}
