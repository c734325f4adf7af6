//! The commands that only ask.

use crate::command::Page;
use crate::entry::Body;
use crate::plan::Planner;
use crate::respond;
use crate::state::{Declaration, decode, keys};
use crate::store::{Row, after};
use crate::view::{self, Overview, RaisedAlert};
use crate::{Error, Recorded, Result};
use outlay_core_types::{Duration, Event, Meter, Name, Per, Timestamp};
use outlay_protocol::parts;
use serde::de::DeserializeOwned;

const MAX_PAGE: usize = 1000;
/// Reviews carry their requests, so a page of large ones ends early.
const MAX_PAGE_FOOTPRINT: usize = 64 << 20;
/// How many buckets of each envelope, holds and alerts an overview shows.
const OVERVIEW_ROWS: usize = 20;

impl Planner<'_, '_> {
    pub(crate) fn overview(&mut self, warnings: Vec<String>) -> Result<Overview> {
        let (governor, now) = (self.governor()?, self.now);
        let envelopes = governor.envelopes(now);
        let observed = self.observed(&envelopes, governor.document())?;
        let budgets = envelopes.iter().map(|envelope| self.budget(envelope, OVERVIEW_ROWS));
        let budgets = budgets.collect::<Result<_>>()?;
        let summary = self.books.summary.clone();
        let first_alert =
            keys::numbered(keys::ALERTS, summary.alerts.saturating_sub(OVERVIEW_ROWS as u64));
        let alerts = self.books.scan(keys::ALERTS, &first_alert, OVERVIEW_ROWS)?;
        let (frozen_by, frozen_reason, frozen_at) =
            match summary.frozen_by_entry.map(|seq| self.books.entry(seq)).transpose()? {
                Some(Recorded { body: Body::Freeze(it), at, .. }) => (it.by, it.reason, Some(at)),
                _ => (None, None, None),
            };
        Ok(parts::Overview {
            now,
            policy: governor.name().clone(),
            policy_digest: governor.digest(),
            entries: summary.head.entries,
            frozen: summary.frozen,
            frozen_by,
            frozen_reason,
            frozen_at,
            budgets,
            observed,
            held: summary.held,
            holds: self.holds(&Page::first(OVERVIEW_ROWS))?.holds,
            pending: summary.pending,
            alerts: alerts
                .iter()
                .rev()
                .map(|(key, value)| decode(key, value))
                .collect::<Result<_>>()?,
            warnings,
        }
        .into())
    }

    pub(crate) fn reviews(&mut self, page: &Page) -> Result<view::Reviews> {
        let first_live = keys::pending(self.now.plus(Duration::from_micros(1)), 0);
        let (limit, mut rows) = self.rows_for(keys::PENDING, first_live, page)?;
        let (mut reviews, mut footprint) = (Vec::new(), 0);
        for (key, id) in rows.iter().take(limit) {
            let id: Name = decode(key, id)?;
            footprint += self.books.footprint(&id)?;
            if footprint > MAX_PAGE_FOOTPRINT && !reviews.is_empty() {
                break;
            }
            reviews.push(respond::in_full(&self.books.action(&id)?, self.now));
        }
        let next = cut_page(&mut rows, reviews.len(), |(key, _)| key.clone());
        Ok(parts::Reviews { reviews, next }.into())
    }

    pub(crate) fn holds(&mut self, page: &Page) -> Result<view::Holds> {
        let (limit, last) = read_page(keys::HOLDS, page)?;
        let last = last.map(|key| keys::number_of(keys::HOLDS, &key).ok_or_else(bad_cursor));
        let from = last.transpose()?.map_or(0, |last| last.saturating_add(1));
        let mut seqs = self.books.held_from(from, limit + 1)?;
        let next = cut_page(&mut seqs, limit, |&seq| keys::numbered(keys::HOLDS, seq));
        let hold = |seq: u64| {
            let tracked = self.books.action_at(seq)?;
            let (action, since) =
                (tracked.action(), tracked.time_of(Event::Allowed).unwrap_or_default());
            Ok(parts::Hold {
                id: tracked.id.clone(),
                agent: action.agent.clone(),
                channel: action.channel,
                amount: action.amount,
                counterparty: action.counterparty.clone(),
                tool: action.tool.clone(),
                claimed: tracked.record.claimed,
                since,
                held_seconds: self.now.since(since).seconds(),
            }
            .into())
        };
        Ok(parts::Holds { holds: seqs.into_iter().map(hold).collect::<Result<_>>()?, next }.into())
    }

    pub(crate) fn alerts(&mut self, page: &Page) -> Result<view::Alerts> {
        let (alerts, next) = self.page::<RaisedAlert>(keys::ALERTS, page)?;
        Ok(parts::Alerts { alerts, next }.into())
    }

    pub(crate) fn agents(&mut self, page: &Page) -> Result<view::Agents> {
        let (agents, next) = self.page(keys::AGENTS, page)?;
        Ok(parts::Agents { agents, next }.into())
    }

    pub(crate) fn intents(&mut self, page: &Page) -> Result<view::Intents> {
        let (declarations, next) = self.page::<Declaration>(keys::INTENTS, page)?;
        let meter = Meter::new(Event::Allowed, None, Per::Intent).id();
        let intent = |Declaration { intent, seq }| {
            let used = self.books.tally(meter, &intent.intent, Timestamp::EPOCH)?.amount;
            let purpose = if let Body::DeclareIntent(body) = self.books.entry(seq)?.body {
                body.purpose
            } else {
                None
            };
            Ok(parts::IntentUse { intent, purpose, used }.into())
        };
        Ok(parts::Intents {
            intents: declarations.into_iter().map(intent).collect::<Result<_>>()?,
            next,
        }
        .into())
    }

    /// A cursor is the last key, in hexadecimal.
    pub(crate) fn page<T: DeserializeOwned>(
        &mut self,
        table: &[u8],
        page: &Page,
    ) -> Result<(Vec<T>, Option<String>)> {
        let (limit, mut rows) = self.rows_for(table, Vec::new(), page)?;
        let next = cut_page(&mut rows, limit, |(key, _)| key.clone());
        Ok((rows.iter().map(|(key, value)| decode(key, value)).collect::<Result<_>>()?, next))
    }

    /// A page's limit and its rows from the key `start` on, with one more if another page follows.
    fn rows_for(&mut self, table: &[u8], start: Vec<u8>, page: &Page) -> Result<(usize, Vec<Row>)> {
        let (limit, last) = read_page(table, page)?;
        let from = start.max(last.as_deref().map(after).unwrap_or_default());
        Ok((limit, self.books.scan(table, &from, limit + 1)?))
    }
}

/// How many rows are asked for, and the last key of the page before.
fn read_page(table: &[u8], page: &Page) -> Result<(usize, Option<Vec<u8>>)> {
    let limit = page.limit.unwrap_or(MAX_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        return Err(Error::invalid(format!("limit must be from 1 to {MAX_PAGE}")));
    }
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let key = |cursor: &str| {
        let key: Option<Vec<u8>> = cursor.as_bytes().chunks(2).map(byte).collect();
        key.filter(|key| key.starts_with(table) && key.len() < 1000).ok_or_else(bad_cursor)
    };
    Ok((limit, page.after.as_deref().map(key).transpose()?))
}

/// Cuts `rows` to a page, and gives the cursor of the next page if there were more.
fn cut_page<T>(rows: &mut Vec<T>, limit: usize, key: impl Fn(&T) -> Vec<u8>) -> Option<String> {
    let more = rows.len() > limit;
    rows.truncate(limit);
    let last = rows.last().filter(|_| more)?;
    Some(key(last).iter().map(|byte| format!("{byte:02x}")).collect())
}

fn bad_cursor() -> Error {
    Error::invalid("after is not the `next` of an earlier page")
}
