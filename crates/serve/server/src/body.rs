//! Reads a request's body within the limits on size, time and memory.

use crate::{committer::overloaded, reply::Failure, service::Shared};
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use outlay::Error;
use tokio::sync::OwnedSemaphorePermit;

/// Bodies up to this size are bounded by the number of connections, and never wait for large ones.
const SMALL_BYTES: usize = 8 << 10;
const MIN_BUDGET_BYTES: usize = 8 << 20;

/// How many bytes of large bodies may be in memory at once.
pub(crate) fn budget(max_body_bytes: usize) -> usize {
    MIN_BUDGET_BYTES.max(2 * max_body_bytes)
}

/// The body's text, and its share of the budget, to keep until the command has run.
pub(crate) async fn read(
    shared: &Shared,
    body: Body,
) -> Result<(String, Option<OwnedSemaphorePermit>), Failure> {
    let late = |_| {
        let error = Error::invalid("the request's body did not arrive in time");
        Err(Failure::with_status(StatusCode::REQUEST_TIMEOUT, error))
    };
    tokio::time::timeout(shared.settings.timeout, collect(shared, body)).await.unwrap_or_else(late)
}

async fn collect(
    shared: &Shared,
    mut body: Body,
) -> Result<(String, Option<OwnedSemaphorePermit>), Failure> {
    let limit = shared.settings.max_body_bytes;
    let too_large = || {
        let message = format!("the body is longer than {limit} bytes (server.max_body_bytes)");
        Failure::with_status(StatusCode::PAYLOAD_TOO_LARGE, Error::invalid(message))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let (mut bytes, mut memory) = (Vec::new(), None::<OwnedSemaphorePermit>);
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|error| Error::invalid(format!("the body broke off: {error}")))?;
        let Some(data) = frame.data_ref() else { continue };
        let length = bytes.len() + data.len();
        if length > limit {
            return Err(too_large());
        }
        if length > SMALL_BYTES {
            let more = length - memory.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
            let more = (shared.memory.clone().try_acquire_many_owned(more as u32))
                .map_err(|_| overloaded("too many large requests are under way"))?;
            match &mut memory {
                Some(memory) => memory.merge(more),
                None => memory = Some(more),
            }
        }
        bytes.extend_from_slice(data);
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| Error::invalid(format!("the body is not UTF-8: {error}")))?;
    Ok((text, memory))
}
