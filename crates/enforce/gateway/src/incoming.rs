//! Reads a caller's request: its body, and the headers that are for us.

use crate::{Caller, refusal::Refusal};
use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, StatusCode},
};
use http_body::Body as _;
use http_body_util::BodyExt;
use outlay_core_types::{Labels, Name, Request};
use std::time::Duration;
use tokio::time::timeout;

/// How long a caller has to send its request.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);
/// While a call is priced, its body is there as it came and as it is rewritten, beside its parsed form.
pub(crate) const COPIES: usize = 2;
/// The headers in which Claude Code and Codex name their sessions, as they do to their hooks.
const SESSION_HEADERS: [&str; 3] = ["x-claude-code-session-id", "session-id", "session_id"];

/// A request with all that the headers and the token say of who is calling, and for what.
pub(crate) fn identity(headers: &HeaderMap, caller: &dyn Caller) -> Result<Request, Refusal> {
    let is_usable = |session: &Name| Request::check_name("run", session).is_ok();
    let session =
        || SESSION_HEADERS.iter().find_map(|it| name_in(headers, it).ok()?.filter(is_usable));
    let mut request = Request::new();
    request.run = name_in(headers, "x-outlay-run")?.or_else(session);
    request.intent = name_in(headers, "x-outlay-intent")?;
    request.labels = labels_in(headers)?;
    caller.sign(&mut request)?;
    request.check().map_err(|error| Refusal::invalid(error.to_string()))?;
    Ok(request)
}

pub(crate) async fn body(body: Body, limit: usize, caller: &dyn Caller) -> Result<Bytes, Refusal> {
    timeout(UPLOAD_TIMEOUT, read_body(body, limit, caller)).await.map_err(|_| not_arrived())?
}

/// Memory is taken before the bytes come, so a server that has none left says so at once.
async fn read_body(mut body: Body, limit: usize, caller: &dyn Caller) -> Result<Bytes, Refusal> {
    let make_room = |length: usize| match length <= limit {
        true => Ok(caller.use_memory(length + COPIES * length)?),
        false => Err(Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            format!("a request is at most {limit} bytes (`max_request_mb`)"),
        )),
    };
    let announced = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    make_room(announced)?;
    let mut bytes = Vec::with_capacity(announced);
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(|_| not_arrived())?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > announced {
            make_room(bytes.len() + data.len())?;
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

fn not_arrived() -> Refusal {
    Refusal::invalid("the request's body did not arrive")
}

/// Reads `x-outlay-labels: customer=acme, feature=search`. The header may be repeated.
fn labels_in(headers: &HeaderMap) -> Result<Labels, Refusal> {
    let invalid = |why: &str| Refusal::invalid(format!("x-outlay-labels: {why}"));
    let mut labels = Labels::new();
    for value in headers.get_all("x-outlay-labels") {
        let text = str::from_utf8(value.as_bytes()).map_err(|_| invalid("it is not UTF-8 text"))?;
        for pair in text.split(',').filter(|pair| !pair.trim().is_empty()) {
            let form = || invalid("write each label as in customer=acme, with commas between them");
            let (name, value) = pair.split_once('=').ok_or_else(form)?;
            if labels.insert(Name::new(name.trim()), Name::new(value.trim())).is_some() {
                return Err(invalid(&format!("{:?} is given twice", name.trim())));
            }
        }
    }
    Ok(labels)
}

fn name_in(headers: &HeaderMap, header: &str) -> Result<Option<Name>, Refusal> {
    let text = headers.get(header).map(|value| str::from_utf8(value.as_bytes())).transpose();
    Ok(text.map_err(|_| Refusal::invalid(format!("{header} is not UTF-8 text")))?.map(Name::new))
}
