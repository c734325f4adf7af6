//! Deletes archived entries from the store, but for those that everyday commands read.

use crate::entry::Body;
use crate::session::Writing;
use crate::state::{Books, text_of};
use crate::store::{Access, CHUNK, CHUNK_BYTES, transact};
use crate::{Ledger, Recorded, Result};
use outlay_audit::Entry;

impl Ledger {
    /// Goes through the stored entries from `from` up to `end`, which are archived, in short
    /// transactions. Gives `end`.
    pub(super) fn prune(&mut self, mut from: u64, end: u64) -> Result<u64> {
        while from < end {
            let page = transact(&mut *self.store.live, Access::Read, |store| {
                store.entries_within(from, CHUNK, CHUNK_BYTES)
            })?;
            from = page.last().map_or(end, |(seq, _)| seq + 1);
            let read =
                |(seq, bytes)| Recorded::without_arguments(&Entry::parse(&text_of(seq, bytes)?)?);
            let archived = page.into_iter().filter(|(seq, _)| *seq < end).map(read);
            let archived = archived.collect::<Result<Vec<_>>>()?;
            self.in_session(Access::Write, Writing::Allowed, |session| {
                session.write(|books, _| {
                    let mut unused = Vec::new();
                    for entry in &archived {
                        if !is_in_use(books, entry)? {
                            unused.push(entry.seq);
                        }
                    }
                    books.remove_entries(&unused)
                })
            })?;
        }
        Ok(end)
    }
}

/// Whether deciding, closing an open action or a listing reads this entry.
fn is_in_use(books: &mut Books<'_>, entry: &Recorded) -> Result<bool> {
    Ok(match &entry.body {
        Body::Policy(change) => change.document.is_some(),
        Body::Grant(_) | Body::DeclareIntent(_) => true,
        Body::Freeze(_) => books.summary.frozen_by_entry == Some(entry.seq),
        body => match body.id() {
            Some(id) => books.record(id)?.is_some_and(|record| record.is_open()),
            None => false,
        },
    })
}
