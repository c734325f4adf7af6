//! The `gateway` section of `outlay.yaml`.

use outlay::{Error, config::Document};
use outlay_core_types::{Keyword, Setting, SettingError};
use outlay_pricing::{PriceList, Provider, Upstream};
use std::{path::Path, time::Duration};

const KEYS: [&str; 4] = ["openai", "anthropic", "timeout", "max_request_mb"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_REQUEST_MB: i64 = 32;

/// The providers, their prices, and the limits on one call.
#[derive(Debug)]
pub struct Settings {
    pub(crate) upstreams: Vec<Upstream>,
    pub(crate) prices: PriceList,
    /// For a whole call, to the end of its stream.
    pub(crate) timeout: Duration,
    pub(crate) max_request_bytes: usize,
}

impl Settings {
    /// The section in this `outlay.yaml`, if it has one. Paths start from `dir`.
    pub fn read(document: &Document, dir: &Path) -> Result<Option<Self>, Error> {
        let settings =
            document.root().optional("gateway", |section| Self::from_section(section, dir));
        settings.map_err(|error| Error::invalid(document.explain(&error)))
    }

    fn from_section(section: &Setting<'_>, dir: &Path) -> Result<Self, SettingError> {
        section.only_keys(&[&KEYS, PriceList::KEYS].concat())?;
        let mut upstreams = Vec::new();
        for &provider in Provider::ALL {
            upstreams.extend(section.optional(provider.as_str(), |upstream| {
                upstream.only_keys(Upstream::KEYS)?;
                Upstream::read(provider, upstream, dir)
            })?);
        }
        if upstreams.is_empty() {
            return Err(
                section.key_error("a gateway needs a provider: add `openai` or `anthropic`")
            );
        }
        let megabytes = section.optional("max_request_mb", |size| size.integer(1..=1000))?;
        Ok(Self {
            upstreams,
            prices: PriceList::read(section, dir)?,
            timeout: section
                .optional("timeout", Setting::duration)?
                .map_or(DEFAULT_TIMEOUT, Into::into),
            max_request_bytes: megabytes.unwrap_or(DEFAULT_REQUEST_MB) as usize * 1_000_000,
        })
    }
}
