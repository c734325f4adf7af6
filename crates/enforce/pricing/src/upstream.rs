//! Where a provider is, and how we sign in to it.

use crate::{Provider, Terms};
use outlay_core_types::{Decoded, Setting, SettingError};
use std::{
    fmt,
    path::{Path, PathBuf},
};

/// One provider's settings in `outlay.yaml`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Upstream {
    /// Whose protocol it speaks.
    pub provider: Provider,
    /// The base URL that the provider's own SDK would take, with no final slash.
    pub url: String,
    /// The environment variable with the provider's key. A local server may need none.
    pub key_env: Option<String>,
    /// A file with the key, in place of a variable. A server reads it again at a reload.
    pub key_file: Option<PathBuf>,
    /// The certificates to trust in place of the public roots.
    pub ca_file: Option<PathBuf>,
    /// What is assumed in pricing its calls.
    pub terms: Terms,
}

/// A provider's key. It shows itself only as a request header.
#[derive(Clone)]
pub struct Key {
    provider: Provider,
    secret: String,
}

impl Upstream {
    /// The keys of a section that [`Upstream::read`] reads.
    pub const KEYS: &'static [&'static str] =
        &["upstream", "key_env", "key_file", "ca_file", "price_prefix", "allow_fields"];

    /// Reads a section. Paths start from `dir`.
    pub fn read(
        provider: Provider,
        section: &Setting<'_>,
        dir: &Path,
    ) -> Result<Self, SettingError> {
        let url = section.required("upstream", read_url)?;
        if let Some(file) = section.get("key_file").filter(|_| section.get("key_env").is_some()) {
            return Err(file.key_error("give `key_env` or `key_file`, not both"));
        }
        Ok(Self {
            provider,
            // Anthropic's paths bring their own `/v1`, which people often write here as well.
            url: url
                .strip_suffix("/v1")
                .filter(|_| provider == Provider::Anthropic)
                .unwrap_or(&url)
                .into(),
            key_env: section.optional("key_env", read_variable)?,
            key_file: section.optional("key_file", Setting::text)?.map(|path| dir.join(path)),
            ca_file: section.optional("ca_file", Setting::text)?.map(|path| dir.join(path)),
            terms: Terms {
                allow_fields: section.section("allow_fields").list(Setting::text)?,
                price_prefix: section.optional("price_prefix", Setting::text)?.unwrap_or_default(),
            },
        })
    }

    /// Reads the key, or says what is wrong without showing it.
    pub fn key(&self) -> Result<Option<Key>, String> {
        let (place, lack, text) = match (&self.key_env, &self.key_file) {
            (Some(name), _) => {
                let text = std::env::var(name).unwrap_or_default();
                (format!("the environment variable {name}"), "is not set", text)
            }
            (None, Some(path)) => {
                let place = path.display().to_string();
                let text = std::fs::read(path).map_err(|error| format!("{place}: {error}"))?;
                (place, "is empty", Decoded::new(&text).lossy().into_owned())
            }
            (None, None) => return Ok(None),
        };
        let secret = text.trim().to_owned();
        if secret.is_empty() {
            return Err(format!("{place} {lack}"));
        }
        if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(format!("{place} has a character that no key can have"));
        }
        Ok(Some(Key { provider: self.provider, secret }))
    }
}

impl Key {
    /// The name and value of the header that carries the key.
    pub fn header(&self) -> (&'static str, String) {
        match self.provider {
            Provider::OpenAi => ("authorization", format!("Bearer {}", self.secret)),
            Provider::Anthropic => ("x-api-key", self.secret.clone()),
        }
    }

    /// Takes the key out of text that the provider wrote.
    pub fn redact(&self, text: &str) -> String {
        // A local server's stand-in, such as `x` or `none`, is no secret and is in many words.
        if self.secret.len() < 8 { text.into() } else { text.replace(&self.secret, "[key]") }
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}

fn read_url(setting: &Setting<'_>) -> Result<String, SettingError> {
    let text = setting.text()?;
    let (scheme, rest) = text.trim().trim_end_matches('/').split_once("://").unwrap_or_default();
    let scheme = scheme.to_ascii_lowercase();
    let is_plain = rest.chars().all(|c| c.is_ascii_graphic() && !"?#@\"<>\\`".contains(c));
    if !["http", "https"].contains(&scheme.as_str()) || rest.starts_with(['/', ':']) || !is_plain {
        return Err(setting.error(
            "expected a base URL such as https://api.openai.com/v1, with no password or query",
        ));
    }
    Ok(format!("{scheme}://{rest}"))
}

fn read_variable(setting: &Setting<'_>) -> Result<String, SettingError> {
    let name = setting.text()?;
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(
            setting.error("expected the name of an environment variable, not the key itself")
        );
    }
    Ok(name)
}
