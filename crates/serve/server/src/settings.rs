//! The `server` and `webhooks` sections of `outlay.yaml`.

#[cfg(feature = "sign-in")]
use crate::sign_in::Provider;
#[cfg(feature = "traces")]
use crate::traces::{Collector, Traces};
use crate::{log::Level, shares::Size, webhooks::Hook};
use outlay::types::{Setting, SettingError};
use outlay::{Command, Error, Home};
use outlay_http::listen::{Terms, TlsAcceptor, acceptor};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

const KEYS: &[&str] = &[
    "listen",
    "public_url",
    "tls",
    "max_body_bytes",
    "max_connections",
    "max_queue",
    "max_memory_mb",
    "journal_mb_per_hour",
    "timeout",
    "idle_timeout",
    "grace",
    "log",
    "sign_in",
    "traces",
];
const LISTEN: &str = "127.0.0.1:8402";
const MAX_TIME: Duration = Duration::from_secs(86_400);
/// The least room that is kept beyond a limit on calls, for tokens that hold few.
const MIN_RESERVE: usize = 16;
/// Spare connections beyond those of that reserve, for admins, probes and callers not yet known.
const UNRESERVED_SPARES: usize = 64;
/// Open files that are not connections: the ledger's, the log, webhooks and so on.
const OTHER_FILES: usize = 128;

/// How a server runs.
pub struct Settings {
    pub(crate) listen: String,
    pub(crate) public_url: Option<String>,
    /// The certificate chain and its key.
    pub(crate) tls: Option<(PathBuf, PathBuf)>,
    /// Made from those by [`Settings::prepared`].
    acceptor: Option<TlsAcceptor>,
    pub(crate) max_body_bytes: usize,
    max_connections: usize,
    max_queue: usize,
    max_memory_bytes: usize,
    pub(crate) journal_bytes_an_hour: usize,
    pub(crate) timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) grace: Duration,
    pub(crate) log: Level,
    pub(crate) webhooks: Vec<Arc<Hook>>,
    #[cfg(feature = "sign-in")]
    pub(crate) sign_in: Option<Arc<Provider>>,
    #[cfg(feature = "traces")]
    collector: Option<Collector>,
    /// Made from that by [`Settings::prepared`].
    #[cfg(feature = "traces")]
    pub(crate) traces: Option<Traces>,
}

impl Settings {
    /// Reads a state directory's settings, and the variables that they name.
    pub fn read(home: &Home) -> Result<Self, Error> {
        let document = home.settings()?;
        Self::from_root(&document.root(), home.dir())
            .map_err(|error| Error::invalid(document.explain(&error)).with_origin(error))
    }

    /// Whether [`Settings::read`] failed only because a variable that the settings name is not set.
    pub fn lacks_a_variable(error: &Error) -> bool {
        error.origin().is_some_and(|fault: &SettingError| {
            let names_a_variable = fault.path.last().is_some_and(|key| key.ends_with("_env"));
            names_a_variable && fault.found.is_some() && !fault.at_key
        })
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

    /// Reads the certificate, starts the traces, and fits the limit on connections to the limit on open files.
    pub(crate) fn prepared(mut self) -> Result<Self, Error> {
        let tls = self.tls.as_ref().map(|(cert, key)| acceptor(cert, key));
        self.acceptor = tls.transpose().map_err(Error::invalid)?;
        #[cfg(feature = "traces")]
        {
            self.traces = self.collector.as_ref().map(Traces::start).transpose()?;
        }
        let files =
            crate::signals::raise_file_limit().and_then(|files| usize::try_from(files).ok());
        // A model call takes a second connection, to its provider, and the reserve adds a quarter.
        let room =
            files.unwrap_or(usize::MAX).saturating_sub(OTHER_FILES + UNRESERVED_SPARES) / 5 * 2;
        if room < self.max_connections {
            self.max_connections = room.max(1);
            let message = format!("the limit on open files leaves room for {room} connections");
            tracing::warn!(event = "few-files", message);
        }
        Ok(self)
    }

    /// Ends what [`Settings::prepared`] started. It may wait a few seconds for a collector.
    pub(crate) fn retire(&self) {
        #[cfg(feature = "traces")]
        self.traces.iter().for_each(Traces::finish);
    }

    pub(crate) fn terms(&self) -> Terms {
        Terms {
            max_connections: self.max_connections,
            spare_connections: self.calls().reserve + UNRESERVED_SPARES,
            idle_timeout: self.idle_timeout,
            tls: self.acceptor.clone(),
        }
    }

    pub(crate) fn calls(&self) -> Size {
        with_reserve(self.max_connections)
    }

    /// Calls that wait for a review get only part of the calls, so that others always find room.
    pub(crate) fn waits(&self) -> Size {
        Size { common: self.max_connections / 2, reserve: self.max_connections / 8 }
    }

    pub(crate) fn queue(&self) -> Size {
        with_reserve(self.max_queue)
    }

    pub(crate) fn memory(&self) -> Size {
        with_reserve(self.max_memory_bytes)
    }

    /// Whether browsers reach the server over HTTPS, by its own TLS or through a proxy.
    pub(crate) fn is_secure(&self) -> bool {
        self.tls.is_some()
            || self.public_url.as_ref().is_some_and(|url| url.starts_with("https://"))
    }

    fn from_root(root: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        let server = root.section("server");
        server.only_keys(KEYS)?;
        check_features(&server)?;
        let public_url = server.optional("public_url", public_url)?;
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
            tls: server.optional("tls", tls)?,
            max_body_bytes: number("max_body_bytes", Command::MAX_BYTES, 1 << 20)?,
            max_connections: number("max_connections", 1 << 20, 800)?,
            max_queue: number("max_queue", 1 << 20, 512)?,
            max_memory_bytes: number("max_memory_mb", 1 << 20, 128)? << 20,
            journal_bytes_an_hour: number("journal_mb_per_hour", 1 << 20, 200)? << 20,
            acceptor: None,
            timeout: time(&server, "timeout", 30)?,
            idle_timeout: time(&server, "idle_timeout", 30)?,
            grace: time(&server, "grace", 25)?,
            log: server.optional("log", Setting::keyword)?.unwrap_or(Level::Requests),
            #[cfg(feature = "traces")]
            collector: server.optional("traces", |traces| Collector::read(traces, dir))?,
            #[cfg(feature = "traces")]
            traces: None,
            #[cfg(feature = "sign-in")]
            sign_in: server.optional("sign_in", |section| {
                Provider::read(section, public_url.as_deref(), dir).map(Arc::new)
            })?,
            public_url,
            webhooks: Hook::read_all(&root.section("webhooks"), dir)?
                .into_iter()
                .map(Arc::new)
                .collect(),
        })
    }
}

impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Settings").field("listen", &self.listen).finish_non_exhaustive()
    }
}

fn with_reserve(limit: usize) -> Size {
    Size { common: limit, reserve: MIN_RESERVE.max(limit / 4) }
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

/// The value of the environment variable that a setting names.
pub(crate) fn variable(setting: &Setting<'_>) -> Result<String, SettingError> {
    let name = setting.name()?;
    let value = std::env::var(name.as_str()).ok().map(|value| value.trim().to_owned());
    let unset = || {
        let mut error = setting.error(format!("the variable {name:?} is not set"));
        error.found = Some(name.to_string());
        error
    };
    value.filter(|value| !value.is_empty()).ok_or_else(unset)
}

/// Settings that this build would ignore are refused.
fn check_features(server: &Setting<'_>) -> Result<(), SettingError> {
    let optional = [
        ("sign_in", "sign-in", cfg!(feature = "sign-in")),
        ("traces", "traces", cfg!(feature = "traces")),
    ];
    for (key, feature, is_built) in optional {
        if let Some(section) = server.get(key).filter(|_| !is_built) {
            return Err(section.key_error(format!(
                "this outlay was built without the feature `{feature}`, which `{key}` needs"
            )));
        }
    }
    Ok(())
}

fn public_url(setting: &Setting<'_>) -> Result<String, SettingError> {
    let url = outlay_client::transport::address(setting.text()?.trim());
    Ok(url.map_err(|error| setting.error(error))?.to_string())
}
