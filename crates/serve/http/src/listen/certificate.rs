//! The server's certificate.

use crate::tls::{cryptography, read_pem};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use std::{path::Path, sync::Arc};
use tokio_rustls::TlsAcceptor;

/// What serves HTTPS with the certificate chain and the private key in these PEM files.
pub fn acceptor(cert: &Path, key: &Path) -> Result<TlsAcceptor, String> {
    let lacks = |path: &Path, what| format!("{}: there is no {what} in it", path.display());
    let chain = CertificateDer::pem_slice_iter(&read_pem(cert)?).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    let chain = chain.ok_or_else(|| lacks(cert, "PEM certificate"))?;
    let secret = PrivateKeyDer::from_pem_slice(&read_pem(key)?)
        .map_err(|_| lacks(key, "unencrypted PEM private key"))?;
    let config = rustls::ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    let mut config = config.map_err(|error| {
        format!("{} and {} cannot be used: {error}", cert.display(), key.display())
    })?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Ok(Arc::new(config).into())
}
