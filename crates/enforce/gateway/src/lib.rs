//! A proxy for model providers that holds each call's worst case before the provider sees it, and
//! settles on the usage that the provider reports.
//!
//! `outlay serve` mounts it, and it serves the providers in the `gateway` section of `outlay.yaml`.

mod call;
mod caller;
mod client;
mod fit;
mod hold;
mod incoming;
mod refusal;
mod relay;
mod report;
mod room;
mod settings;

pub use caller::Caller;
pub use report::{Report, Watcher};
pub use settings::Settings;

use axum::extract::{Request, State};
use axum::{http::StatusCode, middleware::Next, response::Response};
use client::Client;
use fit::{Fitting, Turns};
use outlay::{AsyncOutlay, Error, Outlay, gate::Gate};
use outlay_core_types::Keyword;
use outlay_pricing::{Conversations, PriceList, Protocol};
use refusal::Refusal;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// The gateway, ready to be mounted. Clones share it.
#[derive(Clone)]
pub struct Gateway(Arc<Shared>);

struct Shared {
    gate: Gate,
    ledger: AsyncOutlay,
    watcher: Arc<dyn Watcher>,
    providers: watch::Sender<Arc<Providers>>,
    conversations: Conversations,
    turns: Turns,
    /// Each paid call holds a receiver until it has settled.
    running: watch::Sender<()>,
}

/// The providers that a gateway serves, with their keys and prices. The default has none.
#[derive(Default)]
pub struct Providers {
    clients: Vec<Arc<Client>>,
    prices: PriceList,
    /// `None` for `hold: ceiling`.
    fitting: Option<Fitting>,
    timeout: Duration,
    max_request_bytes: usize,
}

impl Providers {
    /// Reads the providers' keys and certificates.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let Settings { upstreams, prices, fitting, timeout, max_request_bytes } = settings;
        let clients = upstreams.into_iter().map(|upstream| {
            let name = upstream.terms.name.clone();
            (Client::new(upstream).map(Arc::new))
                .map_err(|problem| Error::invalid(format!("gateway.{name}: {problem}")))
        });
        let clients = clients.collect::<Result<_, _>>()?;
        Ok(Self { clients, prices, fitting, timeout, max_request_bytes })
    }
}

impl Gateway {
    /// A gateway with no providers yet.
    pub fn new(ledger: &Outlay, watcher: Arc<dyn Watcher>) -> Self {
        let warned = watcher.clone();
        Self(Arc::new(Shared {
            gate: ledger
                .gate()
                .with_warnings(move |unrecorded| warned.warn(&unrecorded.to_string())),
            ledger: ledger.clone().into(),
            watcher,
            providers: watch::Sender::default(),
            conversations: Conversations::default(),
            turns: Turns::default(),
            running: watch::Sender::default(),
        }))
    }

    /// Serves these providers from now on. A call that is under way keeps the price that it began with.
    pub fn serve(&self, providers: Providers) {
        self.0.providers.send_replace(Arc::new(providers));
    }

    /// Answers the requests whose paths start with a provider's name, and passes the rest on. It is
    /// middleware and not a route, since a reload changes the names. Each request must bring its
    /// [`Caller`].
    pub async fn intercept(State(gateway): State<Self>, request: Request, next: Next) -> Response {
        let path = request.uri().path().strip_prefix('/');
        let name = path.and_then(|path| path.split_once('/')).map_or("", |(name, _)| name);
        let providers = gateway.0.providers.borrow().clone();
        if let Some(client) =
            providers.clients.iter().find(|it| it.upstream.terms.name == name).cloned()
        {
            let protocol = client.upstream.protocol;
            let answer = call::answer(gateway, providers, client, request).await;
            return answer.unwrap_or_else(|refusal| refusal.into_response(protocol));
        }
        match Protocol::ALL.iter().find(|protocol| protocol.as_str() == name) {
            Some(&protocol) => {
                let message = format!("the gateway in outlay.yaml has no provider named {name}");
                Refusal::new(StatusCode::NOT_FOUND, "not_configured", message)
                    .into_response(protocol)
            }
            None => next.run(request).await,
        }
    }

    /// Waits until every call has settled, even those whose callers have left. A call that is
    /// still running when the runtime stops is charged its whole hold, as an estimate.
    pub async fn settled(self) {
        self.0.running.closed().await;
        drop(tokio::task::spawn_blocking(move || self.0.gate.flush(Gate::LAST_WAIT)).await);
    }
}

impl std::fmt::Debug for Gateway {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Gateway").finish_non_exhaustive()
    }
}

/// Runs work that blocks, or that takes long for a large request, off the runtime's threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(Refusal::interrupted()))
}
