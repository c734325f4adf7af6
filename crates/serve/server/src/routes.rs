//! The server's own routes.

use crate::reply::{Failure, Note, json, typed};
use crate::{Service, Token, body, openapi::DOCUMENT, token::unauthenticated};
use axum::extract::{FromRequestParts, Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header, request::Parts};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Router, body::Body};
use outlay::ledger::Ledger;
use outlay::{Command, Error, Json, Outcome};
use serde::Deserialize;
use std::sync::Arc;
use tokio::sync::OwnedSemaphorePermit;

const MAX_PAGE_ENTRIES: usize = 1000;
const MAX_PAGE_BYTES: usize = 4 << 20;
const ENTRIES_AT_A_TIME: usize = 16;

pub(crate) fn router(service: &Service) -> Router {
    let commands = Command::NAMES.iter().fold(Router::new(), |router, &name| {
        let handler = move |State(service), request| command(service, name, request);
        router.route(&format!("/v1/{name}"), post(handler))
    });
    commands
        .route("/v1/whoami", get(whoami))
        .route("/v1/journal", get(journal))
        .route(
            "/openapi.json",
            get(async |holder: Holder| holder.answer(Ok(json(DOCUMENT.as_str())))),
        )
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
    let outcome = async {
        let token = service.recognize(bearer(&head.headers)?).await?;
        let token = note.token.insert(token);
        let (command, memory) = match prepare(&service, token, name, body).await {
            Ok(prepared) => prepared,
            // A revoked token is told so, whatever else is wrong.
            Err(failure) => {
                return service.confirm(token).await.map_err(Into::into).and(Err(failure));
            }
        };
        note.id = command.id().cloned();
        Ok::<Outcome, Failure>(service.run(token, command, memory).await?)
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

async fn prepare(
    service: &Service,
    token: &Token,
    name: &str,
    body: Body,
) -> Result<(Command, Option<OwnedSemaphorePermit>), Failure> {
    token.require(name)?;
    let (text, memory) = body::read(&service.0, body).await?;
    // A body that got lost on its way must not be approved as an action that costs nothing.
    let fields = if text.trim().is_empty() && name != "authorize" { "{}" } else { &text };
    let signed = matches!(name, "approve" | "deny").then(|| with_by(fields, token)).flatten();
    let command = Command::from_parts(name, signed.as_deref().unwrap_or(fields))?;
    Ok((token.admit(command)?, memory))
}

/// The ledger requires `by`, which the token makes needless here.
fn with_by(fields: &str, token: &Token) -> Option<String> {
    let mut fields: Json = fields.parse().ok()?;
    let by = fields.as_object_mut()?.entry("by".into()).or_default();
    by.is_null().then(|| *by = token.name().into())?;
    Some(fields.to_string())
}

async fn whoami(holder: Holder) -> Response {
    holder.answer(Ok(json(serde_json::to_string(&*holder.0).unwrap_or_default())))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JournalPage {
    #[serde(default)]
    from: u64,
    limit: Option<usize>,
}

async fn journal(State(service): State<Service>, holder: Holder, uri: Uri) -> Response {
    let page = async {
        holder.0.require("journal")?;
        let Query(JournalPage { from, limit }) =
            Query::try_from_uri(&uri).map_err(|error| Error::invalid(error.body_text()))?;
        match limit.unwrap_or(MAX_PAGE_ENTRIES) {
            limit @ 1..=MAX_PAGE_ENTRIES => {
                service.read(move |ledger| entries(ledger, from, limit)).await.map(json)
            }
            _ => Err(Error::invalid(format!("limit must be from 1 to {MAX_PAGE_ENTRIES}"))),
        }
    };
    holder.answer(page.await)
}

/// Entries travel as strings, because their exact bytes are what is hashed.
fn entries(ledger: &mut Ledger, from: u64, limit: usize) -> Result<String, Error> {
    let (mut page, mut bytes, mut next) = (Vec::new(), 0, Some(from));
    while let Some(from) = next.filter(|_| page.len() < limit && bytes < MAX_PAGE_BYTES) {
        let more = ledger.entries(from, ENTRIES_AT_A_TIME.min(limit - page.len()))?;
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

async fn metrics(State(service): State<Service>, holder: Holder) -> Response {
    let text = async {
        holder.0.require("metrics")?;
        let overview = service.read(|ledger| ledger.execute(Command::Overview(Default::default())));
        let overview = match overview.await {
            Ok(Outcome::Overview(overview)) => Some(overview),
            _ => None,
        };
        let text = crate::metrics::render(&service.0, overview.as_deref());
        Ok(typed("text/plain; version=0.0.4; charset=utf-8", text))
    };
    holder.answer(text.await)
}

/// Anybody may ask, so the cause goes to the log alone.
async fn ready(State(service): State<Service>) -> Result<Response, Failure> {
    match service.0.gate.run(Ledger::head).await {
        Ok(_) => Ok(healthy()),
        Err(error) => {
            service.warn("not-ready", &error.message);
            Err(Error::unavailable("the ledger cannot be read; the server's log says why").into())
        }
    }
}

fn healthy() -> Response {
    json(r#"{"status":"ok"}"#)
}

pub(crate) async fn wrong_method(_: Holder, method: Method) -> Failure {
    let advice = if method == Method::GET { "; every command is a POST" } else { "" };
    let error = Error::invalid(format!("this route does not take {method}{advice}"));
    Failure::with_status(StatusCode::METHOD_NOT_ALLOWED, error)
}

async fn no_route(_: Holder) -> Failure {
    let names = Command::NAMES.join(", ");
    let message =
        format!("there is no such route; the commands, at POST /v1/<command>, are {names}");
    Failure::with_status(StatusCode::NOT_FOUND, Error::invalid(message))
}

/// The holder of a token that is good now.
pub(crate) struct Holder(pub(crate) Arc<Token>);

impl Holder {
    pub(crate) fn answer(&self, result: Result<Response, Error>) -> Response {
        let mut response = result.map_err(Failure::from).into_response();
        response.extensions_mut().insert(Note { token: Some(self.0.clone()), ..Note::default() });
        response
    }
}

impl FromRequestParts<Service> for Holder {
    type Rejection = Failure;

    async fn from_request_parts(head: &mut Parts, service: &Service) -> Result<Self, Failure> {
        Ok(Self(service.authenticate(bearer(&head.headers)?).await?))
    }
}

fn bearer(headers: &HeaderMap) -> Result<&str, Error> {
    let mut values = headers.get_all(header::AUTHORIZATION).iter();
    let only = values.next().filter(|_| values.next().is_none());
    match only.and_then(|value| value.to_str().ok()?.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("bearer") => Ok(secret.trim()),
        _ => Err(unauthenticated("send one token, in the header `Authorization: Bearer <token>`")),
    }
}
