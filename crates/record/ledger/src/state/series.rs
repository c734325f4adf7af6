//! One bucket's events over time, from which any window's total can be read exactly.
//!
//! A series is an append-only tree of sums. Its right edge is one row; whenever a level of that
//! edge fills up, it becomes a page, and one node on the level above. A total, or a correction to
//! an old event, visits at most one page for each level: four for a million events.

use super::cache::{Codec, Rows};
use super::{keys, unreadable};
use crate::store::Store;
use crate::{Error, Result};
use outlay_core_types::{Amount, Tally, Timestamp};

const FANOUT: usize = 16;
/// Sixteen levels hold 2^64 events. A deeper tree is a damaged one.
const MAX_LEVELS: usize = 16;

/// The events of one instant, or the sum of a page.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    last_at: i64,
    count: u64,
    amount: u128,
    /// Zero for an instant.
    page: u64,
}

#[derive(Debug, Default)]
pub(super) struct Series {
    first_at: i64,
    /// The newest events are on level 0; each level above holds older ones.
    levels: Vec<Vec<Node>>,
}

#[derive(Debug, Default)]
pub(super) struct Page(Vec<Node>);

/// Where one meter's pages are kept.
pub(super) struct Pages<'a> {
    pub(super) store: &'a mut dyn Store,
    pub(super) rows: &'a mut Rows<Page>,
    /// How many pages the ledger has ever made.
    pub(super) made: &'a mut u64,
    pub(super) meter: u32,
}

impl Pages<'_> {
    fn key(&self, page: u64) -> Vec<u8> {
        keys::numbered(&keys::pages_of(self.meter), page)
    }
}

impl Series {
    /// Adds an event, which is no older than the last.
    pub(super) fn add(&mut self, at: Timestamp, amount: Amount, pages: &mut Pages<'_>) {
        let (at, amount) = (at.micros(), amount.atomic());
        match self.levels.first_mut().and_then(|newest| newest.last_mut()) {
            Some(last) if last.last_at >= at => {
                last.count = last.count.saturating_add(1);
                last.amount = last.amount.saturating_add(amount);
                return;
            }
            Some(_) => {}
            None => self.first_at = at,
        }
        let mut rising = Node { last_at: at, count: 1, amount, page: 0 };
        for level in &mut self.levels {
            if level.len() < FANOUT {
                return level.push(rising);
            }
            let full = std::mem::replace(level, vec![rising]);
            *pages.made += 1;
            rising = Node { page: *pages.made, ..sum(&full) };
            pages.rows.set(pages.key(rising.page), Some(Page(full)));
        }
        self.levels.push(vec![rising]);
    }

    /// The events from `since` on.
    pub(super) fn since(&self, since: Timestamp, pages: &mut Pages<'_>) -> Result<Tally> {
        let since = since.micros();
        let mut total = Node::default();
        let mut straddling = gather(self.levels.iter().rev().flatten(), since, &mut total);
        for _ in 0..MAX_LEVELS {
            match straddling {
                Some(node) if node.page != 0 && since > self.first_at => {
                    let key = pages.key(node.page);
                    let page =
                        pages.rows.get(pages.store, &key)?.ok_or_else(|| unreadable(&key))?;
                    straddling = gather(page.0.iter(), since, &mut total);
                }
                whole => {
                    let total = sum([total].iter().chain(&whole));
                    return Ok(Tally { count: total.count, amount: Amount::total(total.amount) });
                }
            }
        }
        Err(unreadable(keys::PAGES))
    }

    /// Changes the amount of an event that was added at `at`.
    pub(super) fn correct(
        &mut self,
        at: Timestamp,
        from: Amount,
        to: Amount,
        pages: &mut Pages<'_>,
    ) -> Result<()> {
        let missing = || Error::damaged("a counter lacks an amount that was added to it");
        let correct = |mut nodes: &mut dyn Iterator<Item = &mut Node>| {
            let node = (&mut nodes).find(|node| node.last_at >= at.micros())?;
            node.amount = node.amount.checked_sub(from.atomic())?.checked_add(to.atomic())?;
            Some(node.page)
        };
        let mut page = correct(&mut self.levels.iter_mut().rev().flatten()).ok_or_else(missing)?;
        for _ in 0..MAX_LEVELS {
            if page == 0 {
                return Ok(());
            }
            let key = pages.key(page);
            let nodes = pages.rows.edit(pages.store, &key)?.as_mut().ok_or_else(missing)?;
            page = correct(&mut nodes.0.iter_mut()).ok_or_else(missing)?;
        }
        Err(missing())
    }
}

/// Adds to `total` the nodes that lie wholly in the window, and gives the one that may not.
fn gather<'a>(
    oldest_first: impl Iterator<Item = &'a Node>,
    since: i64,
    total: &mut Node,
) -> Option<Node> {
    let mut inside = oldest_first.skip_while(|node| node.last_at < since);
    let first = inside.next().copied();
    *total = sum([*total, sum(inside)].iter());
    first
}

fn sum<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> Node {
    nodes.into_iter().fold(Node::default(), |total, node| Node {
        last_at: node.last_at,
        count: total.count.saturating_add(node.count),
        amount: total.amount.saturating_add(node.amount),
        page: 0,
    })
}

impl Codec for Series {
    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(16 + 192 * self.levels.len());
        put(&mut out, self.first_at.unsigned_abs().into());
        let mut previous = self.first_at;
        self.levels.iter().rev().for_each(|level| put_nodes(&mut out, level, &mut previous));
        out
    }

    fn decode(bytes: Vec<u8>) -> Option<Self> {
        let mut bytes = bytes.iter();
        let first_at = take(&mut bytes)?;
        let (mut levels, mut previous) = (Vec::new(), first_at);
        while bytes.len() > 0 {
            levels.push(take_nodes(&mut bytes, &mut previous)?);
        }
        levels.reverse();
        (1..=MAX_LEVELS).contains(&levels.len()).then_some(Self { first_at, levels })
    }
}

impl Codec for Page {
    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(192);
        put_nodes(&mut out, &self.0, &mut 0);
        out
    }

    fn decode(bytes: Vec<u8>) -> Option<Self> {
        take_nodes(&mut bytes.iter(), &mut 0).map(Self)
    }
}

/// The number of nodes, then for each its distance in time from the one before, count, amount and page.
fn put_nodes(out: &mut Vec<u8>, nodes: &[Node], previous: &mut i64) {
    put(out, nodes.len() as u128);
    for node in nodes {
        let distance = node.last_at.abs_diff(std::mem::replace(previous, node.last_at));
        [distance.into(), node.count.into(), node.amount, node.page.into()]
            .into_iter()
            .for_each(|n| put(out, n));
    }
}

fn take_nodes(bytes: &mut std::slice::Iter<'_, u8>, previous: &mut i64) -> Option<Vec<Node>> {
    let length = take::<usize>(bytes).filter(|length| (1..=FANOUT).contains(length))?;
    let node = |_| {
        *previous = previous.checked_add(take(bytes)?)?;
        Some(Node {
            last_at: *previous,
            count: take(bytes)?,
            amount: take(bytes)?,
            page: take(bytes)?,
        })
    };
    (0..length).map(node).collect()
}

/// LEB128.
fn put(out: &mut Vec<u8>, mut number: u128) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take<T: TryFrom<u128>>(bytes: &mut std::slice::Iter<'_, u8>) -> Option<T> {
    let mut number = 0u128;
    for shift in (0..128).step_by(7) {
        let byte = bytes.next()?;
        number |= u128::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return number.try_into().ok();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::MemoryStore;

    #[test]
    fn every_window_of_a_deep_series_matches_a_plain_sum() {
        let (mut store, mut rows, mut made) = (MemoryStore::default(), Rows::default(), 0);
        let mut pages = Pages { store: &mut store, rows: &mut rows, made: &mut made, meter: 1 };
        let (mut series, mut events) = (Series::default(), Vec::new());
        let mut seed = 7u64;
        let mut next = |below: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) % below
        };
        let mut now = 1000;
        for _ in 0..7000 {
            now += next(3) as i64;
            events.push((Timestamp::from_micros(now), Amount::total(next(1000).into())));
            series.add(events[events.len() - 1].0, events[events.len() - 1].1, &mut pages);

            let index = next(events.len() as u64) as usize;
            let (at, from) = events[index];
            events[index].1 = Amount::total(next(1000).into());
            series.correct(at, from, events[index].1, &mut pages).unwrap();

            if next(10) == 0 {
                series = Series::decode(series.encode()).unwrap();
                let since = Timestamp::from_micros(995 + next(now as u64 - 990) as i64);
                let inside = || events.iter().filter(|(at, _)| *at >= since);
                let amount = Amount::total(inside().map(|(_, amount)| amount.atomic()).sum());
                assert_eq!(
                    series.since(since, &mut pages).unwrap(),
                    Tally { count: inside().count() as u64, amount }
                );
            }
        }
        assert_eq!(series.levels.len(), 4);
    }
}
