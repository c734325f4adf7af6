//! Compares stored projections with rebuilt ones.

use crate::scan::Cursor;
use crate::seen::Seen;
use crate::state::{Filling, Summary, decode, keys, read_summary};
use crate::store::{
    Access, CHUNK, CHUNK_BYTES, Row, Store, Table, after, each_chunk, end_of, transact,
};
use crate::{Code, Result};
use outlay_audit::{ChainCheck, Problem, ProblemKind};
use std::{cmp::Ordering, collections::VecDeque};

/// What a store held at one instant. It is taken first, so that the long part of an audit needs no
/// transaction, during which the store could not reuse its log.
pub(super) struct Stored {
    /// The number after the journal's last.
    end: u64,
    /// The totals, or the damage that was met, which is reported after the entries' problems.
    summary: Result<Summary>,
    /// Fails if the journal has gone back.
    continuity: Result<()>,
}

impl Stored {
    /// Also copies the projections into the side table of `scratch`.
    pub(super) fn read(
        store: &mut dyn Store,
        seen: Seen,
        scratch: Option<&mut dyn Store>,
    ) -> Result<Self> {
        let mut end = u64::MAX;
        let read = transact(store, Access::Read, |store| {
            end = store.last_entry()?.map_or(0, |(last, _)| last.saturating_add(1));
            let summary = read_summary(store)?;
            if let Some(scratch) = scratch {
                each_chunk(store, Table::State, |rows| {
                    transact(scratch, Access::Write, |scratch| scratch.write(Table::Side, rows))
                })?;
            }
            // A journal that is shorter than its totals is reported as that.
            let continuity = match summary.head.entries == end {
                true => seen.check(store, &summary.head),
                false => Ok(()),
            };
            Ok(Self { end, summary: Ok(summary), continuity })
        });
        match read {
            Err(damage) if damage.code == Code::Damaged => {
                Ok(Self { end, summary: Err(damage), continuity: Ok(()) })
            }
            read => read,
        }
    }

    /// How many erasures the totals count. `None` if they cannot be read.
    pub(super) fn erased(&self) -> Option<u64> {
        self.summary.as_ref().ok().map(|summary| summary.erased)
    }

    pub(super) fn cursor(&self) -> Cursor {
        Cursor::up_to(self.end)
    }

    /// Reports a journal that is shorter or longer than its totals say, or has gone back.
    pub(super) fn compare_length(&self, chain: &mut ChainCheck) -> Result<()> {
        let (counted, entries) = (self.summary.clone()?.head.entries, chain.entries());
        if counted != entries {
            let detail =
                format!("the journal has {entries} entries, and its totals count {counted}");
            chain.report(Problem::new(ProblemKind::Projection, None, detail));
        }
        self.continuity.clone()
    }

    /// Reports each row in which the copied projections differ from those rebuilt in `scratch`.
    pub(super) fn compare(&self, scratch: &mut dyn Store, chain: &mut ChainCheck) -> Result<()> {
        self.compare_length(chain)?;
        projections(self.summary.clone()?, scratch, chain)
    }
}

fn projections(summary: Summary, scratch: &mut dyn Store, chain: &mut ChainCheck) -> Result<()> {
    let mut report = |key: &[u8], what: &str| {
        chain.report(Problem::new(
            ProblemKind::Projection,
            None,
            format!("{} {what}", keys::describe(key)),
        ));
    };
    const DIFFERS: &str = "differs from what the journal gives";
    if (Summary { rebuilds: 0, ..summary }) != read_summary(scratch)? {
        report(keys::SUMMARY, DIFFERS);
    }
    let (mut stored, mut rebuilt) = (Rows::of(Table::Side), Rows::of(Table::State));
    // Counters that are being filled ahead follow from no entry yet, and nothing is decided on them.
    if let Some(row) = scratch.get(Table::Side, keys::FILLING)? {
        let meters = decode::<Filling>(keys::FILLING, &row)?.into_iter();
        stored.skipped = meters.map(|(meter, _)| keys::apart(meter.id())).collect();
        stored.skipped.push(keys::FILLING.into());
    }
    let (mut left, mut right) = (stored.next(scratch)?, rebuilt.next(scratch)?);
    loop {
        let order = match (&left, &right) {
            (None, None) => return Ok(()),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some((left, _)), Some((right, _))) => left.cmp(right),
        };
        match (order, &left, &right) {
            (Ordering::Less, Some((key, _)), _) => {
                report(key, "is stored, and the journal does not give it")
            }
            (Ordering::Greater, _, Some((key, _))) => report(key, "is missing"),
            (_, Some((key, _)), _) if left != right && key != keys::SUMMARY => report(key, DIFFERS),
            _ => {}
        }
        if order.is_le() {
            left = stored.next(scratch)?;
        }
        if order.is_ge() {
            right = rebuilt.next(scratch)?;
        }
    }
}

/// A whole table, in order.
struct Rows {
    table: Table,
    from: Vec<u8>,
    ready: VecDeque<Row>,
    /// Rows that begin with one of these are left out.
    skipped: Vec<Vec<u8>>,
}

impl Rows {
    fn of(table: Table) -> Self {
        Self { table, from: Vec::new(), ready: VecDeque::new(), skipped: Vec::new() }
    }

    fn next(&mut self, store: &mut dyn Store) -> Result<Option<Row>> {
        while self.ready.is_empty() {
            let end = end_of(&[]);
            self.ready =
                store.scan_within(self.table, &self.from, &end, CHUNK, CHUNK_BYTES)?.into();
            let Some((last, _)) = self.ready.back() else { break };
            self.from = after(last);
            self.ready
                .retain(|(key, _)| !self.skipped.iter().any(|prefix| key.starts_with(prefix)));
        }
        Ok(self.ready.pop_front())
    }
}
