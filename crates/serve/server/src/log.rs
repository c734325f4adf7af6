//! JSON lines on standard error. A reader that falls behind loses lines, and delays no request.

use crate::{lock, reply::Note};
use axum::http::{Method, Uri};
use axum::response::Response;
use outlay::ledger::{Clock, SystemClock};
use outlay::types::{Keyword, Name, Timestamp};
use outlay::{Code, Error, Verdict};
use serde::Serialize;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

const MAX_UNWRITTEN_BYTES: usize = 4 << 20;
const MAX_FIELD_BYTES: usize = 1024;
/// Lines gather for this long, so that a busy server makes few writes.
const GATHER: Duration = Duration::from_millis(20);
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// How much is logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Requests,
    /// Everything but the requests that succeed.
    Errors,
    Off,
}

impl Keyword for Level {
    const ALL: &'static [Self] = &[Self::Requests, Self::Errors, Self::Off];

    fn as_str(self) -> &'static str {
        match self {
            Self::Requests => "requests",
            Self::Errors => "errors",
            Self::Off => "off",
        }
    }
}

pub(crate) struct Log {
    level: Level,
    shared: Arc<(Mutex<Buffer>, Condvar)>,
}

#[derive(Default)]
struct Buffer {
    lines: Vec<u8>,
    dropped: u64,
    writing: bool,
    closed: bool,
}

#[derive(Serialize)]
struct Line<'a, T> {
    at: Timestamp,
    level: &'a str,
    event: &'a str,
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
struct Served<'a> {
    peer: SocketAddr,
    method: &'a str,
    path: &'a str,
    status: u16,
    micros: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'a str>,
}

impl Log {
    pub(crate) fn start(level: Level) -> Result<Self, Error> {
        let shared = Arc::<(Mutex<Buffer>, Condvar)>::default();
        let writer = shared.clone();
        crate::spawn("log", move || write_out(&writer.0, &writer.1))?;
        Ok(Self { level, shared })
    }

    pub(crate) fn info(&self, event: &str, fields: impl Serialize) {
        self.write("info", event, fields);
    }

    pub(crate) fn warn(&self, event: &str, fields: impl Serialize) {
        self.write("warn", event, fields);
    }

    /// No query, header or body is logged, nor the message of an error that could echo one.
    pub(crate) fn request(
        &self,
        peer: SocketAddr,
        (method, uri): (&Method, &Uri),
        response: &Response,
        took: Duration,
    ) {
        let status = response.status().as_u16();
        let level = match status {
            500.. => "error",
            400.. => "warn",
            _ if self.level == Level::Requests => "info",
            _ => return,
        };
        let (note, error) =
            (response.extensions().get::<Note>(), response.extensions().get::<Error>());
        let token = note.and_then(|note| note.token.as_deref());
        let served = Served {
            peer,
            method: cut(method.as_str()),
            path: cut(uri.path()),
            status,
            micros: took.as_micros().try_into().unwrap_or(u64::MAX),
            token: token.map(|token| token.id()),
            name: token.map(|token| token.name()),
            id: note.and_then(|note| note.id.as_deref()).map(cut),
            verdict: note.and_then(|note| note.verdict),
            code: error.map(|error| error.code),
            message: error.filter(|_| status >= 500).map(|error| cut(&error.message)),
        };
        self.write(level, "request", served);
    }

    pub(crate) fn dropped(&self) -> u64 {
        lock(&self.shared.0).dropped
    }

    /// Writes what is left, unless nobody is reading.
    pub(crate) fn flush(&self) {
        let (buffer, changed) = &*self.shared;
        let unwritten = |buffer: &mut Buffer| buffer.writing || !buffer.lines.is_empty();
        drop(changed.wait_timeout_while(lock(buffer), FLUSH_TIMEOUT, unwritten));
    }

    fn write(&self, level: &str, event: &str, fields: impl Serialize) {
        if self.level == Level::Off {
            return;
        }
        let mut line = Vec::with_capacity(320);
        let at = SystemClock.now();
        if serde_json::to_writer(&mut line, &Line { at, level, event, fields }).is_err() {
            return;
        }
        line.push(b'\n');
        let mut buffer = lock(&self.shared.0);
        if buffer.lines.is_empty() {
            self.shared.1.notify_all();
        }
        match buffer.lines.len() < MAX_UNWRITTEN_BYTES {
            true => buffer.lines.extend(line),
            false => buffer.dropped += 1,
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
        lock(&self.shared.0).closed = true;
        self.shared.1.notify_all();
    }
}

fn write_out(buffer: &Mutex<Buffer>, changed: &Condvar) {
    loop {
        let idle = |buffer: &mut Buffer| buffer.lines.is_empty() && !buffer.closed;
        let mut held =
            changed.wait_while(lock(buffer), idle).unwrap_or_else(PoisonError::into_inner);
        if held.closed {
            return;
        }
        let lines = std::mem::take(&mut held.lines);
        held.writing = true;
        drop(held);
        let _ = std::io::stderr().write_all(&lines);
        lock(buffer).writing = false;
        changed.notify_all();
        std::thread::sleep(GATHER);
    }
}

fn cut(text: &str) -> &str {
    text.get(..text.floor_char_boundary(MAX_FIELD_BYTES)).unwrap_or_default()
}
