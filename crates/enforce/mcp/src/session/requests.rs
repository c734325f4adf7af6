//! The requests that are open in a session.

use super::{Session, listing, paused::Paused};
use crate::{
    calls::Running,
    lock,
    message::{CALL, Message},
    reply::{PROGRESS_TOKEN, Reply, SUBSCRIPTION_KEY, Sink},
};
use outlay::Json;
use std::{
    collections::{BTreeMap, VecDeque},
    sync::mpsc,
};

const MAX_OPEN: usize = 1024;
/// How many cancelled requests, and calls that wait for the client's input, are remembered.
const MAX_REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct State {
    /// By the JSON of their ids.
    pub(super) open: BTreeMap<String, Open>,
    /// Sent, but no longer awaited. Their ids stay taken, and a late answer still settles a call.
    pub(super) given_up: VecDeque<(String, Option<Running>)>,
    pub(super) paused: VecDeque<Paused>,
    /// Calls that are between the ledger and the server, in either direction.
    pub(super) busy: usize,
    pub(super) is_draining: bool,
    pub(super) is_closed: bool,
}

pub(super) struct Open {
    pub(super) id: Json,
    pub(super) client: Sink,
    pub(super) method: String,
    pub(super) is_stateless: bool,
    pub(super) progress_token: Option<Json>,
    pub(super) is_sent: bool,
    /// Before it is sent, its own thread has to withdraw it.
    pub(super) is_cancelled: bool,
    pub(super) call: Option<Running>,
    /// Dropping it stops the call's timer.
    pub(super) timer: Option<mpsc::Sender<()>>,
}

impl Session {
    pub(super) fn open(
        &self,
        id: &Json,
        message: &Message,
        client: &Sink,
    ) -> Result<(), &'static str> {
        let (mut state, key) = (lock(&self.state), id.to_string());
        if state.is_closed {
            return Err("the session is over");
        }
        // Otherwise the answer to one request could settle or void another.
        if state.open.contains_key(&key) || state.given_up.iter().any(|(taken, _)| *taken == key) {
            return Err("another request has this id");
        }
        if state.open.len() >= MAX_OPEN {
            return Err("1024 requests are open already");
        }
        let open = Open {
            id: id.clone(),
            client: client.clone(),
            method: message.method().unwrap_or_default().into(),
            is_stateless: message.version().is_some(),
            progress_token: message.meta("progressToken").cloned(),
            is_sent: message.method() != Some(CALL),
            is_cancelled: false,
            call: None,
            timer: None,
        };
        state.open.insert(key, open);
        Ok(())
    }

    /// Whether the server needs to hear of it.
    pub(super) fn cancel(&self, id: &Json) -> bool {
        if let Some(open) = lock(&self.state).open.get_mut(&id.to_string()).filter(|o| !o.is_sent) {
            open.is_cancelled = true;
            return false;
        }
        self.give_up(id);
        true
    }

    /// Stops waiting for an answer. A call's attempt stays unknown, and so keeps its hold.
    pub(super) fn give_up(&self, id: &Json) -> Option<Open> {
        let (mut state, key) = (lock(&self.state), id.to_string());
        let mut open = state.open.remove(&key)?;
        remember(&mut state.given_up, (key, open.call.take()));
        self.changed.notify_all();
        Some(open)
    }

    pub(super) fn take_sent(&self, id: &Json) -> Option<Open> {
        let (mut state, key) = (lock(&self.state), id.to_string());
        state.open.get(&key).filter(|open| open.is_sent)?;
        state.open.remove(&key)
    }

    pub(super) fn addressee(&self, reply: &Reply, origin: Option<&Json>) -> Option<Sink> {
        let subscription = reply.get(&["params", "_meta", SUBSCRIPTION_KEY]);
        let token = reply.get(&PROGRESS_TOKEN);
        let state = lock(&self.state);
        let open = match (origin.or(subscription.as_ref()), &token) {
            (Some(id), _) => state.open.get(&id.to_string()),
            (None, Some(_)) => state.open.values().find(|open| open.progress_token == token),
            // A client with no stream of its own can be reached only on a request's. Among
            // clients who share the session, only one that is alone can be meant.
            (None, None) => {
                let mut asking = state.open.values().filter(|open| open.is_waiting_for_answer());
                asking.next().filter(|_| self.unasked.is_some() || asking.next().is_none())
            }
        };
        open.map(|open| &open.client).or(self.unasked.as_ref()).cloned()
    }
}

impl Open {
    fn is_waiting_for_answer(&self) -> bool {
        self.is_sent && self.method != "subscriptions/listen" && !listing::is_ours(&self.id)
    }
}

/// Gives back the oldest, if it has to be forgotten.
pub(super) fn remember<T>(recent: &mut VecDeque<T>, item: T) -> Option<T> {
    recent.push_back(item);
    (recent.len() > MAX_REMEMBERED).then(|| recent.pop_front())?
}
