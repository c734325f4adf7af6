//! Starting, running and stopping.

use crate::{Service, Settings, connections::Door, routes, tls, webhooks};
use axum::Router;
use outlay::{Error, Home, Outlay};
use serde_json::json;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::time::Duration;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc;

const BACKLOG: u32 = 1024;
const MAX_WORKERS: usize = 8;
/// For blocking work that outlives the grace, such as a last settlement.
const LAST_WAIT: Duration = Duration::from_secs(2);

type Task = Pin<Box<dyn Future<Output = ()> + Send>>;

/// A server that has its port, and answers once it [runs](Server::run).
pub struct Server {
    door: Door,
    listener: TcpListener,
    address: SocketAddr,
    signals: mpsc::Receiver<()>,
    threads: Vec<Box<dyn FnOnce() + Send>>,
    last_tasks: Vec<Task>,
    runtime: Runtime,
}

impl Server {
    /// Takes the port, and the signals that stop it. `outlay` is `home`'s ledger, with its advisor
    /// if it has one. Call it outside any async runtime: it makes its own.
    pub fn bind(home: &Home, outlay: Outlay, mut settings: Settings) -> Result<Self, Error> {
        let tls = settings.tls.as_ref().map(|(cert, key)| tls::acceptor(cert, key)).transpose()?;
        // One core is left to the committer.
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers = (cores - 1).clamp(1, MAX_WORKERS);
        let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build();
        let runtime = runtime.map_err(Error::unavailable)?;
        let (listener, address) = runtime.block_on(async { listen(&settings.listen) })?;
        let signals = runtime.block_on(async { signals() }).map_err(Error::unavailable)?;
        let hooks = std::mem::take(&mut settings.webhooks);
        let service = Service::start(home, outlay, settings, runtime.handle().clone())?;
        let mut threads = Vec::<Box<dyn FnOnce() + Send>>::new();
        for hook in hooks {
            let courier = webhooks::Courier::new(hook, home, service.clone())?;
            threads.push(Box::new(|| courier.run()));
        }
        let door = Door { router: routes::router(&service), service, tls };
        let mut server =
            Self { door, listener, address, signals, threads, last_tasks: Vec::new(), runtime };
        crate::pages::mount(&mut server, home);
        Ok(server)
    }

    pub fn service(&self) -> &Service {
        &self.door.service
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.door.tls.is_some() { "https" } else { "http" }, self.address)
    }

    /// Adds routes, which must have no fallback. They share the limits on connections and heads,
    /// the log and the graceful stop. Tokens, and limits on bodies and time, are theirs to check.
    pub fn merge(&mut self, routes: Router) {
        self.door.router = std::mem::take(&mut self.door.router).merge(routes);
    }

    /// Runs `work` on a thread while the server runs. It must end when [`Service::pause`] says so.
    pub fn background(&mut self, work: impl FnOnce(Service) + Send + 'static) {
        let service = self.service().clone();
        self.threads.push(Box::new(|| work(service)));
    }

    /// At a stop, waits for this too, after the last connection and within the grace.
    pub fn before_exit(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.last_tasks.push(Box::pin(task));
    }

    /// Serves until SIGTERM, SIGINT or [`Service::stop`], and then finishes what is under way.
    /// Gives `false` if the grace ran out first, or a second signal came.
    pub fn run(self) -> bool {
        let (url, service) = (self.url(), self.service().clone());
        let Self { door, listener, address, mut signals, threads, last_tasks, runtime } = self;
        let (log, grace) = (&service.0.log, service.0.settings.grace);
        log.info("listening", json!({"url": url, "version": env!("CARGO_PKG_VERSION")}));
        if !service.is_secure() && !address.ip().is_loopback() {
            service.warn("no-tls", "tokens cross the network in the clear: set server.tls, or put a TLS proxy in front");
        }
        let threads: Vec<_> =
            threads.into_iter().map(|work| runtime.spawn_blocking(work)).collect();
        let everything = runtime.spawn(async {
            door.serve(listener).await;
            for task in last_tasks {
                task.await;
            }
            for thread in threads {
                let _ = thread.await;
            }
        });
        let finished = runtime.block_on(async {
            tokio::select! {
                _ = signals.recv() => service.stop(),
                () = service.stopping() => {}
            }
            log.info("stopping", json!({}));
            tokio::select! {
                _ = signals.recv() => false,
                ended = tokio::time::timeout(grace, everything) => matches!(ended, Ok(Ok(()))),
            }
        });
        runtime.shutdown_timeout(LAST_WAIT);
        log.info("stopped", json!({"finished": finished}));
        log.flush();
        finished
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

fn signals() -> std::io::Result<mpsc::Receiver<()>> {
    #[cfg(unix)]
    let streams = {
        use tokio::signal::unix::{SignalKind, signal};
        [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]
    };
    #[cfg(windows)]
    let streams = [tokio::signal::windows::ctrl_c()?];
    let (sender, signals) = mpsc::channel(2);
    for mut stream in streams {
        let sender = sender.clone();
        tokio::spawn(async move {
            while stream.recv().await.is_some() && sender.send(()).await.is_ok() {}
        });
    }
    Ok(signals)
}
