//! Tells other systems of pending reviews and budget alerts.
//!
//! Events are read from the journal, so none is lost between a commit and a crash, and those of
//! other processes are sent too.

mod event;
mod hook;
mod outbox;

pub(crate) use hook::Hook;

use crate::Service;
use outbox::{Delivery, Outbox};
use outlay::ledger::{Ledger, store::Access};
use outlay::types::Duration as Length;
use outlay::{Error, Home};
use serde_json::json;
use std::time::Duration;

const POLL: Duration = Duration::from_millis(200);
const AFTER_A_FAULT: Duration = Duration::from_secs(2);
const ENTRIES_AT_A_TIME: usize = 32;
/// How many entries are searched between two deliveries.
const ENTRIES_IN_A_TURN: u64 = 4096;
/// Progress that found no event is stored only this often: it costs a sync.
const UNSTORED_ENTRIES: u64 = 50_000;
const MAX_RETRY_SECONDS: i64 = 600;
const GIVE_UP_AFTER: Length = Length::from_seconds(3 * 86_400);

/// Serves one webhook, on a thread of its own so that a slow one delays no other.
pub(crate) struct Courier {
    hook: Hook,
    outbox: Outbox,
    service: Service,
    reader: Ledger,
    /// The first entry that has not been searched.
    searched: u64,
    stored: u64,
}

impl Courier {
    /// A webhook that is new to the ledger starts at the journal's end.
    pub(crate) fn new(hook: Hook, home: &Home, service: Service) -> Result<Self, Error> {
        let (outbox, mut reader) = (Outbox::of(&hook), home.connect()?);
        let end = reader.head()?.entries;
        let stored = reader.side(Access::Write, |side| outbox.open(side, end))?;
        Ok(Self { hook, outbox, service, reader, searched: stored, stored })
    }

    pub(crate) fn run(mut self) {
        let mut pause = Duration::ZERO;
        while self.service.pause(pause) {
            pause = match (self.collect(), self.deliver()) {
                (Ok(false), Ok(false)) => POLL,
                (Ok(_), Ok(_)) => Duration::ZERO,
                (Err(error), _) | (_, Err(error)) => {
                    self.service.warn("webhook-stalled", &error.message);
                    AFTER_A_FAULT
                }
            };
        }
    }

    /// Moves new events into the outbox. Gives whether there may be more.
    fn collect(&mut self) -> Result<bool, Error> {
        let (mut next, mut deliveries, mut behind) = (self.searched, Vec::new(), true);
        while behind && next - self.searched < ENTRIES_IN_A_TURN {
            let entries = self.reader.entries(next, ENTRIES_AT_A_TIME)?;
            behind = entries.len() == ENTRIES_AT_A_TIME;
            for (seq, line) in entries {
                let events = event::in_entry(&mut self.reader, &line)?;
                let wanted = events.iter().filter(|event| self.hook.events.contains(&event.kind));
                let link = self.service.0.settings.public_url.as_deref();
                deliveries.extend(
                    wanted.map(|event| (seq, event.id.clone(), event.body(self.hook.format, link))),
                );
                next = seq + 1;
            }
        }
        if !deliveries.is_empty() || next - self.stored >= UNSTORED_ENTRIES {
            let now = self.reader.now();
            next = self.write(|outbox, side| outbox.add(side, deliveries, next, now))?;
            self.stored = next;
        }
        self.searched = next;
        Ok(behind)
    }

    /// Makes one attempt, if one is due. Gives whether to go straight on: each attempt costs two
    /// syncs, which a dead receiver must not take from decisions at full speed.
    fn deliver(&mut self) -> Result<bool, Error> {
        let now = self.reader.now();
        if self.reader.side(Access::Read, |side| self.outbox.due(side, now))?.is_none() {
            return Ok(false);
        }
        // Long enough for the attempt and for noting its result, even when the ledger is slow.
        let lease = Length::from_micros(3 * self.hook.timeout.as_micros() as i64);
        let leased = self.service.outlay().with_ledger(|ledger| {
            let now = ledger.now();
            ledger.side(Access::Write, |side| self.outbox.lease(side, now, now.plus(lease)))
        })?;
        let Some(delivery) = leased else { return Ok(true) };
        let sent = self.hook.send(&delivery.id, &delivery.body, self.reader.now());
        let now = self.reader.now();
        let (result, again) = match &sent {
            Ok(()) => ("delivered", None),
            Err(_) if now.since(delivery.created) >= GIVE_UP_AFTER => ("abandoned", None),
            Err(_) => ("failed", Some(now.plus(retry_after(delivery.attempts)))),
        };
        self.write(|outbox, side| outbox.finish(side, &delivery, again))?;
        self.report(&delivery, result, sent.err());
        Ok(again.is_none())
    }

    /// Writes go through the shared handle, so that they wait their turn instead of racing for the lock.
    fn write<T>(
        &self,
        work: impl FnOnce(&Outbox, &mut outlay::ledger::SideTable<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let outlay = self.service.outlay();
        outlay.with_ledger(|ledger| ledger.side(Access::Write, |side| work(&self.outbox, side)))
    }

    fn report(&self, delivery: &Delivery, result: &'static str, problem: Option<String>) {
        let (shared, Delivery { id, attempts, .. }) = (&self.service.0, delivery);
        shared.metrics.delivery(result);
        let fields = json!({
            "host": self.hook.host(), "id": id, "attempt": attempts, "result": result, "message": problem,
        });
        match problem {
            None => shared.log.info("webhook", fields),
            Some(_) => shared.log.warn("webhook", fields),
        }
    }
}

/// One second after the first attempt, and then twice as long each time.
fn retry_after(attempts: u32) -> Length {
    Length::from_seconds(2_i64.saturating_pow(attempts.saturating_sub(1)).min(MAX_RETRY_SECONDS))
}
