//! How a blocking HTTP call is set up.

use crate::{cryptography, is_loopback, tls::authorities};
use std::path::Path;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{config::ConfigBuilder, http::Uri, typestate::AgentScope};

/// For calls to `url`. Every status is an answer. No redirect is followed, since it would take the
/// call and its credentials to a server that nobody chose, and loopback goes through no proxy.
pub fn config(url: &Uri) -> ConfigBuilder<AgentScope> {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("outlay/", env!("CARGO_PKG_VERSION")))
        .tls_config(trusting(RootCerts::WebPki));
    if url.host().is_some_and(is_loopback) { config.proxy(None) } else { config }
}

/// Trusts only the authorities in `ca_file`, or without one, the public roots.
pub fn blocking_tls(ca_file: Option<&Path>) -> Result<TlsConfig, String> {
    let Some(path) = ca_file else { return Ok(trusting(RootCerts::WebPki)) };
    let certificates: Vec<_> =
        authorities(path)?.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Ok(trusting(RootCerts::new_with_certs(&certificates)))
}

fn trusting(roots: RootCerts) -> TlsConfig {
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(cryptography())
        .root_certs(roots)
        .build()
}
