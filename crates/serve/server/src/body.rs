//! Reads a command's body within the limits on size, time and memory.

use crate::{Settings, call::Call, reply::Failure};
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use outlay::{Error, Json};
use outlay_gateway::Caller;

/// A command is held twice on its way to the journal, and the allocator keeps about as much again.
const COPIES: usize = 4;
/// How many times its limit on size a body may take once it is parsed. A list of the smallest
/// mappings fits, and only mappings nested in each other for their own sake do not.
const MAX_GROWTH: usize = 96;
const USUAL_BODY_BYTES: usize = 1 << 20;

/// The body's text. The call holds memory for all that is made of it, until the call ends.
pub(crate) async fn read(call: &Call, body: Body, settings: &Settings) -> Result<String, Failure> {
    let late = |_| {
        let error = Error::invalid("the request's body did not arrive in time");
        Failure::with_status(StatusCode::REQUEST_TIMEOUT, error)
    };
    let collected = collect(call, body, settings.max_body_bytes);
    let bytes = tokio::time::timeout(settings.timeout, collected).await.map_err(late)??;
    let footprint = Json::footprint(&bytes);
    let limit = MAX_GROWTH * settings.max_body_bytes.max(USUAL_BODY_BYTES);
    if footprint > limit {
        let (taken, limit) = (footprint >> 20, limit >> 20);
        let message = format!(
            "the body has so many mappings that it would take {taken} MiB once parsed; the limit is {limit} MiB, and grows with server.max_body_bytes"
        );
        return Err(Failure::with_status(StatusCode::PAYLOAD_TOO_LARGE, Error::invalid(message)));
    }
    // The heaviest body that fits the limits must still be served, if only on its own.
    call.use_memory((COPIES * footprint).min(settings.memory().common))?;
    let not_text = |error| Error::invalid(format!("the body is not UTF-8: {error}"));
    Ok(String::from_utf8(bytes).map_err(not_text)?)
}

async fn collect(call: &Call, mut body: Body, limit: usize) -> Result<Vec<u8>, Failure> {
    let too_large = || {
        let message = format!("the body is longer than {limit} bytes (server.max_body_bytes)");
        Failure::with_status(StatusCode::PAYLOAD_TOO_LARGE, Error::invalid(message))
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let frame =
            frame.map_err(|error| Error::invalid(format!("the body broke off: {error}")))?;
        let Some(data) = frame.data_ref() else { continue };
        if bytes.len() + data.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(data);
        call.use_memory(bytes.capacity())?;
    }
    Ok(bytes)
}
