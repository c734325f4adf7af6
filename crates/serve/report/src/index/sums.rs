//! Totals by day and by hour, and what they add up to over a span.

use super::{Chain, Index, Sum, fault, spend::Ranking};
use crate::{Span, calendar::Calendar, decision::Row, keys::Key};
use outlay::types::{Keyword, Name, Timestamp};
use outlay::{Amount, Channel, Error, State};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const TOP: usize = 8;
const MAX_CONTROLS: usize = 64;
/// Spend by any later label is added up from the actions when it is asked for.
const MAX_LABELS: usize = 64;
const ALWAYS_SUMMED: [Key; 4] = [Key::Team, Key::Agent, Key::Model, Key::Counterparty];

const STATES: &str = "state";
const REFUSED: &str = "refused";
const REVIEWED: &str = "reviewed";

/// What happened over a span, as of the last entry that the index has read.
#[derive(Debug, Serialize)]
pub struct Activity {
    /// The span's last instant, or the present if that is earlier.
    as_of: Timestamp,
    step_seconds: i64,
    steps: Vec<Timestamp>,
    channels: BTreeMap<&'static str, Spend>,
    states: Ranking<String>,
    refused: Ranking<String>,
    /// By the control that sent them to a person.
    reviewed: Ranking<String>,
    /// The keys to offer for grouping spend.
    keys: Vec<String>,
    chain: Chain,
}

#[derive(Debug, Serialize)]
struct Spend {
    total: Sum,
    by_step: Vec<Amount>,
    agents: Ranking<String>,
    counterparties: Ranking<String>,
}

/// Differences, by kind, name and slot of time.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<(String, String, i64), Sum>);

impl Changes {
    /// Adds a row to each total that it belongs in, or with [`Sum::negated`] takes it out.
    pub(super) fn count(
        &mut self,
        row: &Row,
        day: Timestamp,
        labels: &mut BTreeSet<Name>,
        signed: fn(Sum) -> Sum,
    ) {
        let mut add = |kind: String, name: String, slot: Timestamp, sum: Sum| {
            self.0.entry((kind, name, slot.micros())).or_default().add(signed(sum));
        };
        add(STATES.into(), row.listed_as().to_string(), day, Sum::ONE);
        if row.listed_as() == State::Refused {
            add(REFUSED.into(), row.control.to_string(), day, Sum::ONE);
        } else if row.verdict.waits() {
            add(REVIEWED.into(), row.control.to_string(), day, Sum::ONE);
        }
        if !row.allowed {
            return;
        }
        let sum = Sum::of(row);
        add(row.channel.to_string(), String::new(), Calendar::hour_of(day, row.at), sum);
        let summed = row.labels.keys().filter(|&name| {
            labels.contains(name) || (labels.len() < MAX_LABELS && labels.insert(name.clone()))
        });
        for key in ALWAYS_SUMMED.into_iter().chain(summed.map(|name| Key::Label(name.to_string())))
        {
            let value = row.value_of(&key);
            if !value.is_empty() {
                add(kind(row.channel, &key), value, day, sum);
            }
        }
    }

    pub(super) fn save(self, db: &Connection) -> rusqlite::Result<()> {
        let mut get =
            db.prepare_cached("SELECT sum FROM sums WHERE kind = ? AND name = ? AND slot = ?")?;
        let mut put = db.prepare_cached("REPLACE INTO sums VALUES (?, ?, ?, ?)")?;
        for ((kind, name, slot), mut sum) in self.0 {
            if sum != Sum::default() {
                let before = get.query_row(params![kind, name, slot], |row| row.get(0));
                sum.add(before.optional()?.unwrap_or_default());
                put.execute(params![kind, name, slot, sum.to_stored()])?;
            }
        }
        Ok(())
    }
}

impl Index {
    /// The totals of a span. They are whole if the index [is current](Index::is_current).
    pub fn activity(&self, span: Span) -> Result<Activity, Error> {
        let (now, range) = (self.now(), self.range(span));
        let first = self.progress.begun.map_or(now, |(_, written)| written);
        let steps = self.calendar.steps(span, first, now);
        let mut channels = BTreeMap::new();
        for &channel in Channel::ALL {
            let (mut total, mut by_step) = (Sum::default(), vec![Amount::ZERO; steps.starts.len()]);
            self.each_sum(channel.as_str(), &range, |_, slot, sum| {
                total.add(sum);
                let step = steps.starts.partition_point(|&start| start <= slot).checked_sub(1);
                if let Some(amount) = step.and_then(|step| by_step.get_mut(step)) {
                    *amount = amount.saturating_add(sum.amount());
                }
            })?;
            let agents = self.rank_spend(channel, &Key::Agent, &range, TOP)?;
            let counterparties = self.rank_spend(channel, &Key::Counterparty, &range, TOP)?;
            channels.insert(channel.as_str(), Spend { total, by_step, agents, counterparties });
        }
        Ok(Activity {
            as_of: steps.last,
            step_seconds: steps.length.seconds(),
            steps: steps.starts,
            channels,
            states: self.rank(STATES, &range, MAX_CONTROLS)?,
            refused: self.rank(REFUSED, &range, MAX_CONTROLS)?,
            reviewed: self.rank(REVIEWED, &range, MAX_CONTROLS)?,
            keys: self.summed_keys().iter().map(Key::to_string).collect(),
            chain: self.chain(),
        })
    }

    /// The keys that have totals by day.
    pub(crate) fn summed_keys(&self) -> Vec<Key> {
        let labels = self.progress.labels.iter().map(|name| Key::Label(name.to_string()));
        ALWAYS_SUMMED.into_iter().chain(labels).collect()
    }

    pub(super) fn total(&self, channel: Channel, range: &Range<Timestamp>) -> Result<Sum, Error> {
        let mut total = Sum::default();
        self.each_sum(channel.as_str(), range, |_, _, sum| total.add(sum))?;
        Ok(total)
    }

    /// A channel's spend by one of the [summed keys](Index::summed_keys). The actions that lack
    /// the key are what is left of the total.
    pub(super) fn rank_spend(
        &self,
        channel: Channel,
        key: &Key,
        range: &Range<Timestamp>,
        places: usize,
    ) -> Result<Ranking<String>, Error> {
        let mut ranking = self.rank(&kind(channel, key), range, places)?;
        let mut unnamed = self.total(channel, range)?;
        unnamed.add(ranking.total().negated());
        if unnamed.count() > 0 {
            ranking.top.push((String::new(), unnamed));
            ranking.keep(places);
        }
        Ok(ranking)
    }

    fn rank(
        &self,
        kind: &str,
        range: &Range<Timestamp>,
        places: usize,
    ) -> Result<Ranking<String>, Error> {
        let mut ranking = Ranking::<String>::default();
        self.each_sum(kind, range, |name, _, sum| match ranking.top.last_mut() {
            Some((last, total)) if last == name => total.add(sum),
            _ => {
                if ranking.top.len() >= places.saturating_mul(16) {
                    ranking.keep(places);
                }
                ranking.top.push((name.into(), sum));
            }
        })?;
        ranking.keep(places);
        Ok(ranking)
    }

    /// In order of name.
    fn each_sum(
        &self,
        kind: &str,
        range: &Range<Timestamp>,
        mut visit: impl FnMut(&str, Timestamp, Sum),
    ) -> Result<(), Error> {
        let sql = "SELECT name, slot, sum FROM sums WHERE kind = ? AND slot >= ? AND slot < ? ORDER BY name";
        let mut read = || {
            let mut select = self.db.prepare_cached(sql)?;
            let mut rows = select.query(params![kind, range.start.micros(), range.end.micros()])?;
            while let Some(row) = rows.next()? {
                let sum: Sum = row.get(2)?;
                if sum.count() > 0 {
                    visit(row.get_ref(0)?.as_str()?, Timestamp::from_micros(row.get(1)?), sum);
                }
            }
            Ok::<_, rusqlite::Error>(())
        };
        read().map_err(fault)
    }
}

fn kind(channel: Channel, key: &Key) -> String {
    format!("{channel} {key}")
}
