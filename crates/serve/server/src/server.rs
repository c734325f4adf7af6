//! Starting, running and stopping.

use crate::signals::{self, Signal};
use crate::{Service, Settings, call, log, routes};
use axum::{Router, middleware};
use outlay::{Error, Home, Outlay};
use outlay_gateway::{Gateway, Report, Watcher};
use outlay_http::listen::{self, Owner, Terms};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

const BACKLOG: u32 = 1024;
const MAX_WORKERS: usize = 8;
/// After the grace, how long calls have to tell their callers that they were cut off, and to settle.
const LAST_WAIT: Duration = Duration::from_secs(2);

/// A server that has its port, and answers once it [runs](Server::run).
pub struct Server {
    service: Service,
    gateway: Gateway,
    router: Router,
    listener: TcpListener,
    address: SocketAddr,
    signals: mpsc::Receiver<Signal>,
    runtime: Runtime,
    _log: log::Guard,
}

impl Server {
    /// Takes the port, and the signals. `outlay` is `home`'s ledger, with its advisor if it has one.
    /// Call it outside any async runtime: it makes its own.
    pub fn bind(home: &Home, outlay: Outlay, settings: Settings) -> Result<Self, Error> {
        settings.log.put_in_force();
        let (log, lines_dropped) = log::start();
        let settings = Arc::new(settings.prepared()?);
        // One core is left to the committer.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = (cores - 1).clamp(1, MAX_WORKERS);
        let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build();
        let runtime = runtime.map_err(Error::unavailable)?;
        let (listener, address) = runtime.block_on(async { listen(&settings.listen) })?;
        let signals = runtime.block_on(async { signals::catch() }).map_err(Error::unavailable)?;
        let service = Service::start(
            home,
            outlay.clone(),
            settings,
            lines_dropped,
            runtime.handle().clone(),
        )?;
        let gateway = Gateway::new(&outlay, Arc::new(service.clone()));
        let router = routes::router(&service).merge(crate::pages::router(&service));
        #[cfg(feature = "sign-in")]
        let router = router.merge(crate::sign_in::router(&service));
        let router = router
            .layer(middleware::from_fn_with_state(gateway.clone(), Gateway::intercept))
            .layer(middleware::from_fn_with_state(service.clone(), call::attend));
        Ok(Self { service, gateway, router, listener, address, signals, runtime, _log: log })
    }

    /// The ledger and the settings behind the routes.
    pub fn service(&self) -> &Service {
        &self.service
    }

    /// The gateway for model calls, which has no providers until it is given some.
    pub fn gateway(&self) -> &Gateway {
        &self.gateway
    }

    /// Where it listens.
    pub fn url(&self) -> String {
        let scheme = if self.service.settings().tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.address)
    }

    /// Serves until SIGTERM, SIGINT or [`Service::stop`], and then finishes what is under way.
    /// Gives `false` if the grace ran out first, or a second signal came. SIGHUP calls `reload`.
    pub fn run(self, mut reload: impl FnMut(&Service) -> Result<(), Error>) -> bool {
        tracing::info!(event = "listening", url = self.url(), version = env!("CARGO_PKG_VERSION"));
        let Self { service, gateway, router, listener, address, mut signals, runtime, _log } = self;
        if !service.settings().is_secure() && !address.ip().is_loopback() {
            service.warn("no-tls", "tokens cross the network in the clear: set server.tls, or put a TLS proxy in front");
        }
        runtime.spawn(service.clone().keep_up());
        runtime.spawn(service.clone().watch_reviews());
        let owner = service.clone();
        let serving = runtime.spawn(async move {
            listen::serve(listener, router, owner.clone(), owner.stopping()).await;
            gateway.settled().await;
            owner.0.threads.closed().await;
        });
        while runtime.block_on(next_signal(&service, &mut signals)) == Signal::Reload {
            match reload(&service) {
                Ok(()) => tracing::info!(event = "reloaded"),
                Err(error) => tracing::error!(event = "reload-failed", message = error.message),
            }
        }
        let finished = runtime.block_on(finish(&service, serving, signals));
        runtime.shutdown_timeout(LAST_WAIT);
        service.settings().retire();
        tracing::info!(event = "stopped", finished);
        finished
    }
}

async fn next_signal(service: &Service, signals: &mut mpsc::Receiver<Signal>) -> Signal {
    tokio::select! {
        signal = signals.recv() => signal.unwrap_or(Signal::Stop),
        () = service.stopping() => Signal::Stop,
    }
}

/// Gives whether everything ended within the grace. Calls that did not are told so.
async fn finish(
    service: &Service,
    mut serving: JoinHandle<()>,
    mut signals: mpsc::Receiver<Signal>,
) -> bool {
    service.stop();
    tracing::info!(event = "stopping");
    let second_stop = async { while signals.recv().await == Some(Signal::Reload) {} };
    tokio::select! {
        ended = &mut serving => return ended.is_ok(),
        () = second_stop => {}
        () = tokio::time::sleep(service.settings().grace) => {}
    }
    service
        .0
        .health
        .interrupt_everyone(Error::unavailable("the server stopped before the call had finished"));
    drop(tokio::time::timeout(LAST_WAIT, serving).await);
    false
}

impl Owner for Service {
    fn terms(&self) -> Terms {
        self.settings().terms()
    }

    fn opened(&self, is_spare: bool) -> impl Send + 'static {
        self.0.metrics.connection(is_spare)
    }

    fn warn(&self, event: &'static str, message: &str) {
        Self::warn(self, event, message);
    }
}

impl Watcher for Service {
    fn ended(&self, report: &Report) {
        self.0.metrics.model_call(report);
        log::model_call(report);
        #[cfg(feature = "traces")]
        self.settings().traces.iter().for_each(|traces| traces.model_call(report));
    }

    fn warn(&self, message: &str) {
        Self::warn(self, "gateway", message);
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("address", &self.address).finish_non_exhaustive()
    }
}

fn listen(address: &str) -> Result<(TcpListener, SocketAddr), Error> {
    let candidates = address.trim().to_socket_addrs().map_err(|error| {
        Error::invalid(format!(
            "cannot listen on {address:?}: {error}; write it as in 127.0.0.1:8402"
        ))
    })?;
    let bind = |address: SocketAddr| {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this would let another process share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let address = socket.local_addr()?;
        Ok((socket.listen(BACKLOG)?, address))
    };
    let none = Err(std::io::Error::other("it has no address"));
    (candidates.fold(none, |bound, address| bound.or_else(|_| bind(address))))
        .map_err(|error| Error::invalid(format!("cannot listen on {address}: {error}")))
}
