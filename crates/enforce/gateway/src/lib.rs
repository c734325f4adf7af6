//! A proxy for OpenAI's and Anthropic's APIs that holds each call's worst case before the provider
//! sees it, and settles on the usage that the provider reports.
//!
//! `outlay serve` mounts it when `outlay.yaml` has a `gateway` section.

mod call;
mod caller;
mod client;
mod hold;
mod refusal;
mod relay;
mod route;
mod settings;

pub use caller::Caller;
pub use settings::Settings;

use axum::{Router, extract::Request, http::StatusCode, routing::any};
use client::Client;
use outlay::{Error, Outlay, gate::Gate};
use outlay_core_types::Keyword;
use outlay_pricing::{PriceList, Provider};
use refusal::Refusal;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// The gateway, ready to be mounted. Clones share it.
#[derive(Clone)]
pub struct Gateway {
    gate: Gate,
    providers: watch::Sender<Arc<Providers>>,
    /// Each paid call holds a receiver until it has settled.
    running: watch::Sender<()>,
}

/// The providers that a gateway serves, with their keys and prices. The default has none.
#[derive(Default)]
pub struct Providers {
    clients: Vec<Arc<Client>>,
    prices: PriceList,
    timeout: Duration,
    max_request_bytes: usize,
}

impl Providers {
    /// Reads the providers' keys and certificates.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let Settings { upstreams, prices, timeout, max_request_bytes } = settings;
        let clients = upstreams.into_iter().map(|upstream| {
            let provider = upstream.provider;
            Client::new(upstream).map(Arc::new).map_err(|problem| {
                Error::invalid(format!("gateway.{}: {problem}", provider.as_str()))
            })
        });
        Ok(Self { clients: clients.collect::<Result<_, _>>()?, prices, timeout, max_request_bytes })
    }
}

impl Gateway {
    /// A gateway with no providers yet. `warn` is told of a hold that could not be closed.
    pub fn new(ledger: &Outlay, warn: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self {
            gate: ledger.gate().with_warnings(move |unrecorded| warn(&unrecorded.to_string())),
            providers: watch::Sender::default(),
            running: watch::Sender::default(),
        }
    }

    /// Serves these providers from now on. A call that is under way keeps the price that it began with.
    pub fn serve(&self, providers: Providers) {
        self.providers.send_replace(Arc::new(providers));
    }

    /// Everything under `/openai/` and `/anthropic/`. Each request must bring its [`Caller`].
    pub fn router(&self) -> Router {
        Provider::ALL.iter().fold(Router::new(), |router, &provider| {
            let gateway = self.clone();
            let handler = move |request: Request| async move {
                let providers = gateway.providers.borrow().clone();
                let client = providers.clients.iter().find(|own| own.upstream.provider == provider);
                let answer = match client.cloned() {
                    Some(client) => call::answer(gateway, providers, client, request).await,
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
        self.running.closed().await;
        drop(tokio::task::spawn_blocking(move || self.gate.flush(Gate::LAST_WAIT)).await);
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
