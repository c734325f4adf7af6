//! How outlay speaks HTTP to others. The server's webhooks share it; it is not a stable interface.

use outlay_protocol::Error;
use std::{path::Path, time::Duration};
use ureq::http::Uri;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Well under a server's idle time-out, so that it never closes a connection as we reuse it.
const MAX_IDLE_AGE: Duration = Duration::from_secs(5);
const MAX_IDLE_CONNECTIONS: usize = 64;

/// The message does not repeat the URL, which may hold a secret.
pub fn address(url: &str) -> Result<Uri, Error> {
    let is_web = |uri: &Uri| {
        matches!(uri.scheme_str(), Some("http" | "https"))
            && uri.host().is_some_and(|host| !host.is_empty())
    };
    url.parse().ok().filter(is_web).ok_or_else(|| {
        Error::invalid("the URL must begin with http:// or https://, and name a host")
    })
}

/// It follows no redirect, so a token goes only where it was meant to.
pub fn agent(address: &Uri, ca_file: Option<&Path>) -> Result<ureq::Agent, Error> {
    let config = outlay_http::config(address, ca_file)
        .map_err(Error::invalid)?
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .max_idle_age(MAX_IDLE_AGE)
        .max_idle_connections(MAX_IDLE_CONNECTIONS)
        .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS);
    Ok(outlay_http::agent(config.build()))
}
