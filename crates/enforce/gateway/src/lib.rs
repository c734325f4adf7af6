//! A proxy for OpenAI's and Anthropic's APIs that holds each call's worst case before the provider
//! sees it, and settles on the usage that the provider reports.
//!
//! `outlay serve` mounts it when `outlay.yaml` has a `gateway` section.

mod call;
mod client;
mod hold;
mod refusal;
mod relay;
mod route;
mod settings;

pub use settings::Settings;

use axum::{Router, extract::Request, http::StatusCode, routing::any};
use client::Client;
use outlay::{Error, Outlay, gate::Gate};
use outlay_core_types::{Keyword, Name};
use outlay_pricing::{PriceList, Provider};
use refusal::Refusal;
use std::{sync::Arc, time::Duration};
use tokio::sync::watch;

/// The gateway, ready to be mounted.
pub struct Gateway {
    shared: Arc<Shared>,
    clients: Vec<Arc<Client>>,
}

type Authenticate = dyn Fn(&str) -> Result<Name, Error> + Send + Sync;

struct Shared {
    gate: Gate,
    authenticate: Box<Authenticate>,
    prices: PriceList,
    timeout: Duration,
    max_request_bytes: usize,
    /// Each paid call holds a receiver until it has settled.
    running: watch::Sender<()>,
}

impl Gateway {
    /// Reads the providers' keys from the environment. `authenticate` turns a caller's API key
    /// into its agent, and may block. `warn` is told of a hold that could not be closed.
    pub fn new(
        ledger: Outlay,
        settings: Settings,
        authenticate: impl Fn(&str) -> Result<Name, Error> + Send + Sync + 'static,
        warn: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let Settings { upstreams, prices, timeout, max_request_bytes } = settings;
        let clients = upstreams.into_iter().map(|upstream| {
            let provider = upstream.provider;
            Client::new(upstream).map(Arc::new).map_err(|problem| {
                Error::invalid(format!("gateway.{}: {problem}", provider.as_str()))
            })
        });
        let (authenticate, running) = (Box::new(authenticate), watch::Sender::new(()));
        let shared = Shared {
            gate: ledger.gate().with_warnings(move |unrecorded| warn(&unrecorded.to_string())),
            authenticate,
            prices,
            timeout,
            max_request_bytes,
            running,
        };
        Ok(Self { clients: clients.collect::<Result<_, _>>()?, shared: Arc::new(shared) })
    }

    /// Everything under `/openai/` and `/anthropic/`. It has its own limits on size and time.
    pub fn router(&self) -> Router {
        Provider::ALL.iter().fold(Router::new(), |router, &provider| {
            let shared = Arc::clone(&self.shared);
            let client =
                self.clients.iter().find(|client| client.upstream.provider == provider).cloned();
            let handler = move |request: Request| async move {
                let answer = match client {
                    Some(client) => call::answer(shared, client, request).await,
                    None => Err(not_configured(provider)),
                };
                answer.unwrap_or_else(|refusal| refusal.into_response(provider))
            };
            router.route(&format!("/{}/{{*rest}}", provider.as_str()), any(handler))
        })
    }

    /// Waits until every call has settled, even those whose callers have left. A call that is
    /// still running when the runtime stops is charged its whole hold, as an estimate.
    pub async fn settled(self) {
        self.shared.running.closed().await;
        drop(tokio::task::spawn_blocking(move || self.shared.gate.flush(Gate::LAST_WAIT)).await);
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}

fn not_configured(provider: Provider) -> Refusal {
    let message = format!("outlay.yaml has no gateway.{} section", provider.as_str());
    Refusal::new(StatusCode::NOT_FOUND, "not_configured", message)
}
