//! Which server is trusted, and the certificate that we show it, as `psql` has them.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use std::{path::PathBuf, sync::Arc};

/// The files that `sslrootcert`, `sslcert` and `sslkey` name.
#[derive(Default)]
pub(crate) struct Files {
    pub(crate) roots: Option<PathBuf>,
    pub(crate) certificate: Option<PathBuf>,
    pub(crate) key: Option<PathBuf>,
}

impl Files {
    pub(crate) fn from_environment() -> Self {
        let named = |variable| {
            std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
        };
        Self {
            roots: named("PGSSLROOTCERT"),
            certificate: named("PGSSLCERT"),
            key: named("PGSSLKEY"),
        }
    }

    /// `checks_name` is for a server whose own certificate is in `sslrootcert`. Any other's name is
    /// always checked.
    pub(crate) fn client_config(self, checks_name: bool) -> Result<ClientConfig, String> {
        let roots = self.roots.filter(|path| *path != *"system");
        let about_roots = |why: String| format!("sslrootcert {why}");
        let trusted = outlay_http::trusted(roots.as_deref()).map_err(about_roots)?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(trusted.iter().cloned());
        let chains =
            WebPkiServerVerifier::builder_with_provider(store.into(), outlay_http::cryptography());
        let chains = chains
            .build()
            .map_err(|error| about_roots(format!("has no usable certificate: {error}")))?;
        let pinned = if roots.is_some() { trusted } else { Vec::new() };
        let builder = ClientConfig::builder_with_provider(outlay_http::cryptography())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Trust { chains, pinned, checks_name }));
        let Some((certificate, key)) = self.certificate.zip(self.key) else {
            return Ok(builder.with_no_client_auth());
        };
        let chain =
            outlay_http::authorities(&certificate).map_err(|why| format!("sslcert {why}"))?;
        let secret = PrivateKeyDer::from_pem_file(&key)
            .map_err(|error| format!("sslkey {}: {error}", key.display()))?;
        builder
            .with_client_auth_cert(chain, secret)
            .map_err(|error| format!("sslcert and sslkey cannot be used: {error}"))
    }
}

/// The usual check of a chain, and beside it the very certificates in `sslrootcert`. The self-signed
/// one that PostgreSQL's manual makes is marked as an authority, and rustls takes none for a server's.
#[derive(Debug)]
struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    pinned: Vec<CertificateDer<'static>>,
    checks_name: bool,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(Error::InvalidCertificate(fault))
                if self.pinned.contains(certificate) && !is_about_time(&fault) =>
            {
                match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
                    // The manual's certificate has only a common name, which rustls does not read.
                    Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                        presented,
                        ..
                    })) if presented.is_empty() => {}
                    Err(error) if self.checks_name => return Err(error),
                    _ => {}
                }
                Ok(ServerCertVerified::assertion())
            }
            verified => verified,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}

fn is_about_time(fault: &CertificateError) -> bool {
    matches!(
        fault,
        CertificateError::ExpiredContext { .. } | CertificateError::NotValidYetContext { .. }
    )
}
