//! TLS's ciphers, and whom a client trusts. An error about a file begins with its path.

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use std::{fmt::Display, path::Path, sync::Arc};

const NO_CERTIFICATE: &str = "it has no certificate in PEM form";

/// The one provider of TLS's ciphers.
#[expect(deprecated, reason = "ring is light to build, and lacks only ML-KEM")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The variable that names a PEM file of private authorities.
pub const CA_FILE_VARIABLE: &str = "OUTLAY_CA_FILE";

/// Trusts only the authorities in `ca_file`. Without one, it trusts the public roots, and those in
/// the files that `OUTLAY_CA_FILE` and `SSL_CERT_FILE` name.
pub fn client_tls(ca_file: Option<&Path>) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted(ca_file)?);
    if let Some(path) = ca_file.filter(|_| roots.is_empty()) {
        return Err(at(path, NO_CERTIFICATE));
    }
    let builder = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// The certificates that [`client_tls`] trusts.
pub fn trusted(ca_file: Option<&Path>) -> Result<Vec<CertificateDer<'static>>, String> {
    if let Some(path) = ca_file {
        return authorities(path);
    }
    let named = |variable| std::env::var_os(variable).filter(|path| !path.is_empty());
    let mut all = webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec();
    if let Some(path) = named(CA_FILE_VARIABLE) {
        all.extend(authorities(path.as_ref())?);
    }
    // This variable is set for other programs too, so a bad file there only adds no trust.
    all.extend(
        named("SSL_CERT_FILE").and_then(|path| authorities(path.as_ref()).ok()).unwrap_or_default(),
    );
    Ok(all)
}

/// The certificates in a PEM file, of which there must be at least one.
pub fn authorities(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read_pem(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => Err(at(path, NO_CERTIFICATE)),
        read => read.map_err(|error| at(path, error)),
    }
}

/// A PEM file's text, as bytes.
pub(crate) fn read_pem(path: &Path) -> Result<Vec<u8>, String> {
    let pem = std::fs::read(path).map_err(|error| at(path, error))?;
    Ok(outlay_core_types::Decoded::new(&pem).lossy().into_owned().into())
}

fn at(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Well-formed PEM around the bytes 1, 2, 3.
    const PEM: &str = "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n";

    fn file(text: &str) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        file
    }

    #[test]
    fn a_file_saved_on_windows_keeps_its_first_certificate() {
        let file = file(&format!("\u{feff}{PEM}{PEM}").replace('\n', "\r\n"));
        assert_eq!(authorities(file.path()).unwrap(), vec![CertificateDer::from(vec![1, 2, 3]); 2]);
    }

    #[test]
    fn a_file_with_a_damaged_certificate_or_none_is_refused_by_name() {
        for text in ["", "not PEM", &format!("{PEM}{}", PEM.replace("AQID", "!"))] {
            let file = file(text);
            let error = authorities(file.path()).unwrap_err();
            assert!(error.starts_with(file.path().to_str().unwrap()), "{error}");
        }
        assert!(client_tls(Some(file(PEM).path())).unwrap_err().ends_with(NO_CERTIFICATE));
    }
}
