//! The server's own routes.

use crate::reply::{Failure, Note, json, typed};
use crate::{Service, Token, body, call::Call, openapi::DOCUMENT};
use axum::extract::{FromRequestParts, Query, Request, State};
use axum::http::{Method, StatusCode, Uri, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, body::Body};
use outlay::ledger::Ledger;
use outlay::{Command, Error, Json, Outcome};
use serde::Deserialize;
use std::sync::Arc;

const MAX_PAGE_ENTRIES: usize = 1000;
const MAX_PAGE_BYTES: usize = 4 << 20;

pub(crate) fn router(service: &Service) -> Router {
    let commands = Command::NAMES.iter().fold(Router::new(), |router, &name| {
        let handler = move |State(service), request| command(service, name, request);
        router.route(&format!("/v1/{name}"), post(handler))
    });
    #[cfg(not(feature = "sign-in"))]
    let commands = commands.route("/auth/{*rest}", axum::routing::any(async || no_sign_in()));
    commands
        .route("/v1/wait", post(crate::wait::route))
        .route("/v1/whoami", get(whoami))
        .route("/v1/journal", get(journal))
        .route("/openapi.json", get(async |_: Holder| json(DOCUMENT.as_str())))
        .route("/metrics", get(metrics))
        .route("/healthz", get(async || healthy()))
        .route("/readyz", get(ready))
        .route("/health", get(ready))
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .with_state(service.clone())
}

async fn command(service: Service, name: &'static str, request: Request) -> Response {
    let mut note = Note { command: Some(name), ..Note::default() };
    let (head, body) = request.into_parts();
    #[cfg(feature = "traces")]
    let began = std::time::SystemTime::now();
    let outcome = async {
        let call = Call::of(&head.extensions)?;
        let (command, bytes) = match prepare(&service, &call, name, body).await {
            Ok(prepared) => prepared,
            // A revoked token is told so, whatever else is wrong.
            Err(failure) => {
                return service.confirm(&call.token).await.map_err(Into::into).and(Err(failure));
            }
        };
        note.id = command.id().cloned();
        let answer = service.run(&call, command, bytes).await;
        #[cfg(feature = "traces")]
        if matches!(name, "authorize" | "approve" | "deny")
            && let Some(traces) = &service.settings().traces
            && let Some(answer) = answer.as_ref().map(Outcome::as_action).transpose()
        {
            let parent = head.headers.get("traceparent").and_then(|parent| parent.to_str().ok());
            traces.decision(name, began, parent, answer);
        }
        Ok::<Outcome, Failure>(answer?)
    };
    let mut response = match outcome.await {
        Ok(outcome) => {
            if let Some(action) = outcome.as_action() {
                (note.id, note.verdict) = (Some(action.id.clone()), Some(action.verdict));
            }
            json(outcome.to_json())
        }
        Err(failure) => failure.into_response(),
    };
    response.extensions_mut().insert(note);
    response
}

/// Gives the command, and the length of its body.
async fn prepare(
    service: &Service,
    call: &Call,
    name: &str,
    body: Body,
) -> Result<(Command, usize), Failure> {
    let token = &call.token;
    token.require(name)?;
    let text = body::read(call, body, &service.settings()).await?;
    // A body that got lost on its way must not be approved as an action that costs nothing.
    let fields = if text.trim().is_empty() && name != "authorize" { "{}" } else { &text };
    let signed = matches!(name, "approve" | "deny").then(|| with_by(fields, token)).flatten();
    let command = Command::from_parts(name, signed.as_deref().unwrap_or(fields))?;
    Ok((token.admit(command)?, text.len()))
}

/// The ledger requires `by`, which the token makes needless here.
fn with_by(fields: &str, token: &Token) -> Option<String> {
    let mut fields: Json = fields.parse().ok()?;
    let by = fields.as_object_mut()?.entry("by".into()).or_default();
    by.is_null().then(|| *by = token.name().into())?;
    Some(fields.to_string())
}

async fn whoami(holder: Holder) -> Response {
    json(serde_json::to_string(&*holder.0).unwrap_or_default())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JournalPage {
    #[serde(default)]
    from: u64,
    limit: Option<usize>,
}

async fn journal(
    State(service): State<Service>,
    holder: Holder,
    uri: Uri,
) -> Result<Response, Failure> {
    holder.0.require("journal")?;
    let Query(JournalPage { from, limit }) =
        Query::try_from_uri(&uri).map_err(|error| Error::invalid(error.body_text()))?;
    match limit.unwrap_or(MAX_PAGE_ENTRIES) {
        limit @ 1..=MAX_PAGE_ENTRIES => {
            Ok(json(service.read(move |ledger| entries(ledger, from, limit)).await?))
        }
        _ => Err(Error::invalid(format!("limit must be from 1 to {MAX_PAGE_ENTRIES}")).into()),
    }
}

/// Entries travel as strings, because their exact bytes are what is hashed.
fn entries(ledger: &mut Ledger, from: u64, limit: usize) -> Result<String, Error> {
    let (mut page, mut bytes, mut next) = (Vec::new(), 0, Some(from));
    while let Some(from) = next.filter(|_| page.len() < limit && bytes < MAX_PAGE_BYTES) {
        let more = ledger.page(from, limit - page.len())?;
        next = more.last().map(|(seq, _)| seq.saturating_add(1));
        bytes += more.iter().map(|(_, entry)| entry.len()).sum::<usize>();
        page.extend(
            more.into_iter().map(|(seq, entry)| serde_json::json!({"seq": seq, "entry": entry})),
        );
    }
    let length = ledger.head()?.entries;
    let next = next.filter(|&next| next < length);
    Ok(serde_json::json!({"entries": page, "next": next, "length": length}).to_string())
}

async fn metrics(State(service): State<Service>, holder: Holder) -> Result<Response, Failure> {
    holder.0.require("metrics")?;
    let overview = service.read(|ledger| ledger.execute(Command::Overview(Default::default())));
    let overview = match overview.await {
        Ok(Outcome::Overview(overview)) => Some(overview),
        _ => None,
    };
    let is_ready = service.check_health().await.is_ok();
    let text = crate::metrics::render(&service.0, is_ready, overview.as_deref());
    Ok(typed("text/plain; version=0.0.4; charset=utf-8", text))
}

/// Anybody may ask, so the cause goes to the log alone.
async fn ready(State(service): State<Service>) -> Result<Response, Failure> {
    let unready =
        |_| Error::unavailable("no decision can be made; the server's log says why").into();
    service.check_health().await.map(|()| healthy()).map_err(unready)
}

fn healthy() -> Response {
    json(r#"{"status":"ok"}"#)
}

pub(crate) async fn wrong_method(_: Holder, method: Method) -> Failure {
    let advice = if method == Method::GET { "; every command is a POST" } else { "" };
    let error = Error::invalid(format!("this route does not take {method}{advice}"));
    Failure::with_status(StatusCode::METHOD_NOT_ALLOWED, error)
}

pub(crate) fn no_sign_in() -> Failure {
    let error = Error::invalid("this server has no provider to sign in with (server.sign_in)");
    Failure::with_status(StatusCode::NOT_FOUND, error)
}

async fn no_route(_: Holder) -> Failure {
    let names = Command::NAMES.join(", ");
    let message = format!(
        "there is no such route. Model calls go under a provider's name, as in /openai/v1; the commands, at POST /v1/<command>, are {names}"
    );
    Failure::with_status(StatusCode::NOT_FOUND, Error::invalid(message))
}

/// The holder of a token that is good now.
pub(crate) struct Holder(pub(crate) Arc<Token>);

impl FromRequestParts<Service> for Holder {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, service: &Service) -> Result<Self, Failure> {
        let token = Call::of(&head.extensions)?.token.clone();
        service.confirm(&token).await?;
        Ok(Self(token))
    }
}
