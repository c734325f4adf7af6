//! `hold: fit`. A call whose worst case does not fit is counted, capped or made to wait, so that the
//! limit stays hard and nearly all of it can be spent.

use crate::{
    call::{Call, Priced, Reply},
    client::read_whole,
    hold::Hold,
    refusal::Refusal,
    room::Room,
};
use outlay_core_types::Name;
use outlay_pricing::Quote;
use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};
use tokio::{
    sync::{RwLock, watch},
    time::{Instant, timeout},
};

/// A cap that few answers reach.
const AMPLE_TOKENS: u64 = 8192;
/// How long a call waits for an ample cap when it could have a lower one at once.
const AMPLE_WAIT: Duration = Duration::from_secs(3);
const COUNTING_TIMEOUT: Duration = Duration::from_secs(15);
/// How often a waiting call looks for room that another server has made.
const POLL: Duration = Duration::from_millis(500);

/// How far a call gives way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fitting {
    /// The lowest cap on output.
    pub(crate) floor: u64,
    /// How long it waits for other calls' holds.
    pub(crate) patience: Duration,
}

/// Keeps calls from fitting themselves to the same room.
#[derive(Default)]
pub(crate) struct Turns {
    /// Calls with room to spare share this, so that their holds share a commit. One that takes what
    /// is left has it alone.
    turn: RwLock<()>,
    /// Each call that has no hold yet has a clone.
    deciding: Arc<()>,
    /// The same for the calls that wait, by the envelope and bucket in their way.
    waiting: Mutex<HashMap<(Name, Name), Weak<()>>>,
    room: watch::Sender<()>,
}

impl Turns {
    pub(crate) fn announce_room(&self) {
        self.room.send_replace(());
    }

    /// Joins the calls that this bucket holds up, for as long as the result lives.
    fn queue_at(&self, bucket: (Name, Name)) -> Arc<()> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.retain(|_, queue| queue.strong_count() > 0);
        let queue = waiting.get(&bucket).and_then(Weak::upgrade).unwrap_or_default();
        waiting.insert(bucket, Arc::downgrade(&queue));
        queue
    }
}

impl Call {
    /// Takes the largest hold that fits. If none does, the ledger records its refusal of the smallest.
    pub(crate) async fn fit(
        &self,
        priced: &Priced,
        fitting: Fitting,
        reply: &mut Reply,
    ) -> Result<(Quote, Hold), Refusal> {
        let (turns, began) = (&self.gateway.0.turns, Instant::now());
        let deciding = turns.deciding.clone();
        let (mut quote, mut is_counted) = match Quote::new(&priced.call, None) {
            Ok(quote) => (quote, false),
            // Nothing but a count bounds a file or a stored conversation.
            Err(unbounded) => (self.counted(priced).await.ok_or(unbounded)?, true),
        };
        {
            let _shared_turn = turns.turn.read().await;
            if self.room_for(priced, &quote).await.fits(&quote, Arc::strong_count(&deciding) - 1) {
                return self.hold(priced, quote).await;
            }
        }
        let (mut queue, mut announced) = (None, turns.room.subscribe());
        loop {
            let turn = turns.turn.write().await;
            announced.mark_unchanged();
            let room = self.room_for(priced, &quote).await;
            queue = room.obstacle(&quote).map(|bucket| turns.queue_at(bucket)).or(queue);
            let best = fitting.best(&quote, &room, queue.as_ref().map_or(1, Arc::strong_count));
            if !is_counted && !best.as_ref().is_some_and(Quote::is_whole) {
                drop(turn);
                quote = self.counted(priced).await.unwrap_or(quote);
                is_counted = true;
                continue;
            }
            let (least, ample) = (quote.least(fitting.floor), quote.least(AMPLE_TOKENS));
            let patience = match &best {
                Some(best) if best.cap() >= ample.cap() => Duration::ZERO,
                Some(_) => fitting.patience.min(AMPLE_WAIT),
                None => fitting.patience,
            };
            if began.elapsed() >= patience || !room.fits_but_for_holds(&least) {
                return self.hold(priced, best.unwrap_or(least)).await;
            }
            drop(turn);
            let end = self.end_after(self.providers.timeout);
            tokio::select! {
                () = reply.closed() => return Err(Refusal::interrupted()),
                waited = end.bound(timeout(POLL, announced.changed())) => drop(waited?),
            }
        }
    }

    pub(crate) async fn room_for(&self, priced: &Priced, quote: &Quote) -> Room {
        Room::for_request(&self.gateway.0.ledger, priced.request(quote)).await
    }

    /// The call with its input as the provider counts it, if the provider does.
    async fn counted(&self, priced: &Priced) -> Option<Quote> {
        let (target, body) = priced.call.counting(&self.body)?;
        let count = async {
            let answer = self.send(&target, body.into()).await.ok()?;
            let answer = Some(answer).filter(|answer| answer.status().is_success())?;
            priced.call.counted(&read_whole(answer.into_body()).await.ok()?)
        };
        let count = self.end_after(COUNTING_TIMEOUT).bound(count).await.ok()??;
        Quote::new(&priced.call, Some(count)).ok()
    }
}

impl Fitting {
    /// The most that a call can have, when so many calls want the same room. It takes no more than
    /// its share, unless that would leave it less than an ample cap.
    fn best(self, quote: &Quote, room: &Room, calls: usize) -> Option<Quote> {
        let ample = AMPLE_TOKENS.max(self.floor);
        quote.lowered(ample, ample, |lower| room.fits(lower, calls)).or_else(|| {
            quote.lowered(self.floor, ample, |lower| lower.cap() <= ample && room.fits(lower, 1))
        })
    }
}
