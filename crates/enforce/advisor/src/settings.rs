//! The `advisor` section of `outlay.yaml`.

use outlay_core_types::{Keyword, Name, Setting, SettingError};
use outlay_pricing::{Api, PriceList, Protocol, Upstream};
use std::{path::Path, time::Duration};

const KEYS: [&str; 7] =
    ["provider", "model", "timeout", "max_output_tokens", "agent", "share", "json_schema"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);
const DEFAULT_OUTPUT_TOKENS: i64 = 300;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) api: Api,
    /// The path of its calls, from the provider's base URL.
    pub(crate) target: String,
    pub(crate) upstream: Upstream,
    pub(crate) prices: PriceList,
    pub(crate) model: Name,
    pub(crate) timeout: Duration,
    pub(crate) max_output_tokens: i64,
    /// Whose budget pays for advice.
    pub(crate) agent: Name,
    pub(crate) share: Vec<Text>,
    /// Whether the provider is asked to enforce the answer's shape.
    pub(crate) json_schema: bool,
}

/// A part of a request that a counterparty or an agent may have written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Text {
    Counterparty,
    Resource,
    Tool,
    Purpose,
    Args,
    Claims,
}

impl Keyword for Text {
    const ALL: &'static [Self] =
        &[Self::Counterparty, Self::Resource, Self::Tool, Self::Purpose, Self::Args, Self::Claims];

    fn as_str(self) -> &'static str {
        match self {
            Self::Counterparty => "counterparty",
            Self::Resource => "resource",
            Self::Tool => "tool",
            Self::Purpose => "purpose",
            Self::Args => "args",
            Self::Claims => "claims",
        }
    }
}

impl Settings {
    /// With no prices of its own, it takes the gateway's.
    pub(crate) fn read(
        section: &Setting<'_>,
        gateway: &Setting<'_>,
        dir: &Path,
    ) -> Result<Self, SettingError> {
        section.only_keys(&[&KEYS, Upstream::KEYS, PriceList::KEYS].concat())?;
        let protocol = section.optional("provider", Setting::keyword)?.unwrap_or(Protocol::OPENAI);
        let path =
            if protocol == Protocol::ANTHROPIC { "/v1/messages" } else { "/v1/chat/completions" };
        let route =
            protocol.route("POST", path, "").and_then(|route| Some((route.api?, route.target)));
        let (api, target) = route.ok_or_else(|| {
            section.section("provider").error("an advisor speaks openai, azure or anthropic")
        })?;
        let has_prices = PriceList::KEYS.iter().any(|key| section.get(key).is_some());
        let timeout = section.optional("timeout", |setting| match setting.duration()?.into() {
            length if length <= LONGEST_TIMEOUT => Ok(length),
            _ => Err(setting.error("a decision waits for the advisor for at most 10m")),
        })?;
        let output_tokens =
            section.optional("max_output_tokens", |count| count.integer(1..=100_000))?;
        Ok(Self {
            api,
            target,
            upstream: Upstream::read(protocol.as_str(), Some(protocol), section, dir)?,
            model: section.required("model", Setting::name)?,
            prices: PriceList::read(if has_prices { section } else { gateway }, dir)?,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            max_output_tokens: output_tokens.unwrap_or(DEFAULT_OUTPUT_TOKENS),
            agent: section.optional("agent", Setting::name)?.unwrap_or("advisor".into()),
            share: section.section("share").list(Setting::keyword)?,
            json_schema: section.optional("json_schema", Setting::bool)?.unwrap_or(true),
        })
    }
}
