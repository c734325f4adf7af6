//! How a blocking HTTP call is set up.

use crate::{cryptography, is_loopback, tls::trusted};
use std::path::Path;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Proxy, config::ConfigBuilder, http::Uri, typestate::AgentScope};

/// For calls to `url`, with the trust of [`client_tls`](crate::client_tls). Every status is an answer.
/// No redirect is followed, since it would take the call's credentials to a server that nobody chose.
pub fn config(url: &Uri, ca_file: Option<&Path>) -> Result<ConfigBuilder<AgentScope>, String> {
    let roots = trusted(ca_file)?.into_iter().map(|der| Certificate::from_der(&der).to_owned());
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(cryptography())
        .root_certs(RootCerts::from(roots));
    Ok(ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("outlay/", env!("CARGO_PKG_VERSION")))
        .tls_config(tls.build())
        .proxy(proxy_for(url)))
}

/// The proxy that the environment names, unless `NO_PROXY` exempts the host or it is this machine.
pub(crate) fn proxy_for(url: &Uri) -> Option<Proxy> {
    let is_local = url.host().is_some_and(is_loopback);
    Proxy::try_from_env().filter(|proxy| !is_local && !proxy.is_no_proxy(url))
}
