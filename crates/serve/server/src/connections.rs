//! Accepts connections up to the limit, and serves each until it ends or the server stops.

use crate::reply::{Failure, Note};
use crate::{Service, committer::overloaded, stall::Socket};
use axum::{Router, http::Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

const MAX_HEAD_BYTES: usize = 64 << 10;
/// How many connections over the limit are being told so. Any more are closed without a word.
const MAX_REFUSALS: u32 = 64;
const REFUSAL_TIME: Duration = Duration::from_secs(2);
const LINGER_TIME: Duration = Duration::from_secs(5);
const LINGER_PAUSE: Duration = Duration::from_millis(250);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Door {
    pub(crate) service: Service,
    pub(crate) router: Router,
    pub(crate) tls: Option<TlsAcceptor>,
}

impl Door {
    /// Ends once a stop has begun and the last connection has closed.
    pub(crate) async fn serve(self, listener: TcpListener) {
        let (service, shared) = (self.service.clone(), self.service.0.clone());
        let full = async || Failure::from(overloaded("too many connections are open"));
        let shut = Self {
            service: service.clone(),
            router: Router::new().fallback(full),
            tls: self.tls.clone(),
        };
        let (open, shut) = (Arc::new(self), Arc::new(shut));
        let places = Arc::new(Semaphore::new(shared.settings.max_connections));
        let refusals = Arc::new(Semaphore::new(MAX_REFUSALS as usize));
        loop {
            let accepted = tokio::select! {
                biased;
                () = service.stopping() => break,
                accepted = listener.accept() => accepted,
            };
            let (stream, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    service.warn("accept-failed", &error.to_string());
                    sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            if let Ok(place) = places.clone().try_acquire_owned() {
                let (door, metrics) = (open.clone(), shared.metrics.clone());
                tokio::spawn(async move {
                    metrics.connections.fetch_add(1, Relaxed);
                    door.admit(stream, peer, true).await;
                    metrics.connections.fetch_sub(1, Relaxed);
                    drop(place);
                });
                continue;
            }
            shared.metrics.connections_refused.fetch_add(1, Relaxed);
            if let Ok(place) = refusals.clone().try_acquire_owned() {
                let door = shut.clone();
                tokio::spawn(async move {
                    let _ = timeout(REFUSAL_TIME, door.admit(stream, peer, false)).await;
                    drop(place);
                });
            }
        }
        drop(listener);
        let _ = places.acquire_many(shared.settings.max_connections as u32).await;
    }

    async fn admit(&self, stream: TcpStream, peer: SocketAddr, keep_alive: bool) {
        let patience = self.service.0.settings.idle_timeout;
        let socket = Socket::new(stream, patience);
        let Some(tls) = &self.tls else { return self.converse(socket, peer, keep_alive).await };
        tokio::select! {
            () = self.service.stopping() => {}
            shaken = timeout(patience, tls.accept(socket)) => match shaken {
                Ok(Ok(secured)) => self.converse(secured, peer, keep_alive).await,
                Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                    self.service.warn("tls-failed", &format!("{peer}: {error}"));
                }
                _ => {}
            }
        }
    }

    async fn converse(
        &self,
        mut socket: impl AsyncRead + AsyncWrite + Unpin,
        peer: SocketAddr,
        keep_alive: bool,
    ) {
        let (shared, router) = (&self.service.0, TowerToHyperService::new(self.router.clone()));
        let observed = service_fn(|request: Request<Incoming>| {
            let (method, uri, began) =
                (request.method().clone(), request.uri().clone(), Instant::now());
            let (answer, shared) = (router.call(request), shared.clone());
            async move {
                answer.await.inspect(|response| {
                    let command = response.extensions().get::<Note>().and_then(|note| note.command);
                    let took = began.elapsed();
                    shared.metrics.request(command, response.status().as_u16(), took);
                    shared.log.request(peer, (&method, &uri), response, took);
                })
            }
        });
        let mut connection = Box::pin(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(shared.settings.idle_timeout)
                .max_header_size(MAX_HEAD_BYTES)
                .max_buf_size(2 * MAX_HEAD_BYTES)
                .keep_alive(keep_alive)
                .serve_connection(TokioIo::new(&mut socket), observed),
        );
        tokio::select! {
            biased;
            _ = connection.as_mut() => {}
            () = self.service.stopping() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.as_mut().await;
            }
        }
        drop(connection);
        let _ = timeout(LINGER_TIME, discard_the_rest(socket)).await;
    }
}

/// Closing on unread bytes resets the connection, and the peer would never see why it was refused.
async fn discard_the_rest(mut socket: impl AsyncRead + Unpin) {
    let mut unread = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(LINGER_PAUSE, socket.read(&mut unread)).await {}
}
