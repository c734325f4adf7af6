//! Compares stored projections with rebuilt ones.

use crate::Result;
use crate::state::{Summary, keys, read_summary};
use crate::store::{CHUNK, Row, Store, Table, after, end_of};
use outlay_audit::{ChainCheck, Problem, ProblemKind};
use std::{cmp::Ordering, collections::VecDeque};

/// Reports a journal that is shorter or longer than its totals say.
pub(super) fn length(stored: &mut dyn Store, chain: &mut ChainCheck) -> Result<()> {
    let (counted, entries) = (read_summary(stored)?.head.entries, chain.entries());
    if counted != entries {
        let detail = format!("the journal has {entries} entries, and its totals count {counted}");
        chain.report(Problem::new(ProblemKind::Projection, None, detail));
    }
    Ok(())
}

pub(super) fn projections(
    stored: &mut dyn Store,
    rebuilt: &mut dyn Store,
    chain: &mut ChainCheck,
) -> Result<()> {
    length(stored, chain)?;
    let mut report = |key: &[u8], what: &str| {
        chain.report(Problem::new(
            ProblemKind::Projection,
            None,
            format!("{} {what}", keys::describe(key)),
        ));
    };
    const DIFFERS: &str = "differs from what the journal gives";
    if (Summary { rebuilds: 0, ..read_summary(stored)? }) != read_summary(rebuilt)? {
        report(keys::SUMMARY, DIFFERS);
    }
    let (mut stored, mut rebuilt) = (Rows::new(stored), Rows::new(rebuilt));
    let (mut left, mut right) = (stored.next()?, rebuilt.next()?);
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
            left = stored.next()?;
        }
        if order.is_ge() {
            right = rebuilt.next()?;
        }
    }
}

/// A whole state table, in order.
struct Rows<'a> {
    store: &'a mut dyn Store,
    from: Vec<u8>,
    ready: VecDeque<Row>,
}

impl<'a> Rows<'a> {
    fn new(store: &'a mut dyn Store) -> Self {
        Self { store, from: Vec::new(), ready: VecDeque::new() }
    }

    fn next(&mut self) -> Result<Option<Row>> {
        if self.ready.is_empty() {
            self.ready = self.store.scan(Table::State, &self.from, &end_of(&[]), CHUNK)?.into();
            if let Some((last, _)) = self.ready.back() {
                self.from = after(last);
            }
        }
        Ok(self.ready.pop_front())
    }
}
