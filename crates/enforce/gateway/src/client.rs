//! The connection to one provider, and what of a request and an answer may cross it.

use crate::refusal::Refusal;
use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header, response},
    response::Response,
};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use outlay_http::Connector;
use outlay_pricing::{Key, Route, Upstream};
use std::{error::Error, time::Duration};

/// The largest whole answer, and the largest event of a stream. A full batch of embeddings fits.
pub(crate) const MAX_ANSWER_BYTES: usize = 256 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// The starts of the names that are passed on. A caller can't choose the organization, project or
/// workspace that is billed. Codex says in its headers which form its body has.
const SENT_HEADERS: [&str; 7] = [
    "anthropic-beta",
    "anthropic-version",
    "openai-beta",
    "originator",
    "user-agent",
    "x-codex-",
    "x-openai-internal-codex-",
];
const RETURNED_HEADERS: [&str; 11] = [
    "anthropic-ratelimit-",
    "cache-control",
    "content-encoding",
    "content-type",
    "openai-processing-ms",
    "request-id",
    "retry-after",
    "x-codex-turn-state",
    "x-ratelimit-",
    "x-request-id",
    "x-should-retry",
];

pub(crate) struct Client {
    pub(crate) upstream: Upstream,
    key: Option<Key>,
    pool: legacy::Client<HttpsConnector<Connector>, Full<Bytes>>,
}

/// A request that got no answer.
pub(crate) struct Failure {
    pub(crate) refusal: Refusal,
    /// Whether the provider may have had it.
    pub(crate) was_sent: bool,
}

impl Client {
    pub(crate) fn new(upstream: Upstream) -> Result<Self, String> {
        let url = upstream.url.parse::<Uri>().map_err(|error| format!("upstream: {error}"))?;
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        tcp.set_keepalive(Some(IDLE_TIMEOUT));
        let tls = outlay_http::client_tls(upstream.ca_file.as_deref())
            .map_err(|problem| format!("ca_file: {problem}"))?;
        let connector = (HttpsConnectorBuilder::new().with_tls_config(tls))
            .https_or_http()
            .enable_http1()
            .wrap_connector(Connector::new(&url, tcp)?);
        let pool = (legacy::Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()))
            .pool_idle_timeout(IDLE_TIMEOUT)
            .build(connector);
        Ok(Self { key: upstream.key()?, upstream, pool })
    }

    /// What a request is for. Any route that we don't know is refused, since we can't tell what it costs.
    pub(crate) fn route(&self, method: &Method, uri: &Uri) -> Result<Route, Refusal> {
        let (protocol, name) = (self.upstream.protocol, self.upstream.terms.name.as_str());
        let path = uri.path().get(1 + name.len()..).unwrap_or_default();
        protocol.route(method.as_str(), path, uri.query().unwrap_or_default()).ok_or_else(|| {
            if protocol.route(method.as_str(), path, "").is_some() {
                return Refusal::invalid("this route takes no such query");
            }
            let message = format!(
                "{method} {} is unpriced, so it is not served. Under /{name}, the gateway takes POST on {}",
                uri.path(),
                protocol.served()
            );
            Refusal::new(StatusCode::NOT_FOUND, "unpriced_route", message)
        })
    }

    /// Sends a request once, and follows no redirect.
    pub(crate) async fn send(
        &self,
        method: Method,
        target: &str,
        headers: &HeaderMap,
        body: Bytes,
    ) -> Result<Response<Incoming>, Failure> {
        let mut request =
            (Request::builder().method(method).uri([&self.upstream.url, target].concat()))
                .header(header::CONTENT_TYPE, "application/json")
                .header(header::ACCEPT_ENCODING, "identity");
        let is_sent =
            |name: &str| name == "accept" || SENT_HEADERS.iter().any(|it| name.starts_with(it));
        for (name, value) in headers.iter().filter(|(name, _)| is_sent(name.as_str())) {
            request = request.header(name, value);
        }
        if let Some((name, value)) = self.key.as_ref().map(Key::header) {
            request = request.header(name, value);
        }
        let request = (request.body(Full::new(body))).map_err(|error| Failure {
            refusal: Refusal::invalid(error.to_string()),
            was_sent: false,
        })?;
        self.pool.request(request).await.map_err(|error| {
            let was_sent = outlay_http::may_have_arrived(&error);
            let what = if was_sent { "did not answer" } else { "can't be reached" };
            Failure {
                refusal: Refusal::upstream(format!("the provider {what}: {}", cause(&error))),
                was_sent,
            }
        })
    }

    /// The provider's answer as the caller gets it, with no trace of the key in an error.
    pub(crate) fn whole(&self, head: &response::Parts, body: Bytes) -> Result<Response, Refusal> {
        match (head.status, &self.key) {
            // Providers quote a part of the key that they turn down.
            (StatusCode::UNAUTHORIZED, _) => Err(Refusal::new(
                head.status,
                "upstream_key",
                "the provider refused the gateway's own key: check `key_env` on the server",
            )),
            (status, _) if status.is_redirection() => Err(Refusal::upstream(format!(
                "the provider answered {status}: check `upstream` on the server"
            ))),
            (status, Some(key)) if !status.is_success() => {
                Ok(self.answer(head, key.redact(&String::from_utf8_lossy(&body)).into()))
            }
            _ => Ok(self.answer(head, body.into())),
        }
    }

    /// A response with the provider's status, and those of its headers that a caller needs.
    pub(crate) fn answer(&self, head: &response::Parts, body: Body) -> Response {
        let shows_key = |value: &HeaderValue| {
            let text = String::from_utf8_lossy(value.as_bytes());
            self.key.as_ref().is_some_and(|key| key.redact(&text) != text)
        };
        let mut response = Response::new(body);
        *response.status_mut() = head.status;
        for (name, value) in &head.headers {
            if RETURNED_HEADERS.iter().any(|start| name.as_str().starts_with(start))
                && !shows_key(value)
            {
                response.headers_mut().append(name, value.clone());
            }
        }
        response
    }
}

pub(crate) async fn read_whole(body: Incoming) -> Result<Bytes, Refusal> {
    let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
    Ok(body.map_err(|error| broke_off(&*error))?.to_bytes())
}

pub(crate) fn broke_off(error: &(dyn Error + 'static)) -> Refusal {
    Refusal::upstream(format!("the provider's answer broke off: {}", cause(error)))
}

fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
