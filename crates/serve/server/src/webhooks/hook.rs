//! One webhook's settings, and a signed request to it in the form of Standard Webhooks.

use super::event::{Format, Kind};
use crate::settings::{time, variable};
use base64::{Engine, prelude::BASE64_STANDARD};
use outlay::types::{Digest, Domain, Setting, SettingError, Timestamp};
use outlay_client::transport;
use ring::hmac;
use std::time::SystemTime;
use std::{fmt, path::Path, time::Duration};
use ureq::http::{Response, Uri};

const KEYS: &[&str] = &["url", "url_env", "secret_env", "events", "format", "timeout", "ca_file"];
/// The pause after an answer that shows an overloaded receiver, unless it names one.
const THROTTLED: Duration = Duration::from_secs(5);
const MAX_PAUSE: Duration = Duration::from_secs(86_400);
const MAX_HOOKS: usize = 16;
const MIN_SECRET_BYTES: usize = 16;

/// Why an event was not delivered.
pub(super) struct Undelivered {
    pub(super) why: String,
    /// How long the receiver wants to be left alone.
    pub(super) pause: Duration,
}

pub(crate) struct Hook {
    pub(super) events: Vec<Kind>,
    pub(super) format: Format,
    pub(super) timeout: Duration,
    /// A chat tool's URL is itself a secret, so it is neither stored nor logged.
    url: Uri,
    key: Option<hmac::Key>,
    agent: ureq::Agent,
}

impl Hook {
    pub(crate) fn read_all(section: &Setting<'_>, dir: &Path) -> Result<Vec<Self>, SettingError> {
        let mut hooks = Vec::<Self>::new();
        for item in section.items()? {
            let hook = Self::read(&item, dir)?;
            if hooks.iter().any(|other| other.url == hook.url) {
                return Err(item.error("an earlier webhook has the same URL"));
            }
            if hooks.len() == MAX_HOOKS {
                return Err(item.error(format!("there can be at most {MAX_HOOKS} webhooks")));
            }
            hooks.push(hook);
        }
        Ok(hooks)
    }

    fn read(item: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        item.only_keys(KEYS)?;
        let (place, url) = match (item.get("url"), item.get("url_env")) {
            (Some(url), None) => (url.clone(), url.text()?),
            (None, Some(name)) => (name.clone(), variable(&name)?),
            _ => return Err(item.error("a webhook has either `url` or `url_env`")),
        };
        let url = transport::address(url.trim()).map_err(|error| place.error(error))?;
        let ca_file = item.optional("ca_file", Setting::text)?.map(|path| dir.join(path));
        let events = |events: &Setting<'_>| match events.one_or_many().as_slice() {
            [] => Err(events.error("a webhook needs at least one event")),
            events => events.iter().map(Setting::keyword).collect(),
        };
        let format = item.optional("format", Setting::keyword)?.unwrap_or(Format::Json);
        let key = item.optional("secret_env", key)?;
        if key.is_none() && format == Format::Json {
            return Err(item.error(
                "a webhook needs `secret_env`, the variable that holds its signing secret, unless its `format` is slack or discord",
            ));
        }
        Ok(Self {
            events: item.optional("events", events)?.unwrap_or_else(|| Kind::USUAL.into()),
            timeout: time(item, "timeout", 10)?,
            agent: transport::agent(&url, ca_file.as_deref()).map_err(|error| item.error(error))?,
            format,
            key,
            url,
        })
    }

    pub(super) fn digest(&self) -> Digest {
        Digest::of(Domain::new("outlay/webhook/v1"), &[self.url.to_string().as_bytes()])
    }

    pub(super) fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    /// Only a 2xx answer is a delivery.
    pub(super) fn send(&self, id: &str, body: &str, now: Timestamp) -> Result<(), Undelivered> {
        let seconds = now.since(Timestamp::EPOCH).seconds();
        let request =
            self.agent.post(&self.url).config().timeout_global(Some(self.timeout)).build();
        let mut request = request.header("webhook-id", id).header("webhook-timestamp", seconds);
        if let Some(key) = &self.key {
            let signature = hmac::sign(key, format!("{id}.{seconds}.{body}").as_bytes());
            let signature = format!("v1,{}", BASE64_STANDARD.encode(signature));
            request = request.header("webhook-signature", signature);
        }
        match request.content_type("application/json").send(body) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(undelivered(&response)),
            Err(error) => Err(Undelivered { why: error.to_string(), pause: Duration::ZERO }),
        }
    }
}

/// As Standard Webhooks says: 410 ends all deliveries, 429, 502 and 504 slow them, and any answer
/// may say when to try again.
fn undelivered<B>(response: &Response<B>) -> Undelivered {
    let why = format!("it answered {}", response.status());
    let asked = response.headers().get("retry-after").and_then(|value| {
        let text = value.to_str().ok()?.trim();
        let until_date =
            || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        text.parse().ok().map(Duration::from_secs).or_else(until_date)
    });
    let pause = match (response.status().as_u16(), asked) {
        (410, _) => {
            let why =
                format!("{why}, so it gets nothing more until the server reloads or restarts");
            return Undelivered { why, pause: Duration::MAX };
        }
        (_, Some(asked)) => asked.min(MAX_PAUSE),
        (429 | 502 | 504, None) => THROTTLED,
        _ => Duration::ZERO,
    };
    Undelivered { why, pause }
}

impl fmt::Debug for Hook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hook").field("host", &self.host()).finish_non_exhaustive()
    }
}

fn key(name: &Setting<'_>) -> Result<hmac::Key, SettingError> {
    let secret = variable(name)?;
    let bytes = match secret.strip_prefix("whsec_") {
        Some(encoded) => (BASE64_STANDARD.decode(encoded))
            .map_err(|_| name.error("what follows whsec_ in the secret is not base64"))?,
        None => secret.into_bytes(),
    };
    if bytes.len() < MIN_SECRET_BYTES {
        return Err(
            name.error(format!("the secret must be at least {MIN_SECRET_BYTES} bytes long"))
        );
    }
    Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
}
