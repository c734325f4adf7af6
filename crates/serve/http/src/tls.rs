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

/// Trusts only the authorities in `ca_file`, or without one, the public roots.
pub fn client_tls(ca_file: Option<&Path>) -> Result<ClientConfig, String> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca_file {
        roots.add_parsable_certificates(authorities(path)?);
        if roots.is_empty() {
            return Err(at(path, NO_CERTIFICATE));
        }
    } else {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    let builder = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .map_err(|error| error.to_string())?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

/// A PEM file's bytes, without the byte order mark that would hide its first line.
pub fn read_pem(path: &Path) -> Result<Vec<u8>, String> {
    let pem = std::fs::read(path).map_err(|error| at(path, error))?;
    Ok(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem).into())
}

pub(crate) fn authorities(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    match CertificateDer::pem_slice_iter(&read_pem(path)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if certificates.is_empty() => Err(at(path, NO_CERTIFICATE)),
        read => read.map_err(|error| at(path, error)),
    }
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
