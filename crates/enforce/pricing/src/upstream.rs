//! Where a provider is, and how we sign in to it.

use crate::{
    Protocol,
    list::OwnPrices,
    preset::{Habits, Preset},
};
use outlay_core_types::{Decoded, Keyword, Name, Setting, SettingError};
use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

/// One provider's settings in `outlay.yaml`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Upstream {
    /// The protocol that it speaks.
    pub protocol: Protocol,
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

/// What is assumed in pricing one provider's calls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Terms {
    /// The provider's name, which is the counterparty of its calls.
    pub name: Name,
    /// Fields that would be refused, and that cost nothing but tokens.
    pub allow_fields: Vec<String>,
    /// What the price file puts before this provider's models: `groq/`.
    pub price_prefix: String,
    pub(crate) refuses_unknown_fields: bool,
    /// The model behind each name that is not a model's own, such as an Azure deployment.
    pub(crate) deployments: BTreeMap<String, String>,
    pub(crate) prices: OwnPrices,
    /// Its id among the built-in prices.
    pub(crate) listed_as: Option<String>,
    /// Whether that is only the maker of its protocol, since we don't know the provider itself.
    pub(crate) is_listing_assumed: bool,
    pub(crate) habits: Habits,
}

/// A provider's key. It shows itself only as a request header.
#[derive(Clone)]
pub struct Key {
    protocol: Protocol,
    secret: String,
}

/// An unknown server that has no built-in prices.
impl Default for Terms {
    fn default() -> Self {
        Self {
            name: Protocol::OPENAI.as_str().into(),
            allow_fields: Vec::new(),
            price_prefix: String::new(),
            refuses_unknown_fields: false,
            deployments: BTreeMap::new(),
            prices: OwnPrices::default(),
            listed_as: None,
            is_listing_assumed: false,
            habits: Habits::UNKNOWN,
        }
    }
}

impl Upstream {
    /// The keys of a section that [`Upstream::read`] reads.
    pub const KEYS: &'static [&'static str] = &[
        "upstream",
        "preset",
        "key_env",
        "key_file",
        "ca_file",
        "prices",
        "default_price",
        "priced_as",
        "price_prefix",
        "deployments",
        "allow_fields",
        "refuse_unknown_fields",
    ];

    /// Reads the section of the provider `name`. Without a `protocol`, its preset must give one.
    /// Paths start from `dir`.
    pub fn read(
        name: &str,
        protocol: Option<Protocol>,
        section: &Setting<'_>,
        dir: &Path,
    ) -> Result<Self, SettingError> {
        if let Some(file) = section.get("key_file").filter(|_| section.get("key_env").is_some()) {
            return Err(file.key_error("give `key_env` or `key_file`, not both"));
        }
        let url = section.optional("upstream", read_url)?;
        // Any server may stand under the name of its protocol, so that name alone says little.
        let by_name = Preset::parse(name).ok();
        let by_name = by_name.filter(|_| url.is_none() || Protocol::parse(name).is_err());
        let preset = section.optional("preset", Setting::keyword)?;
        let preset = preset.or_else(|| Preset::at(url.as_deref()?)).or(by_name);
        let protocol = protocol.or(preset.map(|it| it.protocol)).or(Protocol::parse(name).ok());
        let protocol = protocol.ok_or_else(|| {
            section.key_error(
                "name its `protocol` (openai, anthropic, gemini or azure), or a `preset`",
            )
        })?;
        let usual_url = preset.filter(|it| it.protocol == protocol).and_then(|it| it.upstream);
        let url = match url.or(usual_url.map(Into::into)) {
            Some(url) => url,
            None => section.required("upstream", read_url)?,
        };
        let bare = protocol.0.needless_suffixes().iter().find_map(|end| url.strip_suffix(end));
        Ok(Self {
            protocol,
            url: bare.unwrap_or(&url).into(),
            key_env: section.optional("key_env", read_variable)?,
            key_file: section.optional("key_file", Setting::text)?.map(|path| dir.join(path)),
            ca_file: section.optional("ca_file", Setting::text)?.map(|path| dir.join(path)),
            terms: read_terms(name, protocol, preset, section)?,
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
        Ok(Some(Key { protocol: self.protocol, secret }))
    }
}

impl Key {
    /// The name and value of the header that carries the key.
    pub fn header(&self) -> (&'static str, String) {
        self.protocol.0.key_header(&self.secret)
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

fn read_terms(
    name: &str,
    protocol: Protocol,
    preset: Option<Preset>,
    section: &Setting<'_>,
) -> Result<Terms, SettingError> {
    let maker = Preset::parse(protocol.as_str()).ok();
    let preset = preset.or(maker.filter(|_| protocol == Protocol::AZURE));
    let priced_as = section.optional("priced_as", Setting::text)?;
    let deployments = section.section("deployments").entries()?.into_iter();
    Ok(Terms {
        name: Name::new(name),
        allow_fields: section.section("allow_fields").list(Setting::text)?,
        price_prefix: section.optional("price_prefix", Setting::text)?.unwrap_or_default(),
        refuses_unknown_fields: section.optional("refuse_unknown_fields", Setting::bool)?
            == Some(true),
        deployments: deployments
            .map(|(name, model)| Ok((name.into(), model.text()?)))
            .collect::<Result<_, SettingError>>()?,
        prices: OwnPrices::read(section)?,
        is_listing_assumed: priced_as.is_none() && preset.is_none(),
        listed_as: priced_as.or_else(|| preset.or(maker)?.listed_as.map(Into::into)),
        habits: preset.map_or(Habits::UNKNOWN, |preset| preset.habits),
    })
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
