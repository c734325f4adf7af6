//! Sign-in through an OpenID Connect provider, by the code flow with PKCE.
//!
//! It ends in a session, which is an ordinary token that names a verified identity and soon
//! expires. The one cookie lasts only until the provider has answered, and gives no access.

mod attempt;
mod provider;
mod settings;

pub(crate) use provider::Provider;

use crate::reply::{Failure, json, typed};
use crate::routes::{Holder, no_sign_in, wrong_method};
use crate::{NewToken, Service, Token};
use attempt::Attempt;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::routing::{get, post};
use axum::{Extension, Router, response::Response};
use openidconnect::url::form_urlencoded::byte_serialize;
use outlay::Error;
use outlay::ledger::{Clock, SystemClock, store::Access};
use provider::Person;
use serde::Deserialize;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// Anybody can make the server ask the provider, so only this many may at once.
const MAX_UNDER_WAY: usize = 32;

#[derive(Clone)]
struct Turns(Arc<Semaphore>);

/// What the provider sends back with the browser.
#[derive(Default, Deserialize)]
struct Returned {
    state: Option<String>,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

pub(crate) fn router(service: &Service) -> Router {
    Router::new()
        .route("/auth/provider", get(name))
        .route("/auth/login", get(login))
        .route("/auth/callback", get(callback))
        .route("/auth/logout", post(logout))
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(Turns(Arc::new(Semaphore::new(MAX_UNDER_WAY)))))
        .with_state(service.clone())
}

async fn name(State(service): State<Service>) -> Result<Response, Failure> {
    Ok(json(serde_json::json!({"name": provider_of(&service)?.terms.name}).to_string()))
}

async fn login(
    State(service): State<Service>,
    Extension(turns): Extension<Turns>,
) -> Result<Response, Failure> {
    let provider = provider_of(&service)?;
    let attempt = Attempt::begin(SystemClock.now(), is_secure(&provider))?;
    let asked = provider.clone();
    Ok(match turns.run(move || asked.login_url(attempt)).await {
        Ok(url) => redirect(&url, Some(attempt.cookie())),
        Err(why) => redirect(&refused(&provider, &why), None),
    })
}

async fn callback(
    State(service): State<Service>,
    Extension(turns): Extension<Turns>,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, Failure> {
    let provider = provider_of(&service)?;
    let root = &provider.terms.root;
    let Query(returned) = Query::<Returned>::try_from_uri(&uri).unwrap_or_default();
    let find = |state| Attempt::find(&headers, state, is_secure(&provider));
    let attempt = returned.state.as_deref().and_then(find);
    let session = match attempt.filter(|attempt| !attempt.has_expired(SystemClock.now())) {
        Some(attempt) => {
            let provider = provider.clone();
            turns.run(move || finish(&service, &provider, attempt, returned)).await
        }
        None => Err(format!(
            "This sign-in has expired, has been used, or began in another browser. Sign in again at {root}"
        )),
    };
    let place = match session {
        Ok(secret) => format!("{root}#session={secret}"),
        Err(why) => refused(&provider, &why),
    };
    Ok(redirect(&place, attempt.as_ref().map(Attempt::cookie_removal)))
}

/// Ends a session. An operator's token stays good, since others may be using it.
async fn logout(
    State(service): State<Service>,
    Holder(token): Holder,
) -> Result<Response, Failure> {
    let is_session = token.identity().is_some();
    if is_session {
        let end = move || service.outlay().with_ledger(|ledger| Token::revoke(ledger, &token.id()));
        tokio::task::spawn_blocking(end).await.map_err(Error::unavailable)??;
    }
    Ok(json(serde_json::json!({"ended": is_session}).to_string()))
}

/// Gives the secret of a new session, if the provider's answer earns one.
fn finish(
    service: &Service,
    provider: &Provider,
    attempt: Attempt,
    returned: Returned,
) -> Result<String, String> {
    if returned.iss.is_some_and(|issuer| issuer != *provider.terms.issuer) {
        return Err("The answer came from another provider.".into());
    }
    let Some(code) = returned.code else {
        let why = returned.error_description.or(returned.error);
        let why = why.as_deref().unwrap_or("it gave no reason");
        return Err(format!("The provider did not sign you in: {why:.300}."));
    };
    let Person { name, role, identity } = provider.verify(attempt, code)?;
    let mut new = NewToken::new(role, &name);
    new.lifetime = Some(provider.terms.session);
    let session = service.outlay().with_ledger(|ledger| {
        let now = ledger.now();
        ledger.side(Access::Write, |side| match attempt.use_up(side, now)? {
            true => new.begin_session(side, identity, now).map(Some),
            false => Ok(None),
        })
    });
    let (secret, token) = session
        .map_err(|error| format!("Your session could not begin: {}.", error.message))?
        .ok_or("This sign-in has been used. Sign in again.")?;
    let (role, identity) = (role.to_string(), token.identity());
    tracing::info!(event = "signed-in", token = token.id(), name, role, identity);
    Ok(secret)
}

impl Turns {
    async fn run(
        &self,
        work: impl FnOnce() -> Result<String, String> + Send + 'static,
    ) -> Result<String, String> {
        let turn = (self.0.clone().try_acquire_owned())
            .map_err(|_| "Too many people are signing in at once. Try again.")?;
        let work = move || {
            let _turn = turn;
            work()
        };
        tokio::task::spawn_blocking(work).await.map_err(|_| "The sign-in broke off. Try again.")?
    }
}

fn provider_of(service: &Service) -> Result<Arc<Provider>, Failure> {
    service.settings().sign_in.clone().ok_or_else(no_sign_in)
}

fn is_secure(provider: &Provider) -> bool {
    provider.terms.root.starts_with("https://")
}

/// Logs a refusal, and gives the address at which the pages show it.
fn refused(provider: &Provider, why: &str) -> String {
    tracing::warn!(event = "sign-in-refused", message = why);
    let why = byte_serialize(why.as_bytes()).collect::<String>().replace('+', "%20");
    format!("{}#refused={why}", provider.terms.root)
}

fn redirect(place: &str, cookie: Option<String>) -> Response {
    let mut response = typed("text/plain", "");
    *response.status_mut() = StatusCode::SEE_OTHER;
    let headers = response.headers_mut();
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    for (name, text) in [(header::LOCATION, Some(place)), (header::SET_COOKIE, cookie.as_deref())] {
        headers.extend(text.and_then(|text| Some((name, HeaderValue::from_str(text).ok()?))));
    }
    response
}
