//! The `gateway` section of `outlay.yaml`.

use crate::fit::Fitting;
use outlay::Error;
use outlay::config::{Diagnostic, Document};
use outlay_core_types::{Keyword, Setting, SettingError};
use outlay_pricing::{PriceList, Protocol, Upstream};
use std::{path::Path, time::Duration};

const KEYS: [&str; 8] = [
    "providers",
    "openai",
    "anthropic",
    "hold",
    "min_output_tokens",
    "wait",
    "timeout",
    "max_request_mb",
];
/// The protocols whose providers may also stand at the top of the section, under the protocol's name.
const AT_THE_TOP: [Protocol; 2] = [Protocol::OPENAI, Protocol::ANTHROPIC];
/// The server's own paths start with these.
const RESERVED: [&str; 3] = ["v1", "pages", "auth"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_WAIT: Duration = Duration::from_secs(120);
const DEFAULT_FLOOR: i64 = 512;
const DEFAULT_REQUEST_MB: i64 = 32;

/// The providers, their prices, and the limits on one call.
#[derive(Debug)]
pub struct Settings {
    /// The providers.
    pub upstreams: Vec<Upstream>,
    /// Their prices.
    pub prices: PriceList,
    pub(crate) fitting: Option<Fitting>,
    /// For a whole call, to the end of its stream.
    pub(crate) timeout: Duration,
    pub(crate) max_request_bytes: usize,
}

/// How large a call's hold is.
#[derive(Clone, Copy, PartialEq)]
enum Hold {
    Ceiling,
    Fit,
}

impl Keyword for Hold {
    const ALL: &'static [Self] = &[Self::Ceiling, Self::Fit];

    fn as_str(self) -> &'static str {
        match self {
            Self::Ceiling => "ceiling",
            Self::Fit => "fit",
        }
    }
}

impl Settings {
    /// The section in this `outlay.yaml`, if it has one. Paths start from `dir`.
    pub fn read(document: &Document, dir: &Path) -> Result<Option<Self>, Error> {
        let settings =
            document.root().optional("gateway", |section| Self::from_section(section, dir));
        settings.map_err(|error| Error::invalid(document.explain(&error)))
    }

    /// A warning for each provider whose calls are likely all to be refused for want of a price.
    pub fn warnings(&self, document: &Document) -> Vec<Diagnostic> {
        let section = document.root().section("gateway");
        let warn = |upstream: &Upstream| {
            let name = upstream.terms.name.as_str();
            let place = section.section("providers").get(name).or_else(|| section.get(name))?;
            let doubt =
                document.explain(&place.key_error(self.prices.doubt_about(&upstream.terms)?));
            Some(doubt.into_warning("add `prices` or a `default_price`, or name its `preset`"))
        };
        self.upstreams.iter().filter_map(warn).collect()
    }

    fn from_section(section: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        section.only_keys(&[&KEYS, PriceList::KEYS].concat())?;
        let floor =
            section.optional("min_output_tokens", |tokens| tokens.integer(16..=1_000_000))?;
        let fitting = Fitting {
            floor: floor.unwrap_or(DEFAULT_FLOOR).unsigned_abs(),
            patience: section.optional("wait", Setting::duration)?.map_or(DEFAULT_WAIT, Into::into),
        };
        let megabytes = section.optional("max_request_mb", |size| size.integer(1..=1000))?;
        Ok(Self {
            upstreams: read_providers(section, dir)?,
            prices: PriceList::read(section, dir)?,
            fitting: (section.optional("hold", Setting::keyword)? == Some(Hold::Fit))
                .then_some(fitting),
            timeout: section
                .optional("timeout", Setting::duration)?
                .map_or(DEFAULT_TIMEOUT, Into::into),
            max_request_bytes: megabytes.unwrap_or(DEFAULT_REQUEST_MB) as usize * 1_000_000,
        })
    }
}

fn read_providers(section: &Setting<'_>, dir: &Path) -> Result<Vec<Upstream>, SettingError> {
    let mut upstreams = Vec::new();
    for protocol in AT_THE_TOP {
        upstreams.extend(section.optional(protocol.as_str(), |provider| {
            provider.only_keys(Upstream::KEYS)?;
            Upstream::read(protocol.as_str(), Some(protocol), provider, dir)
        })?);
    }
    for (name, provider) in section.section("providers").entries()? {
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if !is_plain || name.len() > 64 || RESERVED.contains(&name) {
            return Err(provider.key_error(format!(
                "a provider's name starts its URLs: use up to 64 letters, digits, `-`, `_` and `.`, and none of {}",
                RESERVED.join(", ")
            )));
        }
        if upstreams.iter().any(|earlier| earlier.terms.name.eq_ignore_ascii_case(name)) {
            return Err(provider.key_error(format!("two providers are named {name}")));
        }
        provider.only_keys(&[Upstream::KEYS, &["protocol"]].concat())?;
        upstreams.push(Upstream::read(
            name,
            provider.optional("protocol", Setting::keyword)?,
            &provider,
            dir,
        )?);
    }
    match upstreams.is_empty() {
        true => Err(section.key_error("a gateway needs a provider: add one under `providers`")),
        false => Ok(upstreams),
    }
}
