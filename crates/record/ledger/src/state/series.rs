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

/// Where one series keeps its pages.
pub(super) struct Pages<'a> {
    pub(super) store: &'a mut dyn Store,
    pub(super) rows: &'a mut Rows<Page>,
    pub(super) numbering: Numbering<'a>,
}

/// How pages get their numbers and keys.
pub(super) enum Numbering<'a> {
    /// In the order in which the whole ledger made them. `made` counts those.
    ByLedger { meter: u32, made: &'a mut u64 },
    /// By their place in the series with this key, whenever and in whatever order they were made.
    BySeries(&'a [u8]),
}

impl Pages<'_> {
    fn key(&self, page: u64) -> Vec<u8> {
        match self.numbering {
            Numbering::ByLedger { meter, .. } => keys::numbered(&keys::pages_of(meter), page),
            Numbering::BySeries(series) => keys::page_of_series(series, page),
        }
    }

    /// The number for a new page on a level, whose last event is at `last_at`. It is never zero.
    fn next_number(&mut self, level: usize, last_at: i64) -> u64 {
        match &mut self.numbering {
            Numbering::ByLedger { made, .. } => {
                **made += 1;
                **made
            }
            Numbering::BySeries(_) => last_at.unsigned_abs() * MAX_LEVELS as u64 + level as u64 + 1,
        }
    }
}

impl Series {
    /// Adds an event, which is no older than the last.
    pub(super) fn add(&mut self, at: Timestamp, event: Tally, pages: &mut Pages<'_>) {
        let (at, count, amount) = (at.micros(), event.count, event.amount.atomic());
        match self.levels.first_mut().and_then(|newest| newest.last_mut()) {
            Some(last) if last.last_at >= at => {
                last.count = last.count.saturating_add(count);
                last.amount = last.amount.saturating_add(amount);
                return;
            }
            Some(_) => {}
            None => self.first_at = at,
        }
        let mut rising = Node { last_at: at, count, amount, page: 0 };
        for (height, level) in self.levels.iter_mut().enumerate() {
            if level.len() < FANOUT {
                return level.push(rising);
            }
            let full = std::mem::replace(level, vec![rising]);
            rising = sum(&full);
            rising.page = pages.next_number(height, rising.last_at);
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

    /// Changes what an event that was added at `at` counts for.
    pub(super) fn correct(
        &mut self,
        at: Timestamp,
        from: Tally,
        to: Tally,
        pages: &mut Pages<'_>,
    ) -> Result<()> {
        let missing = || Error::damaged("a counter lacks an amount that was added to it");
        let correct = |mut nodes: &mut dyn Iterator<Item = &mut Node>| {
            let node = (&mut nodes).find(|node| node.last_at >= at.micros())?;
            let others = node.amount.checked_sub(from.amount.atomic())?;
            node.amount = others.checked_add(to.amount.atomic())?;
            node.count = node.count.checked_sub(from.count)?.checked_add(to.count)?;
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
pub(super) fn put(out: &mut Vec<u8>, mut number: u128) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn take<T: TryFrom<u128>>(bytes: &mut std::slice::Iter<'_, u8>) -> Option<T> {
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
        check_every_window(Numbering::ByLedger { meter: 1, made: &mut 0 });
        check_every_window(Numbering::BySeries(&[b'u'; 20]));
    }

    fn check_every_window(numbering: Numbering<'_>) {
        let (mut store, mut rows) = (MemoryStore::default(), Rows::default());
        let mut pages = Pages { store: &mut store, rows: &mut rows, numbering };
        let tally = |n: u64| Tally { count: n % 2, amount: Amount::total(n.into()) };
        let (mut series, mut events) = (Series::default(), Vec::new());
        let mut seed = 7u64;
        let mut next = |below: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) % below
        };
        let mut now = 1000;
        for _ in 0..7000 {
            now += next(3) as i64;
            events.push((Timestamp::from_micros(now), tally(next(1000))));
            series.add(events[events.len() - 1].0, events[events.len() - 1].1, &mut pages);

            let index = next(events.len() as u64) as usize;
            let (at, from) = events[index];
            events[index].1 = tally(next(1000));
            series.correct(at, from, events[index].1, &mut pages).unwrap();

            if next(10) == 0 {
                series = Series::decode(series.encode()).unwrap();
                let since = Timestamp::from_micros(995 + next(now as u64 - 990) as i64);
                let inside = || events.iter().filter(|(at, _)| *at >= since);
                let amount = Amount::total(inside().map(|(_, tally)| tally.amount.atomic()).sum());
                assert_eq!(
                    series.since(since, &mut pages).unwrap(),
                    Tally { count: inside().map(|(_, tally)| tally.count).sum(), amount }
                );
            }
        }
        assert_eq!(series.levels.len(), 4);
    }
}
