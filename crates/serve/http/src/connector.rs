//! Connects hyper's client through the proxy that blocking calls would use.

use base64::{Engine, prelude::BASE64_STANDARD};
use hyper_util::client::legacy::connect::{HttpConnector, proxy::Tunnel};
use hyper_util::rt::TokioIo;
use std::pin::Pin;
use std::task::{Context, Poll};
use tokio::net::TcpStream;
use tower_service::Service;
use ureq::{ProxyProtocol, http::Uri};

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The connections to one host, below TLS.
#[derive(Clone, Debug)]
pub enum Connector {
    /// Straight to the host.
    Direct(HttpConnector),
    /// Through a proxy's `CONNECT`.
    Proxied(Tunnel<HttpConnector>),
}

impl Connector {
    /// For calls to `url`. It fails if the environment names a kind of proxy that it cannot use.
    pub fn new(url: &Uri, tcp: HttpConnector) -> Result<Self, String> {
        let Some(proxy) = crate::blocking::proxy_for(url) else { return Ok(Self::Direct(tcp)) };
        if proxy.protocol() != ProxyProtocol::Http {
            let advice = "name one with http://, or put the host in NO_PROXY";
            return Err(format!("the environment names a {} proxy: {advice}", proxy.protocol()));
        }
        let address = format!("http://{}:{}", proxy.host(), proxy.port()).parse::<Uri>();
        let tunnel = Tunnel::new(address.map_err(|error| format!("the proxy: {error}"))?, tcp);
        let Some(user) = proxy.username() else { return Ok(Self::Proxied(tunnel)) };
        let secret = BASE64_STANDARD.encode(format!("{user}:{}", proxy.password().unwrap_or("")));
        let header = format!("Basic {secret}").try_into().map_err(|_| "the proxy's password")?;
        Ok(Self::Proxied(tunnel.with_auth(header)))
    }
}

impl Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = Failure;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Failure>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        match self {
            Self::Direct(tcp) => tcp.poll_ready(context).map_err(Into::into),
            Self::Proxied(tunnel) => tunnel.poll_ready(context).map_err(Into::into),
        }
    }

    fn call(&mut self, url: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            match connector {
                Self::Direct(mut tcp) => Ok(tcp.call(url).await?),
                Self::Proxied(mut tunnel) => Ok(tunnel.call(url).await?),
            }
        })
    }
}
