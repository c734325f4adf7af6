//! One model's price, and how `outlay.yaml` spells it.

use crate::features::{FILE_SEARCH, WEB_SEARCH};
use crate::rates::{Cost, Rate, Rates, Schedule};
use outlay_core_types::{Fixed, Json, Number, Setting, SettingError};
use std::collections::BTreeMap;

/// The service tiers that have rates of their own.
pub(crate) const TIERS: [&str; 4] = ["flex", "priority", "scale", "ultrafast"];
/// What is held for one image, whose tokens the size of a request doesn't bound.
pub(crate) const DEFAULT_IMAGE_TOKENS: u64 = 50_000;

const RATE_KEYS: [&str; 6] =
    ["input", "output", "cached_input", "cache_write", "cache_write_long", "reasoning"];
const MODEL_KEYS: [&str; 7] = [
    "above",
    "tiers",
    "multipliers",
    "per_1000",
    "max_input_tokens",
    "max_output_tokens",
    "max_image_tokens",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Price {
    pub(crate) standard: Schedule,
    pub(crate) tiers: BTreeMap<String, Schedule>,
    /// By the value of `speed` or `inference_geo`.
    pub(crate) multipliers: BTreeMap<String, Fixed>,
    /// For one use of a tool that the provider runs.
    pub(crate) fees: BTreeMap<&'static str, Rate>,
    /// Whether the model has a price for output at all. One for embeddings needn't.
    pub(crate) prices_output: bool,
    pub(crate) max_input_tokens: Option<u64>,
    pub(crate) max_output_tokens: Option<u64>,
    /// Whether `max_output_tokens` is the operator's word, which the provider has to be told.
    pub(crate) imposes_output_cap: bool,
    /// `None` when images are billed in some other way than as input tokens.
    pub(crate) max_image_tokens: Option<u64>,
}

/// How a call is served, where that changes its price.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Service {
    pub(crate) tier: Option<String>,
    pub(crate) speed: Option<String>,
    pub(crate) region: Option<String>,
}

impl Service {
    /// What is stated here, and otherwise what `asked` states.
    pub(crate) fn or(self, asked: &Self) -> Self {
        Self {
            tier: self.tier.or_else(|| asked.tier.clone()),
            speed: self.speed.or_else(|| asked.speed.clone()),
            region: self.region.or_else(|| asked.region.clone()),
        }
    }
}

impl Price {
    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&[RATE_KEYS.as_slice(), &MODEL_KEYS].concat())?;
        let standard = read_schedule(setting, None)?;
        let mut tiers = BTreeMap::new();
        setting.section("tiers").only_keys(&TIERS)?;
        for (name, tier) in setting.section("tiers").entries()? {
            tier.only_keys(&[RATE_KEYS.as_slice(), &["above"]].concat())?;
            tiers.insert(name.to_owned(), read_schedule(&tier, Some(&standard.base))?);
        }
        let multipliers = (setting.section("multipliers").entries()?.into_iter())
            .map(|(name, factor)| Ok((name.to_owned(), read_multiplier(&factor)?)))
            .collect::<Result<_, SettingError>>()?;
        let (mut fees, listed) = (BTreeMap::new(), setting.section("per_1000"));
        listed.only_keys(&[WEB_SEARCH, FILE_SEARCH])?;
        for tool in [WEB_SEARCH, FILE_SEARCH] {
            fees.extend(listed.optional(tool, read_fee)?.map(|fee| (tool, fee)));
        }
        let tokens =
            |key| setting.optional(key, |n| n.integer(1..=1_000_000_000).map(i64::unsigned_abs));
        Ok(Self {
            standard,
            tiers,
            multipliers,
            fees,
            prices_output: setting.get("output").is_some(),
            max_input_tokens: tokens("max_input_tokens")?,
            max_output_tokens: tokens("max_output_tokens")?,
            imposes_output_cap: true,
            max_image_tokens: tokens("max_image_tokens")?.or(Some(DEFAULT_IMAGE_TOKENS)),
        })
    }

    /// The rates of a service tier for a prompt of this length, or what has no price.
    pub(crate) fn schedule(&self, service: &Service, prompt: u64) -> Result<&Schedule, String> {
        let name = match service.tier.as_deref() {
            None | Some("auto" | "default" | "standard" | "on_demand" | "unspecified") => {
                return Ok(&self.standard);
            }
            Some("fast") => "priority",
            Some(name) => name,
        };
        // A tier that lacks one of the long-context steps says nothing of prompts that reach it.
        let covers = |tier: &&Schedule| {
            self.standard.above.range(..prompt).all(|(step, _)| tier.above.contains_key(step))
        };
        match self.tiers.get(name).filter(covers) {
            Some(schedule) => Ok(schedule),
            None if name == "flex" => Ok(&self.standard),
            None => Err(format!("the service tier {name:?} (`tiers`)")),
        }
    }

    /// What so many uses of a tool cost, if it has a fee here.
    pub(crate) fn fee_for(&self, tool: &str, uses: u64) -> Option<Cost> {
        self.fees.get(tool).map(|&fee| Cost::of([(uses, fee)]))
    }

    /// Whether so many input and output tokens cost nothing at every standard step.
    pub(crate) fn is_free(&self, input: u64, output: u64) -> bool {
        let mut steps = self.standard.up_to(u64::MAX);
        steps.all(|rates| rates.worst(input, output, true) == Cost::default())
    }

    /// Applies the multipliers for speed and region, or names the one that is missing.
    pub(crate) fn multiply(&self, cost: Cost, service: &Service) -> Result<Cost, String> {
        let stated = [&service.speed, &service.region].into_iter().flatten();
        stated
            .filter(|name| !["standard", "global", "not_available", ""].contains(&name.as_str()))
            .try_fold(cost, |cost, name| match self.multipliers.get(name) {
                Some(&factor) => Ok(cost.times(factor)),
                None => Err(format!("the speed or region {name:?} (`multipliers`)")),
            })
    }
}

fn read_schedule(
    setting: &Setting<'_>,
    standard: Option<&Rates>,
) -> Result<Schedule, SettingError> {
    let base = read_rates(setting, standard)?;
    let mut above = BTreeMap::new();
    for (length, step) in setting.section("above").entries()? {
        let length = (length.parse().ok())
            .ok_or_else(|| step.key_error("expected a number of tokens, such as 200000"))?;
        step.only_keys(&RATE_KEYS)?;
        if above.insert(length, read_rates(&step, Some(&base))?).is_some() {
            return Err(step.key_error("this length is given twice"));
        }
    }
    Ok(Schedule { base, above })
}

fn read_rates(setting: &Setting<'_>, base: Option<&Rates>) -> Result<Rates, SettingError> {
    let rate = |key| setting.optional(key, read_rate);
    let rates = Rates {
        input: setting.required("input", read_rate)?,
        output: rate("output")?.or(base.map(|base| base.output)).unwrap_or_default(),
        cached_input: rate("cached_input")?,
        cache_write: rate("cache_write")?,
        cache_write_long: rate("cache_write_long")?,
        reasoning: rate("reasoning")?,
    };
    Ok(base.map_or(rates, |base| rates.completed_from(base)))
}

fn read_rate(setting: &Setting<'_>) -> Result<Rate, SettingError> {
    read_usd(setting).as_ref().and_then(Rate::per_million).ok_or_else(|| {
        setting.error("expected USD for a million tokens, such as 0.30: from 0 to 10^12, with at most 12 decimals")
    })
}

fn read_fee(setting: &Setting<'_>) -> Result<Rate, SettingError> {
    let fee = read_usd(setting).as_ref().and_then(Rate::per_thousand);
    fee.ok_or_else(|| setting.error("expected USD for a thousand uses, such as 10"))
}

fn read_usd(setting: &Setting<'_>) -> Option<Number> {
    match setting.json() {
        Json::Number(number) => Some(number.clone()),
        Json::String(text) => text.trim().trim_start_matches('$').parse().ok(),
        _ => None,
    }
}

fn read_multiplier(setting: &Setting<'_>) -> Result<Fixed, SettingError> {
    let factor = setting.fixed().ok().filter(|&factor| factor >= Fixed::ONE);
    factor.ok_or_else(|| setting.error("expected a factor of 1 or more"))
}
