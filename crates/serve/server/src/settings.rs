//! The `server` and `webhooks` sections of `outlay.yaml`.

use crate::{log::Level, webhooks::Hook};
use outlay::types::{Setting, SettingError};
use outlay::{Command, Error, Home};
use std::path::{Path, PathBuf};
use std::time::Duration;

const KEYS: &[&str] = &[
    "listen",
    "public_url",
    "tls",
    "max_body_bytes",
    "max_connections",
    "max_queue",
    "timeout",
    "idle_timeout",
    "grace",
    "log",
];
const LISTEN: &str = "127.0.0.1:8402";
const MAX_TIME: Duration = Duration::from_secs(86_400);

/// How a server runs.
#[derive(Debug)]
pub struct Settings {
    pub(crate) listen: String,
    pub(crate) public_url: Option<String>,
    /// The certificate chain and its key.
    pub(crate) tls: Option<(PathBuf, PathBuf)>,
    pub(crate) max_body_bytes: usize,
    pub(crate) max_connections: usize,
    pub(crate) max_queue: usize,
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) grace: Duration,
    pub(crate) log: Level,
    pub(crate) webhooks: Vec<Hook>,
}

impl Settings {
    /// Reads a state directory's settings, and the variables that they name.
    pub fn read(home: &Home) -> Result<Self, Error> {
        let document = home.settings()?;
        Self::from_root(&document.root(), home.dir())
            .map_err(|error| Error::invalid(document.explain(&error)))
    }

    /// Listens at `host:port`. Port 0 takes a free one.
    #[must_use]
    pub fn listen(self, address: &str) -> Self {
        Self { listen: address.into(), ..self }
    }

    /// Serves HTTPS, with these PEM files.
    #[must_use]
    pub fn tls(self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { tls: Some((cert.into(), key.into())), ..self }
    }

    fn from_root(root: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        let server = root.section("server");
        server.only_keys(KEYS)?;
        let number = |key: &str, most: usize, default: usize| {
            let number = server.optional(key, |number| number.integer(1..=most as i64))?;
            Ok::<_, SettingError>(number.map_or(default, |number| number as usize))
        };
        let tls = |tls: &Setting<'_>| {
            tls.only_keys(&["cert", "key"])?;
            let path = |key| tls.required(key, Setting::text).map(|path| dir.join(path));
            Ok((path("cert")?, path("key")?))
        };
        Ok(Self {
            listen: server.optional("listen", Setting::text)?.unwrap_or_else(|| LISTEN.into()),
            public_url: server.optional("public_url", public_url)?,
            tls: server.optional("tls", tls)?,
            max_body_bytes: number("max_body_bytes", Command::MAX_BYTES, 1 << 20)?,
            // Under the usual limit of 1,024 open files, with room for the ledger's own.
            max_connections: number("max_connections", 1 << 20, 800)?,
            max_queue: number("max_queue", 1 << 20, 512)?,
            timeout: time(&server, "timeout", 30)?,
            idle_timeout: time(&server, "idle_timeout", 30)?,
            grace: time(&server, "grace", 25)?,
            log: server.optional("log", Setting::keyword)?.unwrap_or(Level::Requests),
            webhooks: Hook::read_all(&root.section("webhooks"), dir)?,
        })
    }
}

pub(crate) fn time(
    section: &Setting<'_>,
    key: &str,
    default_seconds: u64,
) -> Result<Duration, SettingError> {
    let read = |setting: &Setting<'_>| match setting.duration()?.into() {
        time if time > MAX_TIME => Err(setting.error("the longest time here is 24h")),
        time => Ok(time),
    };
    Ok(section.optional(key, read)?.unwrap_or(Duration::from_secs(default_seconds)))
}

fn public_url(setting: &Setting<'_>) -> Result<String, SettingError> {
    let url = outlay_client::transport::address(setting.text()?.trim());
    Ok(url.map_err(|error| setting.error(error))?.to_string())
}
