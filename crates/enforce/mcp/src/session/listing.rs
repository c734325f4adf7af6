//! Asks the server for its tools when the client has not, since annotations bear on decisions.

use super::Session;
use crate::{
    lock, log,
    message::{LIST, Message},
    random_id,
    reply::{Reply, Sink},
};
use outlay::Json;
use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant},
};

const ID_PREFIX: &str = "outlay-list-";
const PATIENCE: Duration = Duration::from_secs(10);
/// What a request without a session must say of its client.
const ENVELOPE: [&str; 3] = [
    crate::message::VERSION_KEY,
    "io.modelcontextprotocol/clientCapabilities",
    "io.modelcontextprotocol/clientInfo",
];

pub(super) fn is_ours(id: &Json) -> bool {
    id.as_str().is_some_and(|id| id.starts_with(ID_PREFIX))
}

impl Session {
    /// After a time-out it is not asked again, since each call would wait for it.
    pub(super) fn learn_tools(&self, call: &Message) {
        let _one_at_a_time = lock(&self.listing);
        if !lock(&self.catalog).needs_listing() {
            return;
        }
        let envelope = ENVELOPE.into_iter().filter_map(|key| Some((key, call.meta(key)?.clone())));
        let meta = call.version().map(|_| ("_meta", Json::object(envelope)));
        let (deadline, mut cursor) = (Instant::now() + PATIENCE, None);
        loop {
            let params = meta.clone().into_iter().chain(cursor.map(|cursor| ("cursor", cursor)));
            let Some(page) = self.page(Json::object(params), deadline) else {
                log("the server did not list its tools in time, so they count as destructive");
                lock(&self.catalog).is_missing = true;
                break;
            };
            if page.is_error() && !page.is_rejection() {
                lock(&self.catalog).is_missing = true;
                return;
            }
            cursor = page.get(&["result", "nextCursor"]);
            if cursor.is_none() {
                break;
            }
        }
        lock(&self.catalog).is_complete = true;
    }

    fn page(&self, params: Json, deadline: Instant) -> Option<Reply> {
        let patience = deadline.checked_duration_since(Instant::now())?;
        let id = Json::from(format!("{ID_PREFIX}{}", random_id().ok()?));
        let request = Message::new(Some(id.clone()), LIST, params);
        let (sender, answer) = mpsc::channel();
        let sink: Sink = Arc::new(move |reply| drop(reply.is_answer().then(|| sender.send(reply))));
        self.open(&id, &request, &sink).ok()?;
        self.send(&request, Vec::new());
        answer.recv_timeout(patience).inspect_err(|_| drop(self.give_up(&id))).ok()
    }
}
