//! How outlay speaks HTTP to others. The server's webhooks share it; it is not a stable interface.

use outlay_ledger::Error;
use std::{io::ErrorKind, path::Path, time::Duration};
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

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
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(outlay_http::cryptography())
        .root_certs(ca_file.map_or(Ok(RootCerts::WebPki), authorities)?);
    let config = outlay_http::config(address)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .max_idle_age(MAX_IDLE_AGE)
        .max_idle_connections(MAX_IDLE_CONNECTIONS)
        .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
        .tls_config(tls.build());
    Ok(config.build().new_agent())
}

/// Whether it failed before any of the request can have left.
pub(crate) fn was_never_sent(error: &ureq::Error) -> bool {
    use ureq::{Error::*, Timeout};
    match error {
        HostNotFound | ConnectionFailed | ConnectProxyFailed(_) | BadUri(_) | Tls(_) => true,
        Timeout(phase) => matches!(phase, Timeout::Resolve | Timeout::Connect),
        Io(error) => {
            let tls = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>());
            error.kind() == ErrorKind::ConnectionRefused
                || matches!(tls, Some(rustls::Error::InvalidCertificate(_)))
        }
        _ => false,
    }
}

fn authorities(path: &Path) -> Result<RootCerts, Error> {
    let bad = |why: &dyn std::fmt::Display| Error::invalid(format!("{}: {why}", path.display()));
    let pem = read_pem(path)?;
    let mut certificates = Vec::new();
    for item in parse_pem(&pem) {
        if let PemItem::Certificate(certificate) = item.map_err(|error| bad(&error))? {
            certificates.push(certificate);
        }
    }
    if certificates.is_empty() {
        return Err(bad(&"there is no PEM certificate in it"));
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

/// A PEM file's bytes, without the byte order mark that would hide its first line.
pub fn read_pem(path: &Path) -> Result<Vec<u8>, Error> {
    let pem = std::fs::read(path)
        .map_err(|error| Error::invalid(format!("{}: {error}", path.display())))?;
    Ok(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem).into())
}
