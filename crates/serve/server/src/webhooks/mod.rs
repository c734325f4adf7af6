//! Tells other systems of reviews, their answers and budget alerts.
//!
//! Events are read from the journal, so none is lost between a commit and a crash, and those of
//! other processes are sent too.

mod event;
mod hook;
mod outbox;

pub(crate) use hook::Hook;

use crate::{Service, Settings};
use outbox::{Delivery, Outbox};
use outlay::Error;
use outlay::ledger::{Ledger, store::Access};
use outlay::types::Duration as Length;
use std::sync::Arc;
use std::time::{Duration, Instant};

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
    hook: Arc<Hook>,
    /// The settings that name it. It ends once a reload has replaced them.
    settings: Arc<Settings>,
    /// When the receiver last asked for a pause, and for how long.
    paused: (Instant, Duration),
    outbox: Outbox,
    service: Service,
    reader: Ledger,
    /// The first entry that has not been searched.
    searched: u64,
    stored: u64,
}

/// A courier for each webhook. One that is new to the ledger starts at the journal's end.
pub(crate) fn couriers(service: &Service, settings: &Arc<Settings>) -> Result<Vec<Courier>, Error> {
    let courier = |hook: &Arc<Hook>| {
        let (outbox, mut reader) = (Outbox::of(hook), service.0.home.connect()?);
        let end = reader.head()?.entries;
        let stored = reader.side(Access::Write, |side| outbox.open(side, end))?;
        let (hook, settings, service) = (hook.clone(), settings.clone(), service.clone());
        let paused = (Instant::now(), Duration::ZERO);
        Ok(Courier { hook, settings, paused, outbox, service, reader, searched: stored, stored })
    };
    settings.webhooks.iter().map(courier).collect()
}

impl Courier {
    pub(crate) fn run(mut self) {
        let mut pause = Duration::ZERO;
        while self.service.pause(pause) && Arc::ptr_eq(&self.settings, &self.service.settings()) {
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
            let entries = self.reader.page(next, ENTRIES_AT_A_TIME)?;
            behind = !entries.is_empty();
            for (seq, line) in entries {
                let events = event::in_entry(&mut self.reader, &line, &self.hook.events)?;
                let wanted = events.iter().filter(|event| self.hook.events.contains(&event.kind));
                let link = self.settings.public_url.as_deref();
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
        let (since, pause) = self.paused;
        if since.elapsed() < pause
            || self.reader.side(Access::Read, |side| self.outbox.due(side, now))?.is_none()
        {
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
        let pause = sent.as_ref().err().map_or(Duration::ZERO, |undelivered| undelivered.pause);
        self.paused = (Instant::now(), pause);
        // Other servers learn of a pause from this delivery's time. An endless one is ours alone.
        let pause = Length::from_micros(pause.as_micros().try_into().unwrap_or(0));
        let (result, again) = match &sent {
            Ok(()) => ("delivered", None),
            Err(_) if now.since(delivery.created) >= GIVE_UP_AFTER => ("abandoned", None),
            Err(_) => ("failed", Some(now.plus(retry_after(delivery.attempts).max(pause)))),
        };
        self.write(|outbox, side| outbox.finish(side, &delivery, again))?;
        self.report(&delivery, result, sent.err().map(|undelivered| undelivered.why));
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
        self.service.0.metrics.delivery(result);
        let (host, id, attempt) = (self.hook.host(), delivery.id.as_str(), delivery.attempts);
        match problem {
            None => tracing::info!(event = "webhook", host, id, attempt, result),
            Some(message) => tracing::warn!(event = "webhook", host, id, attempt, result, message),
        }
    }
}

/// One second after the first attempt, and then twice as long each time.
fn retry_after(attempts: u32) -> Length {
    Length::from_seconds(2_i64.saturating_pow(attempts.saturating_sub(1)).min(MAX_RETRY_SECONDS))
}
