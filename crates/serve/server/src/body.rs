//! Reads a command's body within the limits on size, time and memory.

use crate::{Settings, call::Call, reply::Failure};
use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use http_body_util::BodyExt;
use outlay::{Error, Json};
use outlay_gateway::Caller;

/// A command is copied this often on its way to the journal.
const COPIES: usize = 4;

/// The body's text. The call holds memory for all that is made of it, until the call ends.
pub(crate) async fn read(call: &Call, body: Body, settings: &Settings) -> Result<String, Failure> {
    let late = |_| {
        let error = Error::invalid("the request's body did not arrive in time");
        Failure::with_status(StatusCode::REQUEST_TIMEOUT, error)
    };
    let collected = collect(call, body, settings.max_body_bytes);
    let bytes = tokio::time::timeout(settings.timeout, collected).await.map_err(late)??;
    // The heaviest body that fits the limit on size must still be served, if only on its own.
    call.use_memory((COPIES * Json::footprint(&bytes)).min(settings.memory().common))?;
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
