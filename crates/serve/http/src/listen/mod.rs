//! The one HTTP listener. It limits connections, the size of heads, and how long a peer may stall.
//!
//! Limits on bodies, and who may call, are the routes' to check.

mod certificate;
mod spare;
mod stall;

pub use certificate::acceptor;
pub use spare::{Kept, Spare};
pub use tokio_rustls::TlsAcceptor;

use axum::{Router, http::Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const MAX_HEAD_BYTES: usize = 64 << 10;
const LINGER_TIME: Duration = Duration::from_secs(5);
const LINGER_PAUSE: Duration = Duration::from_millis(250);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// How connections are taken.
#[derive(Clone)]
pub struct Terms {
    /// How many connections may stay open from one request to the next.
    pub max_connections: usize,
    /// How many more are taken for one request each. See [`Spare`].
    pub spare_connections: usize,
    /// How long a peer may take over a head, or leave an answer unread.
    pub idle_timeout: Duration,
    /// Serves HTTPS.
    pub tls: Option<TlsAcceptor>,
}

impl Default for Terms {
    fn default() -> Self {
        let idle_timeout = Duration::from_secs(30);
        Self { max_connections: 512, spare_connections: 64, idle_timeout, tls: None }
    }
}

/// Whoever owns a listener. `()` is an owner with the default terms, who is told nothing.
pub trait Owner: Clone + Send + Sync + 'static {
    /// Asked for each connection, so the terms may change while the listener runs.
    fn terms(&self) -> Terms {
        Terms::default()
    }

    /// Told of each connection, and whether it is a spare one. What it gives is dropped with it.
    fn opened(&self, _is_spare: bool) -> impl Send + 'static {}

    /// Told of a connection that could not be taken.
    fn warn(&self, _event: &'static str, _message: &str) {}
}

impl Owner for () {}

/// Serves until `stop` is ready, and then until the last connection has finished its request.
/// Each request has its peer's [`SocketAddr`] as an extension.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    owner: impl Owner,
    stop: impl Future<Output = ()>,
) {
    let (stopping, ordinary) = (watch::Sender::new(false), Arc::new(()));
    let (mut stop, mut spares) = (std::pin::pin!(stop), spare::Spares::default());
    loop {
        let accepted = tokio::select! {
            biased;
            () = &mut stop => break,
            accepted = listener.accept() => accepted,
        };
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                owner.warn("accept-failed", &error.to_string());
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        let terms = owner.terms();
        let (max_connections, spare_connections) = (terms.max_connections, terms.spare_connections);
        let start = |spare: Option<Spare>| {
            let place = spare.is_none().then(|| ordinary.clone());
            let (router, stopping, owner) = (router.clone(), stopping.subscribe(), owner.clone());
            let connection = Connection { peer, router, terms, spare, stopping };
            tokio::spawn(async move {
                let _held = (owner.opened(place.is_none()), place);
                connection.serve(stream, &owner).await;
            })
        };
        // This function holds one count itself.
        if Arc::strong_count(&ordinary) <= max_connections {
            start(None);
        } else {
            spares.start(spare_connections, |spare| start(Some(spare)).abort_handle());
            // In a flood, those just taken must get to read their heads before they are the oldest.
            tokio::task::yield_now().await;
        }
    }
    drop(listener);
    stopping.send_replace(true);
    stopping.closed().await;
}

struct Connection {
    peer: SocketAddr,
    router: Router,
    terms: Terms,
    spare: Option<Spare>,
    stopping: watch::Receiver<bool>,
}

impl Connection {
    async fn serve(&self, stream: TcpStream, owner: &impl Owner) {
        let socket = stall::Socket::new(stream, self.terms.idle_timeout);
        let Some(tls) = &self.terms.tls else { return self.answer_requests(socket).await };
        let handshake = tokio::select! {
            () = self.stop_begins() => return,
            handshake = timeout(self.terms.idle_timeout, tls.accept(socket)) => handshake,
        };
        match handshake {
            Ok(Ok(secured)) => self.answer_requests(secured).await,
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                owner.warn("tls-failed", &format!("{}: {error}", self.peer));
            }
            _ => {}
        }
    }

    async fn answer_requests(&self, mut socket: impl AsyncRead + AsyncWrite + Unpin) {
        let router = TowerToHyperService::new(self.router.clone());
        let routed = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(self.peer);
            if let Some(spare) = &self.spare {
                request.extensions_mut().insert(spare.clone());
            }
            router.call(request)
        });
        let mut connection = Box::pin(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.terms.idle_timeout)
                .max_header_size(MAX_HEAD_BYTES)
                .max_buf_size(MAX_HEAD_BYTES)
                .keep_alive(self.spare.is_none())
                .serve_connection(TokioIo::new(&mut socket), routed),
        );
        tokio::select! {
            biased;
            _ = connection.as_mut() => {}
            () = self.stop_begins() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.as_mut().await;
            }
        }
        drop(connection);
        let _ = timeout(LINGER_TIME, discard_the_rest(socket)).await;
    }

    async fn stop_begins(&self) {
        let _ = self.stopping.clone().wait_for(|&stopping| stopping).await;
    }
}

/// Closing on unread bytes resets the connection, and the peer would never see why it was refused.
async fn discard_the_rest(mut socket: impl AsyncRead + Unpin) {
    let mut unread = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(LINGER_PAUSE, socket.read(&mut unread)).await {}
}
