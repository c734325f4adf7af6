//! LiteLLM's `model_prices_and_context_window.json` as a price list.

use crate::{
    members::Members,
    price::{DEFAULT_IMAGE_TOKENS, Price, TIERS},
    rates::{Rate, Rates, Schedule},
};
use outlay_core_types::{Fixed, Json, Number};
use std::collections::{BTreeMap, BTreeSet};

const INPUT: &str = "input_cost_per_token";
const OUTPUT: &str = "output_cost_per_token";
const WRITE: &str = "cache_creation_input_token_cost";
/// Fees that every call may incur, and that no count of tokens shows.
const OTHER_FEES: [&str; 6] = [
    "input_cost_per_request",
    "input_cost_per_query",
    "input_cost_per_second",
    "output_cost_per_second",
    "citation_cost_per_token",
    "code_interpreter_cost_per_session",
];

/// The rows as text. One is read when it is asked for, so an odd row harms only its own model.
#[derive(Debug, Default)]
pub(crate) struct PriceFile {
    /// `None` for a name with two different rows.
    rows: BTreeMap<String, Option<Box<str>>>,
}

impl PriceFile {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let members = Members::parse(text).map_err(|error| format!("not a price file: {error}"))?;
        if !members.0.iter().any(|(_, row)| row.contains(INPUT)) {
            return Err(format!("not a price file: no model has an {INPUT}"));
        }
        let mut rows = BTreeMap::new();
        for (model, row) in members.0.into_iter().filter(|(model, _)| model != "sample_spec") {
            (rows.entry(model))
                .and_modify(|known: &mut Option<Box<str>>| drop(known.take_if(|k| **k != *row)))
                .or_insert_with(|| Some((&*row).into()));
        }
        Ok(Self { rows })
    }

    /// The model's price, or what is wrong with its row.
    pub(crate) fn get(&self, model: &str) -> Option<Result<Price, String>> {
        let row = self.row(model)?;
        let target = row.as_ref().ok().and_then(|row| row.get("alias_of")?.as_str());
        Some(match target.and_then(|name| Some((name, self.row(name)?))) {
            Some((name, row)) => row.and_then(|row| read_price(name, &row)),
            None => row.clone().and_then(|row| read_price(model, &row)),
        })
    }

    /// Whether any model under this prefix has a price that can be used.
    pub(crate) fn prices_any(&self, prefix: &str) -> bool {
        let mut models = self.rows.keys().filter(|model| model.starts_with(prefix));
        models.any(|model| self.get(model).is_some_and(|price| price.is_ok()))
    }

    fn row(&self, model: &str) -> Option<Result<Json, String>> {
        Some(match self.rows.get(model)? {
            Some(text) => text.parse().map_err(|error| format!("can't be read: {error}")),
            None => Err("is there twice, with different contents".into()),
        })
    }
}

fn read_price(model: &str, row: &Json) -> Result<Price, String> {
    check_is_by_the_token(model, row)?;
    let ranges = row.get("tiered_pricing").and_then(Json::as_array).filter(|r| !r.is_empty());
    let standard = match ranges {
        Some(ranges) => read_ranges(ranges)?,
        None => read_schedule(row, "", None)?.ok_or(format!("has no {INPUT}"))?,
    };
    let mut tiers = BTreeMap::new();
    for name in TIERS {
        let schedule = read_schedule(row, &format!("_{name}"), Some(&standard.base))?;
        tiers.extend(schedule.map(|schedule| (name.to_owned(), schedule)));
    }
    let extras = row.get("provider_specific_entry").and_then(Json::as_object);
    let multipliers = (extras.into_iter().flatten())
        .filter_map(|(name, factor)| {
            Some((name.clone(), factor.as_number()?.to_string().parse().ok()?))
        })
        .filter(|(_, factor): &(_, Fixed)| *factor >= Fixed::ONE)
        .collect();
    let tokens = |key| row.get(key)?.as_number()?.to_u64().filter(|&count| count > 0);
    let images_cost_more = charges(row, "input_cost_per_image")
        || rate(row, "input_cost_per_image_token")? > Some(standard.base.input);
    Ok(Price {
        prices_output: rate(ranges.and_then(<[_]>::first).unwrap_or(row), OUTPUT)?.is_some()
            && row.get("mode").and_then(Json::as_str) != Some("embedding"),
        standard,
        tiers,
        multipliers,
        fees: BTreeMap::new(),
        max_input_tokens: tokens("max_input_tokens"),
        max_output_tokens: tokens("max_output_tokens").or(tokens("max_tokens")),
        imposes_output_cap: tokens("max_output_tokens").is_none(),
        max_image_tokens: (!images_cost_more).then_some(DEFAULT_IMAGE_TOKENS),
    })
}

fn check_is_by_the_token(model: &str, row: &Json) -> Result<(), String> {
    let text = |key| row.get(key).and_then(Json::as_str);
    if let Some(mode) =
        text("mode").filter(|mode| !["chat", "responses", "embedding"].contains(mode))
    {
        return Err(format!("is for {mode:?}, not for text"));
    }
    // Most rows price a search tool that a call may ask for. These models search unasked.
    let searches = row.get("search_context_cost_per_query").is_some()
        && (model.contains("search") || text("litellm_provider") == Some("perplexity"));
    if searches {
        return Err("has a fee for each search".into());
    }
    if row.get("scheduled_pricing").is_some() {
        return Err("has prices that change on a date".into());
    }
    let looks_free = !charges(row, INPUT) && !charges(row, OUTPUT);
    let keys = row.as_object().into_iter().flat_map(BTreeMap::keys);
    let mut fees = keys.filter(|key| {
        OTHER_FEES.contains(&key.as_str()) || (looks_free && key.contains("cost_per"))
    });
    fees.find(|key| charges(row, key)).map_or(Ok(()), |key| Err(format!("bills by {key}")))
}

fn charges(row: &Json, key: &str) -> bool {
    row.get(key).and_then(Json::as_number).is_some_and(|price| *price != Number::from(0u64))
}

/// Keys stack their suffixes as in `input_cost_per_token_above_272k_tokens_priority`.
fn read_schedule(
    row: &Json,
    tier: &str,
    standard: Option<&Rates>,
) -> Result<Option<Schedule>, String> {
    let Some(input) = rate(row, &[INPUT, tier].concat())? else { return Ok(None) };
    let base = read_rates(row, tier, input, standard)?;
    let keys = row.as_object().into_iter().flat_map(BTreeMap::keys);
    let steps: BTreeSet<u64> = keys
        .filter(|key| key.starts_with(INPUT) || key.starts_with(OUTPUT))
        .filter_map(|key| {
            key.strip_suffix(tier)?.strip_suffix("k_tokens")?.rsplit_once("_above_")?.1.parse().ok()
        })
        .collect();
    let (mut above, mut below) = (BTreeMap::new(), base);
    for thousands in steps {
        let suffix = format!("_above_{thousands}k_tokens{tier}");
        let input = rate(row, &[INPUT, &suffix].concat())?.unwrap_or(below.input);
        below = read_rates(row, &suffix, input, Some(&below))?;
        above.insert(thousands.saturating_mul(1000), below);
    }
    Ok(Some(Schedule { base, above }))
}

fn read_ranges(ranges: &[Json]) -> Result<Schedule, String> {
    let mut above = BTreeMap::new();
    for range in ranges {
        let start = range.get("range").and_then(|range| range.step("0")?.as_number()?.to_u64());
        let (Some(start), Some(input)) = (start, rate(range, INPUT)?) else {
            return Err("has a tiered_pricing that is not by the token".into());
        };
        let rates = read_rates(range, "", input, above.values().next_back())?;
        above.insert(start, rates);
    }
    let base = above.remove(&0).ok_or("has a tiered_pricing that doesn't start at 0")?;
    Ok(Schedule { base, above })
}

fn read_rates(
    row: &Json,
    suffix: &str,
    input: Rate,
    base: Option<&Rates>,
) -> Result<Rates, String> {
    let read = |key: &str| rate(row, &[key, suffix].concat());
    // A write below the plain rate is a slip, or a way to say that writes cost nothing extra.
    let write =
        |ttl: &str| read(&[WRITE, ttl].concat()).map(|rate| rate.filter(|&rate| rate >= input));
    let rates = Rates {
        input,
        output: read(OUTPUT)?.or(base.map(|base| base.output)).unwrap_or_default(),
        cached_input: read("cache_read_input_token_cost")?,
        cache_write: write("")?,
        cache_write_long: write("_above_1hr")?.max(write("_above_12hr")?),
        reasoning: read("output_cost_per_reasoning_token")?.filter(|rate| !rate.is_zero()),
    };
    Ok(base.map_or(rates, |base| rates.completed_from(base)))
}

fn rate(row: &Json, key: &str) -> Result<Option<Rate>, String> {
    let stated = row.get(key).filter(|value| !value.is_null());
    let read = |value: &Json| value.as_number().and_then(Rate::per_token);
    stated.map(|value| read(value).ok_or_else(|| format!("has {value} for {key}"))).transpose()
}
