//! One model's row in genai-prices' data, as a price.

use crate::{
    features::{FILE_SEARCH, WEB_SEARCH, items, lists, stated},
    price::{DEFAULT_IMAGE_TOKENS, Price, TIERS},
    rates::{Rate, Rates, Schedule},
};
use outlay_core_types::{Json, Timestamp};
use std::collections::{BTreeMap, BTreeSet};

type Prices = BTreeMap<String, Json>;

const FEES: [(&str, &str); 2] =
    [("web_searches_kcount", WEB_SEARCH), ("storage_searches_kcount", FILE_SEARCH)];
/// Prices that we read, and those of what no request that we serve can ask for.
const UNDERSTOOD: &str = "input_mtok output_mtok cache_read_mtok cache_write_mtok cache_write_1h_mtok \
    output_reasoning_mtok web_searches_kcount storage_searches_kcount input_image_mtok \
    cache_image_read_mtok input_audio_mtok cache_audio_read_mtok output_audio_mtok input_video_mtok \
    social_searches_kcount code_executions_kcount";

pub(super) fn date_of(now: Timestamp) -> String {
    now.to_string().chars().take_while(|&c| c != 'T').collect()
}

/// The price in force at `now`, or what keeps the row from giving one.
pub(super) fn price(model: &Json, now: Timestamp) -> Result<Price, String> {
    let in_force = |choice: &&Json| stated(choice, "constraint").is_none_or(|it| holds(it, now));
    let choice = items(model, "prices").iter().rfind(in_force).ok_or("is not in force")?;
    let listed = choice.get("prices").unwrap_or(choice);
    let prices = listed.as_object().ok_or("can't be read")?;
    if let Some(key) = prices.keys().find(|key| !lists(UNDERSTOOD, key)) {
        return Err(format!("bills by {key}"));
    }
    // An empty row may also be one whose price nobody knows.
    let is_free = prices.is_empty()
        && model.get("id").and_then(Json::as_str).is_some_and(|id| id.ends_with(":free"));
    let standard = if is_free { Schedule::default() } else { schedule(prices)? };
    let (mut tiers, mut multipliers) = (BTreeMap::new(), BTreeMap::new());
    for variant in items(model, "price_variants").iter().filter(in_force) {
        let mut varied = prices.clone();
        varied.extend(variant.get("prices").and_then(Json::as_object).cloned().unwrap_or_default());
        let when = variant.get("when").and_then(Json::as_object).filter(|when| when.len() == 1);
        match when
            .and_then(|when| when.iter().find_map(|(key, it)| Some((key.as_str(), it.as_str()?))))
        {
            Some(("service_tier", tier)) if TIERS.contains(&tier) => {
                tiers.insert(tier.into(), schedule(&varied)?);
            }
            Some(("speed", speed)) => {
                let (fast, usual) = (schedule(&varied)?.base, standard.base);
                let factor = fast.input.over(usual.input).max(fast.output.over(usual.output));
                multipliers.extend(factor.map(|factor| (speed.into(), factor)));
            }
            _ => {}
        }
    }
    let context = model.get("context_window").and_then(|tokens| tokens.as_number()?.to_u64());
    let images_cost_more = rate(prices, "input_image_mtok", 0)? > Some(standard.base.input);
    Ok(Price {
        standard,
        tiers,
        multipliers,
        fees: fees(listed)?,
        prices_output: is_free || prices.contains_key("output_mtok"),
        max_input_tokens: context,
        // The data has no limits on output, but no answer is longer than the context.
        max_output_tokens: context,
        imposes_output_cap: false,
        max_image_tokens: (!images_cost_more).then_some(DEFAULT_IMAGE_TOKENS),
    })
}

pub(super) fn fees(prices: &Json) -> Result<BTreeMap<&'static str, Rate>, String> {
    let listed = FEES.iter().filter_map(|&(key, tool)| Some((key, tool, stated(prices, key)?)));
    listed
        .map(|(key, tool, fee)| {
            let rate = fee.as_number().and_then(Rate::per_thousand);
            Ok((tool, rate.ok_or_else(|| format!("has {fee} for {key}"))?))
        })
        .collect()
}

/// A constraint is a first day, or a stretch of each day, in UTC. Such text sorts as its time does.
fn holds(constraint: &Json, now: Timestamp) -> bool {
    let text = |key| constraint.get(key).and_then(Json::as_str);
    let clock = |time: &str| time.chars().take("00:00:00".len()).collect::<String>();
    match (text("start_date"), text("start_time").zip(text("end_time"))) {
        (Some(first_day), _) => first_day <= date_of(now).as_str(),
        (None, Some((start, end))) => {
            let time = clock(now.to_string().split('T').next_back().unwrap_or_default());
            let (has_begun, has_ended) = (clock(start) <= time, clock(end) <= time);
            if start <= end { has_begun && !has_ended } else { has_begun || !has_ended }
        }
        (None, None) => false,
    }
}

fn schedule(prices: &Prices) -> Result<Schedule, String> {
    let steps = prices.values().flat_map(|price| items(price, "tiers"));
    let starts: BTreeSet<u64> = steps.filter_map(start_of).collect();
    let above =
        starts.into_iter().map(|start| Ok((start, rates(prices, start.saturating_add(1))?)));
    Ok(Schedule { base: rates(prices, 0)?, above: above.collect::<Result<_, String>>()? })
}

/// The rates for a prompt of so many tokens.
fn rates(prices: &Prices, prompt: u64) -> Result<Rates, String> {
    let read = |key| rate(prices, key, prompt);
    Ok(Rates {
        input: read("input_mtok")?.ok_or("has no rate for input")?,
        output: read("output_mtok")?.unwrap_or_default(),
        cached_input: read("cache_read_mtok")?,
        cache_write: read("cache_write_mtok")?,
        cache_write_long: read("cache_write_1h_mtok")?,
        reasoning: read("output_reasoning_mtok")?,
    })
}

fn rate(prices: &Prices, key: &str, prompt: u64) -> Result<Option<Rate>, String> {
    let Some(price) = prices.get(key) else { return Ok(None) };
    let reached = items(price, "tiers").iter().filter(|step| start_of(step) < Some(prompt));
    let step = reached.max_by_key(|step| start_of(step)).and_then(|step| step.get("price"));
    let usd = step.or(price.get("base")).unwrap_or(price);
    // The feed is written through floats, so a rate may end in noise.
    let rate = usd.as_number().and_then(Rate::about_per_million);
    rate.map(Some).ok_or_else(|| format!("has {usd} for {key}"))
}

fn start_of(step: &Json) -> Option<u64> {
    step.get("start")?.as_number()?.to_u64()
}
