//! One conversation with the server: the requests that are open, and where each message goes.

mod call;
mod listing;
mod paused;
mod requests;

use crate::{
    Error, Proxy,
    calls::Calls,
    catalog::Catalog,
    lock, log,
    message::{CALL, CANCELLED, LIST, Message},
    random_id,
    reply::{INTERNAL_ERROR, INVALID_REQUEST, Reply, Sink},
    upstream::{Reached, Upstream},
};
use outlay::{Json, ledger::effects::Observation};
use requests::State;
use std::{
    sync::{Arc, Condvar, Mutex, Once, OnceLock},
    time::Duration,
};

const TIME_FOR_CALLS: Duration = Duration::from_secs(30);
const TIME_FOR_OTHERS: Duration = Duration::from_secs(3);

pub(crate) struct Session {
    calls: Calls,
    upstream: OnceLock<Box<dyn Upstream>>,
    /// Takes what belongs to no request. Clients that share the session have no such channel.
    unasked: Option<Sink>,
    on_end: Box<dyn Fn(&str) + Send + Sync>,
    state: Mutex<State>,
    changed: Condvar,
    catalog: Mutex<Catalog>,
    listing: Mutex<()>,
    /// Starts the thread that closes abandoned calls.
    sweeper: Once,
}

/// While there is one, the session does not finish closing.
struct Busy(Arc<Session>);

impl Session {
    /// A session for one client. `on_end` hears if the server ends it.
    pub(crate) fn start(
        proxy: &Proxy,
        unasked: Sink,
        on_end: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Error> {
        Self::connect(proxy, Some(unasked), Box::new(on_end))
    }

    pub(crate) fn start_shared(proxy: &Proxy) -> Result<Arc<Self>, Error> {
        Self::connect(proxy, None, Box::new(log))
    }

    fn connect(
        proxy: &Proxy,
        unasked: Option<Sink>,
        on_end: Box<dyn Fn(&str) + Send + Sync>,
    ) -> Result<Arc<Self>, Error> {
        let run = format!("mcp-{:.16}", random_id()?);
        let session = Arc::new(Self {
            calls: proxy.calls(unasked.as_ref().map(|_| run)),
            upstream: OnceLock::new(),
            unasked,
            on_end,
            state: Mutex::default(),
            changed: Condvar::new(),
            catalog: Mutex::default(),
            listing: Mutex::default(),
            sweeper: Once::new(),
        });
        let upstream = proxy.server.connect(Arc::downgrade(&session))?;
        session.upstream.get_or_init(|| upstream);
        Ok(session)
    }

    /// Takes a client's message. `client` gets the answer, and what else is about this request.
    pub(crate) fn client_sent(self: &Arc<Self>, message: Message, client: Sink) {
        let Some(id) = message.request_id().cloned() else {
            let cancelled =
                message.param("requestId").filter(|_| message.method() == Some(CANCELLED));
            if cancelled.is_none_or(|id| self.cancel(id)) {
                self.send(&message, Vec::new());
            }
            return;
        };
        match self.open(&id, &message, &client) {
            Err(why) => client(Reply::error(&id, INVALID_REQUEST, why)),
            Ok(()) if message.method() == Some(CALL) => self.call(id, message, client),
            Ok(()) => self.send(&message, Vec::new()),
        }
    }

    /// Takes a server's message, and the request on whose stream it came, if that is known.
    pub(crate) fn server_sent(self: &Arc<Self>, reply: Reply, origin: Option<&Json>) {
        if let Some(id) = reply.answered_id().cloned() {
            return self.answered(&id, reply);
        }
        if reply.method() == Some("notifications/tools/list_changed") {
            self.tools_may_have_changed();
        }
        if let Some(client) = self.addressee(&reply, origin) {
            client(reply);
        }
    }

    pub(crate) fn tools_may_have_changed(&self) {
        lock(&self.catalog).is_complete = false;
    }

    pub(crate) fn answered(self: &Arc<Self>, id: &Json, mut answer: Reply) {
        if answer.answered_id() != Some(id) {
            answer = answer.answering(id);
        }
        let _busy = self.busy();
        let Some(open) = self.take_sent(id) else {
            let key = id.to_string();
            let mut state = lock(&self.state);
            let late = state.given_up.iter_mut().find(|(given_up, _)| *given_up == key);
            let late = late.and_then(|(_, call)| call.take());
            drop(state);
            if listing::is_ours(id) && !answer.is_error() {
                lock(&self.catalog).learn(&answer);
            }
            // The error may be about the cancellation, and tell nothing of the effect.
            if let Some(call) = late.filter(|_| !answer.is_error()) {
                self.conclude(call, id, false, answer);
            }
            return;
        };
        if open.method == LIST && !answer.is_error() {
            lock(&self.catalog).learn(&answer);
        }
        (open.client)(match open.call {
            Some(call) => self.conclude(call, id, open.is_stateless, answer),
            None => answer,
        });
    }

    /// A request that was sent will get no answer.
    pub(crate) fn lost(self: &Arc<Self>, id: &Json, reached: Reached, why: &str) {
        let _busy = self.busy();
        let Some(open) = self.take_sent(id) else { return };
        let mut why = format!("no answer from the server: {why}");
        match (open.call, reached) {
            (Some(call), Reached::No) => call.close(Observation::absent(&why)),
            (Some(call), Reached::Perhaps) => {
                let seen = Observation::unknown(&why);
                why = format!("{why}; the call may have run (action {})", call.id());
                call.close(seen);
            }
            (None, _) => {}
        }
        (open.client)(Reply::error(id, INTERNAL_ERROR, &why));
    }

    pub(crate) fn server_ended(self: &Arc<Self>, why: &str) {
        let was_closed = std::mem::replace(&mut lock(&self.state).is_closed, true);
        self.lose_all(&format!("it has ended ({why})"));
        if !was_closed {
            (self.on_end)(&format!("the server has ended ({why})"));
        }
    }

    /// The client has nothing more to say: withdraws its reviews, and awaits what has been sent.
    pub(crate) fn drain(&self) {
        lock(&self.state).is_draining = true;
        self.wait_while(TIME_FOR_CALLS, |state| {
            state.open.values().any(|open| open.method == CALL)
        });
        self.wait_while(TIME_FOR_OTHERS, |state| !state.open.is_empty());
    }

    /// Ends the server, and returns when the ledger has heard of every call.
    pub(crate) fn close(self: &Arc<Self>) {
        lock(&self.state).is_closed = true;
        self.upstream.get().inspect(|upstream| upstream.close());
        self.lose_all("the session was closed");
        self.wait_while(TIME_FOR_CALLS, |state| state.busy > 0);
    }

    pub(crate) fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    pub(crate) fn is_idle(&self) -> bool {
        lock(&self.state).open.is_empty()
    }

    fn lose_all(self: &Arc<Self>, why: &str) {
        let open: Vec<_> = lock(&self.state).open.values().map(|open| open.id.clone()).collect();
        open.iter().for_each(|id| self.lost(id, Reached::Perhaps, why));
        self.abandon_paused(Duration::ZERO);
    }

    fn send(&self, message: &Message, headers: Vec<(String, String)>) {
        if let Some(upstream) = self.upstream.get() {
            upstream.send(message, headers);
        }
    }

    fn busy(self: &Arc<Self>) -> Busy {
        lock(&self.state).busy += 1;
        Busy(self.clone())
    }

    fn wait_while(&self, patience: Duration, condition: impl FnMut(&mut State) -> bool) {
        drop(self.changed.wait_timeout_while(lock(&self.state), patience, condition));
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        lock(&self.0.state).busy -= 1;
        self.0.changed.notify_all();
    }
}
