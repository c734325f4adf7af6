//! Totals by day and by hour, and what they add up to over a span.

use super::{Chain, Index, fault};
use crate::calendar::{Calendar, Span};
use crate::decision::Row;
use outlay::types::{Keyword, Timestamp, fold};
use outlay::{Amount, Channel, Error, State};
use rusqlite::{Connection, OptionalExtension, params};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const TOP: usize = 8;
const MAX_CONTROLS: usize = 64;

const SPEND: &str = "spend";
const STATES: &str = "state";
const REFUSED: &str = "refused";
const REVIEWED: &str = "reviewed";

/// What happened over a span, as of the last entry that the index has read.
#[derive(Debug, Serialize)]
pub struct Activity {
    as_of: Timestamp,
    step_seconds: i64,
    steps: Vec<Timestamp>,
    channels: BTreeMap<&'static str, Spend>,
    states: Ranking,
    refused: Ranking,
    /// By the control that sent them to a person.
    reviewed: Ranking,
    chain: Chain,
    freeze: Option<(Timestamp, Option<String>)>,
}

#[derive(Debug, Serialize)]
struct Spend {
    total: Sum,
    by_step: Vec<Amount>,
    agents: Ranking,
    counterparties: Ranking,
}

/// The largest few, and what the others come to.
#[derive(Debug, Default, Serialize)]
struct Ranking {
    top: Vec<(String, Sum)>,
    others: u64,
    rest: Sum,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
struct Sum {
    count: u64,
    amount: Amount,
}

/// Differences in count and amount, by kind, name and slot of time.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<(&'static str, String, i64), (i64, i128)>);

impl Changes {
    /// Adds a row to each total that it belongs in, or with a `sign` of -1 takes it out.
    pub(super) fn count(&mut self, row: &Row, day: Timestamp, sign: i64) {
        let mut add = |kind, name: String, slot: Timestamp, amount: Amount| {
            let change = self.0.entry((kind, name, slot.micros())).or_default();
            *change =
                (change.0 + sign, change.1 + i128::from(sign) * amount.atomic().cast_signed());
        };
        add(STATES, row.state.to_string(), day, Amount::ZERO);
        if row.state == State::Refused {
            add(REFUSED, row.control.to_string(), day, Amount::ZERO);
        } else if row.verdict.waits() {
            add(REVIEWED, row.control.to_string(), day, Amount::ZERO);
        }
        if row.allowed {
            let (agents, counterparties) = kinds(row.channel);
            add(SPEND, row.channel.to_string(), Calendar::hour_of(day, row.at), row.spent);
            add(agents, row.agent.to_string(), day, row.spent);
            add(counterparties, fold(&row.counterparty), day, row.spent);
        }
    }

    /// Amounts are added here, since they outgrow SQLite's integers.
    pub(super) fn save(self, db: &Connection) -> rusqlite::Result<()> {
        let mut get = db.prepare_cached(
            "SELECT count, amount FROM sums WHERE kind = ? AND name = ? AND slot = ?",
        )?;
        let mut put = db.prepare_cached("REPLACE INTO sums VALUES (?, ?, ?, ?, ?)")?;
        for ((kind, name, slot), change) in
            self.0.into_iter().filter(|(_, change)| *change != (0, 0))
        {
            let before =
                get.query_row(params![kind, name, slot], |row| Ok((row.get(0)?, row.get(1)?)));
            let (count, amount): (i64, [u8; 16]) = before.optional()?.unwrap_or_default();
            let amount = u128::from_be_bytes(amount).saturating_add_signed(change.1);
            put.execute(params![kind, name, slot, count + change.0, amount.to_be_bytes()])?;
        }
        Ok(())
    }
}

impl Index {
    /// The totals of a span. They are whole if the index [is current](Index::is_current).
    pub fn activity(&self, span: Span) -> Result<Activity, Error> {
        let now = self.now();
        let from = self.calendar.start(span, now);
        let steps = self.calendar.steps(span, self.begun.map_or(now, |(_, written)| written), now);
        let mut channels = BTreeMap::new();
        for &channel in Channel::ALL {
            let (mut total, mut by_step) = (Sum::default(), vec![Amount::ZERO; steps.starts.len()]);
            self.each_sum(SPEND, from, |name, slot, sum| {
                if name == channel.as_str() {
                    total.add(sum);
                    let step = steps.starts.partition_point(|&start| start <= slot).checked_sub(1);
                    if let Some(amount) = step.and_then(|step| by_step.get_mut(step)) {
                        *amount = amount.saturating_add(sum.amount);
                    }
                }
            })?;
            let (agents, counterparties) = kinds(channel);
            let (agents, counterparties) =
                (self.rank(agents, from, TOP)?, self.rank(counterparties, from, TOP)?);
            channels.insert(channel.as_str(), Spend { total, by_step, agents, counterparties });
        }
        Ok(Activity {
            as_of: now,
            step_seconds: steps.length.seconds(),
            steps: steps.starts,
            channels,
            states: self.rank(STATES, from, MAX_CONTROLS)?,
            refused: self.rank(REFUSED, from, MAX_CONTROLS)?,
            reviewed: self.rank(REVIEWED, from, MAX_CONTROLS)?,
            chain: self.chain(),
            freeze: self.freeze.clone(),
        })
    }

    fn rank(&self, kind: &str, from: Timestamp, places: usize) -> Result<Ranking, Error> {
        let mut ranking = Ranking::default();
        self.each_sum(kind, from, |name, _, sum| match ranking.top.last_mut() {
            Some((last, total)) if last == name => total.add(sum),
            _ => {
                if ranking.top.len() >= 16 * places {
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
        from: Timestamp,
        mut visit: impl FnMut(&str, Timestamp, Sum),
    ) -> Result<(), Error> {
        let sql = "SELECT name, slot, count, amount FROM sums WHERE kind = ? AND slot >= ? AND count > 0 ORDER BY name";
        let mut read = || {
            let mut select = self.db.prepare_cached(sql)?;
            let mut rows = select.query(params![kind, from.micros()])?;
            while let Some(row) = rows.next()? {
                let count = row.get::<_, i64>(2)?.unsigned_abs();
                let sum = Sum { count, amount: Amount::total(u128::from_be_bytes(row.get(3)?)) };
                visit(row.get_ref(0)?.as_str()?, Timestamp::from_micros(row.get(1)?), sum);
            }
            Ok::<_, rusqlite::Error>(())
        };
        read().map_err(fault)
    }
}

impl Ranking {
    fn keep(&mut self, places: usize) {
        self.top.sort_by_key(|(_, sum)| Reverse((sum.amount, sum.count)));
        for (_, sum) in self.top.drain(places.min(self.top.len())..) {
            self.others += 1;
            self.rest.add(sum);
        }
    }
}

impl Sum {
    fn add(&mut self, other: Self) {
        *self = Self {
            count: self.count + other.count,
            amount: self.amount.saturating_add(other.amount),
        };
    }
}

/// The kinds of a channel's totals by agent and by counterparty.
fn kinds(channel: Channel) -> (&'static str, &'static str) {
    match channel {
        Channel::External => ("external agent", "external counterparty"),
        Channel::Internal => ("internal agent", "internal counterparty"),
    }
}
