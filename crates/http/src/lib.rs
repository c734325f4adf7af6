//! How every blocking HTTP call that outlay makes is set up.

use std::{net::IpAddr, sync::Arc};
use ureq::{config::ConfigBuilder, http::Uri, tls::TlsConfig, typestate::AgentScope};

/// For calls to `url`. Every status is an answer. No redirect is followed, since it would take the
/// call and its credentials to a server that nobody chose, and loopback goes through no proxy.
pub fn config(url: &Uri) -> ConfigBuilder<AgentScope> {
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("outlay/", env!("CARGO_PKG_VERSION")))
        .tls_config(
            TlsConfig::builder().unversioned_rustls_crypto_provider(cryptography()).build(),
        );
    if url.host().is_some_and(is_loopback) { config.proxy(None) } else { config }
}

/// The one provider of TLS's ciphers.
#[expect(deprecated, reason = "ring is light to build, and lacks only ML-KEM")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
