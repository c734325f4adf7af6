//! The sessions of HTTP clients.
//!
//! A client that shakes hands gets a connection to the server of its own. Requests that carry
//! their own version belong to no session, and share one.

use crate::{
    Error, Proxy, lock, log, random_id,
    reply::{Reply, Sink},
    session::Session,
};
use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

const MAX_SESSIONS: usize = 64;
const MAX_IDLE: Duration = Duration::from_secs(3600);
/// When every place is taken, a session that is idle for this long gives up its own.
const MAX_IDLE_WHEN_FULL: Duration = Duration::from_secs(60);
const MAX_UNSENT: usize = 256;

pub(super) struct Clients {
    proxy: Proxy,
    by_id: Mutex<BTreeMap<String, Client>>,
    shared: Mutex<Option<Arc<Session>>>,
}

#[derive(Clone)]
pub(super) struct Client {
    pub(super) session: Arc<Session>,
    pub(super) outbox: Arc<Mutex<Outbox>>,
    last_seen: Instant,
}

/// What the server sends unasked waits here for the client's GET stream.
#[derive(Default)]
pub(super) struct Outbox {
    stream: Option<Sink>,
    unsent: VecDeque<Reply>,
}

impl Outbox {
    pub(super) fn attach(&mut self, stream: Sink) {
        self.unsent.drain(..).for_each(&*stream);
        self.stream = Some(stream);
    }

    /// Forgets the stream with this address, unless a newer one has taken its place.
    pub(super) fn detach(&mut self, address: usize) {
        self.stream.take_if(|stream| Arc::as_ptr(stream).addr() == address);
    }

    fn send(&mut self, reply: Reply) {
        match &self.stream {
            Some(stream) => stream(reply),
            None => {
                self.unsent.push_back(reply);
                self.unsent.drain(..self.unsent.len().saturating_sub(MAX_UNSENT));
            }
        }
    }
}

impl Clients {
    pub(super) fn new(proxy: Proxy) -> Self {
        Self { proxy, by_id: Mutex::default(), shared: Mutex::default() }
    }

    pub(super) fn shared(&self) -> Result<Arc<Session>, Error> {
        let mut shared = lock(&self.shared);
        shared.take_if(|session| session.is_closed());
        match &*shared {
            Some(session) => Ok(session.clone()),
            None => Ok(shared.insert(Session::start_shared(&self.proxy)?).clone()),
        }
    }

    pub(super) fn begin(&self) -> Result<(String, Arc<Session>), Error> {
        self.end_idle();
        let mut by_id = lock(&self.by_id);
        if by_id.len() >= MAX_SESSIONS {
            return Err(Error::new(format!("{MAX_SESSIONS} sessions are open already")));
        }
        let (id, outbox) = (random_id()?, Arc::<Mutex<Outbox>>::default());
        let unasked = outbox.clone();
        let unasked = Arc::new(move |reply| lock(&unasked).send(reply));
        let session = Session::start(&self.proxy, unasked, log)?;
        let client = Client { session: session.clone(), outbox, last_seen: Instant::now() };
        by_id.insert(id.clone(), client);
        Ok((id, session))
    }

    pub(super) fn find(&self, id: &str) -> Option<Client> {
        let mut by_id = lock(&self.by_id);
        let client = by_id.get_mut(id).filter(|client| !client.session.is_closed())?;
        client.last_seen = Instant::now();
        Some(client.clone())
    }

    pub(super) fn end(&self, id: &str) {
        let client = lock(&self.by_id).remove(id);
        client.iter().for_each(Client::close);
    }

    pub(super) fn end_all(&self) {
        let (clients, shared) =
            (std::mem::take(&mut *lock(&self.by_id)), lock(&self.shared).take());
        std::thread::scope(|scope| {
            for client in clients.values() {
                scope.spawn(|| client.close());
            }
            shared.inspect(|session| session.close());
        });
    }

    fn end_idle(&self) {
        let mut by_id = lock(&self.by_id);
        let patience = if by_id.len() >= MAX_SESSIONS { MAX_IDLE_WHEN_FULL } else { MAX_IDLE };
        let is_over = |_: &String, client: &mut Client| {
            let is_idle = lock(&client.outbox).stream.is_none() && client.session.is_idle();
            client.session.is_closed() || (is_idle && client.last_seen.elapsed() > patience)
        };
        let over: Vec<_> = by_id.extract_if(.., is_over).collect();
        drop(by_id);
        over.iter().for_each(|(_, client)| client.close());
    }
}

impl Client {
    fn close(&self) {
        self.session.close();
        lock(&self.outbox).stream = None;
    }
}
