//! One webhook's deliveries, in the side table, ordered by when each is due.
//!
//! Every change is made under the store's write lock, so servers that share a ledger add each event
//! once, and one at a time holds it.

use super::Hook;
use crate::stored;
use outlay::types::Timestamp;
use outlay::{Error, ledger::SideTable};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

pub(super) struct Outbox {
    cursor: String,
    deliveries: String,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    /// Every event before this entry has been added.
    next: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Delivery {
    pub(super) id: String,
    pub(super) body: String,
    pub(super) created: Timestamp,
    pub(super) attempts: u32,
    seq: u64,
    due: Timestamp,
}

impl Outbox {
    pub(super) fn of(hook: &Hook) -> Self {
        let prefix = format!("webhook/{}/", hook.digest());
        Self { cursor: format!("{prefix}cursor"), deliveries: format!("{prefix}due/") }
    }

    /// The first entry that has not been searched: `start`, if none ever was.
    pub(super) fn open(&self, side: &mut SideTable<'_>, start: u64) -> Result<u64, Error> {
        match side.get(&self.cursor)? {
            Some(row) => Ok(stored::decode::<Cursor>("a webhook's place", VERSION, &row)?.next),
            None => self.advance(side, start),
        }
    }

    /// Adds the events (entry, id, body) from before `next` that nobody has, and gives the new place.
    pub(super) fn add(
        &self,
        side: &mut SideTable<'_>,
        events: Vec<(u64, String, String)>,
        next: u64,
        now: Timestamp,
    ) -> Result<u64, Error> {
        let added = self.open(side, 0)?;
        for (seq, id, body) in events.into_iter().filter(|(seq, ..)| *seq >= added) {
            self.put(side, &Delivery { id, body, created: now, attempts: 0, seq, due: now })?;
        }
        self.advance(side, next.max(added))
    }

    pub(super) fn due(
        &self,
        side: &mut SideTable<'_>,
        now: Timestamp,
    ) -> Result<Option<Delivery>, Error> {
        let first = side.scan(&self.deliveries, None, 1)?.pop();
        let first = first.map(|(_, row)| stored::decode::<Delivery>("a webhook", VERSION, &row));
        Ok(first.transpose()?.filter(|delivery| delivery.due <= now))
    }

    /// Takes a delivery that is due. If its taker dies, it is due again at `until`.
    pub(super) fn lease(
        &self,
        side: &mut SideTable<'_>,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<Option<Delivery>, Error> {
        let Some(due) = self.due(side, now)? else { return Ok(None) };
        side.delete(&self.key(&due))?;
        let leased = Delivery { due: until, attempts: due.attempts.saturating_add(1), ..due };
        self.put(side, &leased).map(|()| Some(leased))
    }

    /// Ends a lease, unless it has passed to another server.
    pub(super) fn finish(
        &self,
        side: &mut SideTable<'_>,
        leased: &Delivery,
        again: Option<Timestamp>,
    ) -> Result<(), Error> {
        let key = self.key(leased);
        let still_ours = side.get(&key)?.is_some();
        side.delete(&key)?;
        let Some(due) = again.filter(|_| still_ours) else { return Ok(()) };
        self.put(
            side,
            &Delivery { id: leased.id.clone(), body: leased.body.clone(), due, ..*leased },
        )
    }

    fn advance(&self, side: &mut SideTable<'_>, next: u64) -> Result<u64, Error> {
        side.put(&self.cursor, &stored::encode(VERSION, &Cursor { next })?).map(|()| next)
    }

    fn put(&self, side: &mut SideTable<'_>, delivery: &Delivery) -> Result<(), Error> {
        side.put(&self.key(delivery), &stored::encode(VERSION, delivery)?)
    }

    fn key(&self, Delivery { due, seq, id, .. }: &Delivery) -> String {
        format!("{}{due}/{seq:020}/{id}", self.deliveries)
    }
}
