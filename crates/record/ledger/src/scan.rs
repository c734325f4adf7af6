//! Reads a journal from end to end in bounded memory, and in short transactions.

use crate::store::{Access, CHUNK, CHUNK_BYTES, Store, transact};
use crate::{Code, Error, Result};
use outlay_core_types::Json;

/// Enough lines to keep several cores busy.
const STEP_BYTES: usize = 2 << 20;
/// What the entries that are held parsed at one time may take, unless it is only one.
pub(crate) const MAX_FOOTPRINT: usize = 24 << 20;

/// A place in the journal.
pub(crate) struct Cursor {
    from: u64,
    end: u64,
    /// Damage that was met after some lines, and is reported once those have been checked.
    damage: Option<Error>,
}

impl Cursor {
    /// Goes from the first entry up to, and not including, the entry `end`.
    pub(crate) fn up_to(end: u64) -> Self {
        Self { from: 0, end, damage: None }
    }

    /// The next lines, or `None` at the end. `read` gives a page from an entry on.
    pub(crate) fn next_lines(
        &mut self,
        mut read: impl FnMut(u64) -> Result<Vec<(u64, Vec<u8>)>>,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let (mut lines, mut bytes) = (Vec::new(), 0);
        while bytes < STEP_BYTES && self.from < self.end && self.damage.is_none() {
            match read(self.from) {
                Ok(mut entries) => {
                    entries.retain(|(seq, _)| *seq < self.end);
                    let Some((last, _)) = entries.last() else { break };
                    self.from = last.saturating_add(1);
                    bytes += entries.iter().map(|(_, line)| line.len().max(1)).sum::<usize>();
                    lines.extend(entries.into_iter().map(|(_, line)| line));
                }
                Err(error) if error.code == Code::Damaged => self.damage = Some(error),
                Err(error) => return Err(error),
            }
        }
        if lines.is_empty() { self.damage.take().map_or(Ok(None), Err) } else { Ok(Some(lines)) }
    }
}

/// One page, in a transaction of its own. Entries are only ever added, so pages from different
/// instants fit together, and one long transaction would keep the store from reusing its log.
pub(crate) fn page(store: &mut dyn Store, from: u64, limit: usize) -> Result<Vec<(u64, Vec<u8>)>> {
    transact(store, Access::Read, |store| store.entries_within(from, limit.min(CHUNK), CHUNK_BYTES))
}

/// Splits lines into runs that may be held parsed together.
pub(crate) fn runs<T>(lines: &[T], text: impl Fn(&T) -> &[u8]) -> impl Iterator<Item = &[T]> {
    let mut rest = lines;
    std::iter::from_fn(move || {
        let mut total = 0;
        let fits = |line: &&T| {
            total += Json::footprint(text(line));
            total <= MAX_FOOTPRINT
        };
        let length = rest.iter().take_while(fits).count().max(1);
        let run;
        (run, rest) = rest.split_at_checked(length)?;
        Some(run)
    })
}
