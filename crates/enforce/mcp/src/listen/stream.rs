//! Turns the messages for one HTTP request into its response.

use crate::{
    lock,
    reply::{HEADER_MISMATCH, METHOD_NOT_FOUND, Reply, Sink, UNSUPPORTED_VERSION},
};
use axum::{
    body::Body,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};
use tokio::{sync::mpsc, time::timeout};

const MAX_UNREAD: usize = 4096;
const KEEP_ALIVE: Duration = Duration::from_secs(10);

pub(super) struct Stream {
    replies: mpsc::Receiver<Reply>,
    /// Runs if the client leaves before its answer.
    on_leave: Option<Box<dyn FnOnce() + Send>>,
}

/// A client that stops reading loses its stream, and holds nobody else up.
pub(super) fn channel() -> (Sink, Stream) {
    let (sender, replies) = mpsc::channel(MAX_UNREAD);
    let sender = Mutex::new(Some(sender));
    let sink = move |reply| drop(lock(&sender).take_if(|sender| sender.try_send(reply).is_err()));
    (Arc::new(sink), Stream { replies, on_leave: None })
}

impl Stream {
    pub(super) fn on_leave(&mut self, run: impl FnOnce() + Send + 'static) {
        self.on_leave = Some(Box::new(run));
    }

    /// Plain JSON if the answer comes first and soon, and otherwise events.
    pub(super) async fn respond(mut self, is_stateless: bool) -> Response {
        match timeout(KEEP_ALIVE, self.next()).await.ok().flatten() {
            Some(answer) if answer.is_answer() => {
                let status = match answer.error_code().filter(|_| is_stateless) {
                    Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
                    Some(UNSUPPORTED_VERSION..=HEADER_MISMATCH) => StatusCode::BAD_REQUEST,
                    _ => StatusCode::OK,
                };
                json(status, &answer)
            }
            first => self.events(first),
        }
    }

    pub(super) fn events(self, first: Option<Reply>) -> Response {
        let start = (self, Some(first));
        let events = futures_util::stream::unfold(start, |(mut stream, first)| async move {
            let reply = match first {
                Some(first) => first,
                None => match timeout(KEEP_ALIVE, stream.next()).await {
                    Ok(next) => Some(next?),
                    Err(_) => None,
                },
            };
            let event = |reply: Reply| format!("event: message\ndata: {}\n\n", reply.text());
            Some((Ok::<_, Infallible>(reply.map_or(":\n\n".into(), event)), (stream, None)))
        });
        let headers = [
            ("content-type", "text/event-stream"),
            ("cache-control", "no-cache"),
            ("x-accel-buffering", "no"),
        ];
        (headers, Body::from_stream(events)).into_response()
    }

    async fn next(&mut self) -> Option<Reply> {
        let reply = self.replies.recv().await?;
        if reply.is_answer() {
            self.on_leave = None;
            self.replies.close();
        }
        Some(reply)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Some(run) = self.on_leave.take() {
            tokio::task::spawn_blocking(run);
        }
    }
}

pub(super) fn json(status: StatusCode, reply: &Reply) -> Response {
    (status, [(header::CONTENT_TYPE, "application/json")], reply.text().to_owned()).into_response()
}
