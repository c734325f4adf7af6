//! Reads rows ahead of the commands that need them, in one question to the store.
//!
//! Servers that share a store empty each other's caches. Were each row then read when it is needed,
//! the write lock would be held for a round trip each.

use super::cache::{Codec, Rows};
use super::counters::series_key;
use super::{Books, keys};
use crate::store::Table;
use crate::{Command, Result};
use outlay_core_types::{Action, Case, Request, Standing, Timestamp};

impl Books<'_> {
    /// Reads the rows that the last transaction used, if the cache has been emptied since.
    pub(crate) fn prefetch_used(&mut self) -> Result<()> {
        let keys = std::mem::take(&mut self.cache.used_before);
        self.prefetch(keys)
    }

    /// Reads the records of these commands' actions and, where questions are dear, their counters.
    pub(crate) fn prefetch_for(&mut self, commands: &[Command]) -> Result<()> {
        let ids = commands
            .iter()
            .filter_map(Command::id)
            .filter(|id| id.len() <= Request::MAX_NAME_BYTES);
        let mut keys: Vec<_> = ids.map(|id| keys::named(keys::ACTIONS, id)).collect();
        let policy = self.active_policy()?.filter(|_| self.store.is_remote()).unwrap_or_default();
        let meters = &policy.meters;
        for command in commands.iter().filter(|_| !meters.is_empty()) {
            let Command::Authorize(request) = command else { continue };
            // The buckets of an agent's team and ancestors are read when they are needed.
            let (action, standing) =
                (Action::under(request, policy.semantics), Standing::default());
            let case = Case::new(&action, &standing, Timestamp::EPOCH);
            for kept in meters {
                kept.1.each_bucket(&case, |bucket| {
                    let key = series_key(&mut self.cache.key, kept, bucket);
                    if !self.cache.series.has(key) {
                        keys.push(key.into());
                    }
                });
            }
        }
        self.prefetch(keys)
    }

    fn prefetch(&mut self, mut keys: Vec<Vec<u8>>) -> Result<()> {
        keys.retain(|key| !self.cache.rows.has(key));
        if keys.len() < 2 {
            return Ok(());
        }
        keys.sort_unstable();
        keys.dedup();
        let values = self.store.get_many(Table::State, &keys)?;
        for (key, value) in keys.into_iter().zip(values) {
            match keys::part_of(&key) {
                Some(keys::Part::Series) => remember(&mut self.cache.series, key, value),
                Some(keys::Part::Page) => remember(&mut self.cache.pages, key, value),
                _ => remember(&mut self.cache.rows, key, value),
            }
        }
        Ok(())
    }
}

/// A damaged row is left for whoever needs it to report.
fn remember<T: Codec>(rows: &mut Rows<T>, key: Vec<u8>, value: Option<Vec<u8>>) {
    match value.map(T::decode) {
        Some(None) => {}
        _ if rows.has(&key) => {}
        value => rows.fill(key, value.flatten()),
    }
}
