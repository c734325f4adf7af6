//! Where the database is, and how it is trusted. No message here repeats the URL, which may hold a password.

use crate::trust::Files;
use outlay_ledger::Error;
use rustls::ClientConfig;
use std::{net::IpAddr, time::Duration};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a peer that has vanished goes unnoticed.
const SILENCE: Duration = Duration::from_secs(15);

pub(crate) struct Address {
    pub(crate) config: Config,
    pub(crate) tls: ClientConfig,
}

pub(crate) fn after_scheme(url: &str) -> Option<&str> {
    let (scheme, rest) = url.trim().split_once("://")?;
    ["postgres", "postgresql"]
        .iter()
        .any(|known| scheme.eq_ignore_ascii_case(known))
        .then_some(rest)
}

impl Address {
    pub(crate) fn parse(url: &str) -> Result<Self, Error> {
        let rest = after_scheme(url).ok_or_else(|| refused("it must begin with postgres://"))?;
        let (location, query) = rest.rsplit_once('?').unwrap_or((rest, ""));
        // The driver knows neither the verifying modes nor files of certificates, so those are taken out.
        let (mut mode, mut files, mut others) = (None, Files::from_environment(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            let path = || {
                Some(
                    percent_encoding::percent_decode_str(value)
                        .decode_utf8_lossy()
                        .into_owned()
                        .into(),
                )
            };
            match (key, value) {
                ("sslmode", _) => mode = Some(value.to_ascii_lowercase()),
                ("sslrootcert", _) => files.roots = path(),
                ("sslcert", _) => files.certificate = path(),
                ("sslkey", _) => files.key = path(),
                ("keepalives_count", _) => others.push(format!("keepalives_retries={value}")),
                ("fallback_application_name", _) => {
                    others.insert(0, format!("application_name={value}"))
                }
                // A ledger needs the server that takes writes, which is the primary.
                ("target_session_attrs", "primary") => others.push(format!("{key}=read-write")),
                // These ask for nothing but what the driver does anyway.
                ("gssencmode", "disable" | "prefer") | ("sslcompression", _) | ("sslsni", "1") => {}
                ("client_encoding", _)
                    if ["utf8", "utf-8", "auto"].contains(&value.to_ascii_lowercase().as_str()) => {
                }
                _ => others.push(pair.into()),
            }
        }
        // The variable may be set for other databases too, so it can only ask for more than the default.
        let strict =
            |mode: &String| ["require", "verify-ca", "verify-full"].contains(&mode.as_str());
        let mode = mode.or_else(|| std::env::var("PGSSLMODE").ok().filter(strict));
        let config = format!("postgres://{location}?{}", others.join("&")).parse::<Config>();
        let mut config = config.map_err(|error| refused(&crate::link::describe(&error)))?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err(refused("it names no host"));
        }
        let local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if local && !query.contains("sslrootcert=") => SslMode::Disable,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(refused("sslmode must be verify-full, require or disable: one that may fall back to plain text is no protection")),
        });
        if config.get_password().is_none()
            && let Ok(password) = std::env::var("PGPASSWORD")
        {
            config.password(password);
        }
        let connect_timeout = config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        config.connect_timeout(connect_timeout).tcp_user_timeout(SILENCE).keepalives_idle(SILENCE);
        if config.get_application_name().is_none() {
            config.application_name("outlay");
        }
        if config.get_ssl_mode() == SslMode::Disable {
            files = Files::default();
        }
        let tls = files.client_config(mode.as_deref() == Some("verify-full"));
        Ok(Self { config, tls: tls.map_err(|why| refused(&why))? })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => outlay_http::is_loopback(name),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

fn refused(why: &str) -> Error {
    Error::invalid(format!("the store's URL is refused: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_or_an_explicit_word_goes_without_tls() {
        let mode = |url| Address::parse(url).map(|address| address.config.get_ssl_mode());
        assert_eq!(mode("postgres://u@localhost/db"), Ok(SslMode::Disable));
        assert_eq!(mode("postgres://u@LocalHost/db"), Ok(SslMode::Disable));
        assert_eq!(mode("PostgreSQL://u@%2Frun%2Fpostgresql/db"), Ok(SslMode::Disable));
        assert_eq!(mode("postgres://u@db.example/db"), Ok(SslMode::Require));
        assert_eq!(mode("postgres://u@localhost/db?hostaddr=192.0.2.1"), Ok(SslMode::Require));
        assert_eq!(
            mode("postgres://u@localhost/db?sslmode=verify-full&connect_timeout=2"),
            Ok(SslMode::Require)
        );
        assert_eq!(mode("postgres://u@db.example/db?sslmode=disable"), Ok(SslMode::Disable));
        for url in [
            "postgres://u:secret@db.example/db?sslmode=prefer",
            "postgres://u:secret@localhost:x/db",
            "mysql://u:secret@h",
        ] {
            assert!(!mode(url).unwrap_err().message.contains("secret"));
        }
    }
}
