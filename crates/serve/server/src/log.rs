//! JSON lines on standard error. A reader that falls behind loses lines, and delays no request.

use crate::{Token, reply::Note};
use axum::http::{Method, Uri};
use axum::response::Response;
use outlay::Error;
use outlay::ledger::{Clock, SystemClock};
use outlay::types::{Keyword, Timestamp};
use outlay_gateway::Report;
use serde::Serialize;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::{fmt, io, sync::mpsc, thread, time::Duration};
use tracing::{Event, Subscriber};
use tracing_appender::non_blocking::{ErrorCounter, NonBlockingBuilder, WorkerGuard};
use tracing_serde::fields::AsMap;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields, format::Writer};
use tracing_subscriber::{filter::Targets, prelude::*, registry::LookupSpan};

const MAX_UNWRITTEN_LINES: usize = 16_000;
const MAX_FIELD_BYTES: usize = 1024;
const LAST_WAIT: Duration = Duration::from_secs(2);

/// The [`Level`] of the process's one log.
static LEVEL: AtomicU8 = AtomicU8::new(Level::Requests as u8);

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

impl Level {
    pub(crate) fn put_in_force(self) {
        LEVEL.store(self as u8, Relaxed);
    }

    fn is_in_force(self) -> bool {
        LEVEL.load(Relaxed) == self as u8
    }
}

/// Dropping this writes the lines that are left, if a reader takes them soon.
pub(crate) struct Guard(Option<WorkerGuard>);

impl Drop for Guard {
    fn drop(&mut self) {
        // The library's guard prints when the log is stuck, and that can block for good.
        let (guard, (done, ended)) = (self.0.take(), mpsc::channel::<()>());
        let _ = thread::Builder::new().spawn(move || drop((guard, done)));
        let _ = ended.recv_timeout(LAST_WAIT);
    }
}

/// Sends this crate's events to standard error, unless the program has a subscriber of its own.
pub(crate) fn start() -> (Guard, ErrorCounter) {
    let builder = NonBlockingBuilder::default().buffered_lines_limit(MAX_UNWRITTEN_LINES);
    let (writer, guard) = builder.finish(io::BufWriter::new(io::stderr()));
    let dropped = writer.error_counter();
    let lines = tracing_subscriber::fmt::layer().event_format(JsonLines).with_writer(writer);
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::INFO);
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(lines).with(ours),
    );
    (Guard(Some(guard)), dropped)
}

/// No query, header or body is logged, nor the message of an error that could echo one.
pub(crate) fn request(
    peer: Option<SocketAddr>,
    token: Option<&Token>,
    (method, uri): (&Method, &Uri),
    response: &Response,
    took: Duration,
) {
    let status = response.status().as_u16();
    let (note, error) = (response.extensions().get::<Note>(), response.extensions().get::<Error>());
    // An event's level is a constant, so the fields are spelt once, in a macro.
    macro_rules! log_at {
        ($level:ident) => {
            tracing::$level!(
                event = "request",
                peer = peer.map(|peer| peer.to_string()),
                method = cut(method.as_str()),
                path = cut(uri.path()),
                status,
                micros = u64::try_from(took.as_micros()).unwrap_or(u64::MAX),
                token = token.map(Token::id),
                name = token.map(|token| token.name().as_str()),
                id = note.and_then(|note| note.id.as_deref()).map(cut),
                verdict = note.and_then(|note| note.verdict).map(Keyword::as_str),
                code = error.map(|error| error.code.to_string()),
                message = error.filter(|_| status >= 500).map(|error| cut(&error.message)),
            )
        };
    }
    match status {
        500.. => log_at!(error),
        400.. => log_at!(warn),
        _ if Level::Requests.is_in_force() => log_at!(info),
        _ => {}
    }
}

/// A stream's `request` line is written when it starts, so what it came to has a line of its own.
pub(crate) fn model_call(report: &Report) {
    let tokens = |name: &str| report.bill.tokens.get(name).copied();
    macro_rules! log_at {
        ($level:ident) => {
            tracing::$level!(
                event = "model-call",
                id = report.id.as_deref(),
                name = report.agent.as_deref(),
                run = report.run.as_deref(),
                provider = report.provider.as_str(),
                model = report.model.as_deref(),
                result = report.result,
                reason = report.reason.as_deref().map(cut),
                cost = report.bill.charge.amount().to_string(),
                input_tokens = tokens("input_tokens"),
                output_tokens = tokens("output_tokens"),
                lowered_to = report.lowered_to,
            )
        };
    }
    if report.result != Report::OK {
        log_at!(warn);
    } else if Level::Requests.is_in_force() {
        log_at!(info);
    }
}

/// The JSON format of `tracing-subscriber` has other names for the time and the levels.
struct JsonLines;

#[derive(Serialize)]
struct Line<T> {
    at: Timestamp,
    level: String,
    #[serde(flatten)]
    fields: T,
}

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        if Level::Off.is_in_force() {
            return Ok(());
        }
        let level = event.metadata().level().as_str().to_ascii_lowercase();
        let line = Line { at: SystemClock.now(), level, fields: event.field_map() };
        writeln!(out, "{}", serde_json::to_string(&line).map_err(|_| fmt::Error)?)
    }
}

fn cut(text: &str) -> &str {
    text.get(..text.floor_char_boundary(MAX_FIELD_BYTES)).unwrap_or_default()
}
