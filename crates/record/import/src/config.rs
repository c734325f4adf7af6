//! Converts a pack's `config`: its limits, and the tuning of its scores.

use crate::rules::Rules;
use crate::{Kind, Read, Report};
use outlay::types::{Fixed, Keyword, Setting};
use outlay::{Amount, Channel, Json};
use std::collections::BTreeMap;

/// An envelope, its key in a pack and its default, its window and its bucket. tesoro's rolling
/// windows include their first instant, so ours are a millisecond longer.
const MONEY: [(&str, &str, u64, &str, &str); 5] = [
    ("balance", "balance_usd", 500, "month", "agent"),
    ("daily", "daily_usd", 50, "day", "agent"),
    ("monthly", "monthly_usd", 300, "month", "agent"),
    ("per_vendor", "per_vendor_30d_usd", 100, "2592000001ms", "agent+counterparty"),
    ("per_resource", "per_resource_30d_usd", 50, "2592000001ms", "agent+resource"),
];
const COUNTS: [(&str, Option<u64>, &str); 4] = [
    ("velocity_60s", Some(10), "60001ms"),
    ("velocity_1h", Some(100), "3600001ms"),
    ("actions_per_day", None, "day"),
    ("actions_per_month", None, "month"),
];

/// A section, a key in a pack, and ours. The defaults are the same in both.
const SCORES: [(&str, &str, &str); 17] = [
    ("trust", "cold_start", "cold_start"),
    ("trust", "weight_success", "weights.success"),
    ("trust", "weight_volume", "weights.volume"),
    ("trust", "weight_age", "weights.age"),
    ("trust", "penalty_dispute", "dispute_penalty"),
    ("trust", "volume_saturation", "full_volume"),
    ("risk", "weight_amount", "weights.size"),
    ("risk", "weight_novelty", "weights.novelty"),
    ("risk", "weight_zscore", "weights.deviation"),
    ("risk", "weight_velocity", "weights.velocity"),
    ("risk", "weight_reprice", "weights.repricing"),
    ("risk", "weight_failures", "weights.failures"),
    ("risk", "amount_saturation_usd", "full_size"),
    ("risk", "reprice_ratio_flag", "full_repricing"),
    ("eiap", "ai_cost_usd", "cost"),
    ("eiap", "base_p_flip", "min_chance"),
    ("eiap", "max_p_flip", "max_chance"),
];

/// A pack's `config`. It remembers what was read, so that the rest can be named.
pub(crate) struct Config<'a> {
    root: Setting<'a>,
    read: Vec<(&'static str, &'static str)>,
}

impl<'a> Config<'a> {
    pub(crate) fn new(root: Setting<'a>) -> Self {
        Self { root, read: Vec::new() }
    }

    fn get(&mut self, section: &'static str, key: &'static str) -> Option<Setting<'a>> {
        self.read.push((section, key));
        self.root.section(section).get(key)
    }

    pub(crate) fn number(
        &mut self,
        section: &'static str,
        key: &'static str,
    ) -> Read<Option<Amount>> {
        self.get(section, key).as_ref().map(number).transpose()
    }

    /// The internal channel takes what it leaves out from the external one.
    fn limit(&mut self, channel: Channel, key: &'static str) -> Option<Setting<'a>> {
        let own = self.get("treasury_internal", key).filter(|_| channel == Channel::Internal);
        own.or(self.get("treasury", key)).filter(|value| !value.json().is_null())
    }

    pub(crate) fn money(
        &mut self,
        channel: Channel,
        key: &'static str,
        default: u64,
    ) -> Read<Amount> {
        let default = Amount::total(Fixed::from_whole(default).millionths());
        self.limit(channel, key).as_ref().map_or(Ok(default), number)
    }

    pub(crate) fn envelopes(
        &mut self,
        channel: Channel,
        rules: &Rules,
        report: &mut Report,
    ) -> Read<Vec<Json>> {
        let envelope = |name: &str, window: &str, members: Vec<(&str, Json)>| {
            let hard = rules.hard.contains(name).then(|| ("hard", true.into()));
            let named = [("name", name.into()), ("window", window.into())];
            Json::object(members.into_iter().chain(named).chain(hard))
        };
        let ceiling = self.money(channel, "per_transaction_usd", 10)?;
        let (ceiling, steps) = self.earned(channel, ceiling, report)?;
        let mut members = vec![("limit", figure(ceiling))];
        members.extend((!steps.is_empty()).then_some(("earned", Json::Array(steps))));
        let mut envelopes = vec![envelope("per_transaction", "action", members)];
        for (name, key, default, window, per) in MONEY {
            let mut limit = self.money(channel, key, default)?;
            if name == "balance" {
                limit = limit.saturating_sub(self.money(channel, "emergency_reserve_usd", 10)?);
            }
            envelopes.push(envelope(
                name,
                window,
                vec![("limit", figure(limit)), ("per", per.into())],
            ));
        }
        for (name, default, window) in COUNTS {
            let count = self.limit(channel, name).as_ref().map(number).transpose()?;
            let Some(count) = count.map(figure).or(default.map(Json::from)) else { continue };
            envelopes.push(envelope(name, window, vec![("count", count), ("per", "agent".into())]));
        }
        Ok(envelopes)
    }

    /// The ceiling to start from, and its steps. Ours only rise, so each is the least of what follows.
    fn earned(
        &mut self,
        channel: Channel,
        base: Amount,
        report: &mut Report,
    ) -> Read<(Amount, Vec<Json>)> {
        let tier = |tier: &Setting<'_>| {
            let limit = base.times(tier.required("per_tx_multiplier", number)?.into());
            Ok((tier.required("settled_at_least", Setting::count)?.max(1), limit))
        };
        let tiers = self.limit(channel, "earned_authority").map(|tiers| tiers.list(tier));
        let mut tiers = tiers.transpose()?.unwrap_or_default();
        tiers.push((0, base));
        tiers.sort();
        let (written, mut steps) = (tiers.len(), Vec::<(u64, Amount)>::new());
        for (payments, limit) in tiers.into_iter().rev() {
            match steps.last_mut() {
                Some(next) if next.1 <= limit => next.0 = payments,
                Some(next) if next.0 == payments => {}
                _ => steps.push((payments, limit)),
            }
        }
        if steps.len() != written {
            let detail = format!(
                "{channel} earned authority does not rise at each step: the lower limits hold"
            );
            report.note(Kind::Changed, detail);
        }
        let start = steps.pop().map_or(base, |(_, limit)| limit);
        let step = |(payments, limit): (u64, Amount)| {
            Json::object([("payments", payments.into()), ("limit", figure(limit))])
        };
        Ok((start, steps.into_iter().rev().map(step).collect()))
    }

    pub(crate) fn scores(&mut self, report: &mut Report) -> Read<Json> {
        let mut policy = Json::Null;
        for (section, key, ours) in SCORES {
            if let Some(value) = self.number(section, key)? {
                set(&mut policy, &format!("{section}.{ours}"), figure(value));
            }
        }
        if let Some(days) = self.number("trust", "age_saturation_days")? {
            let hours = days.atomic().saturating_mul(24).div_ceil(1_000_000).max(1);
            set(&mut policy, "trust.full_age", format!("{hours}h").into());
        }
        let full = self.number("risk", "zscore_saturation")?.map_or(4u64.into(), figure);
        set(&mut policy, "risk.full_deviation", full);
        set(&mut policy, "trust.age_steps", 30u64.into());
        set(&mut policy, "trust.like_tesoro", true.into());
        set(&mut policy, "risk.like_tesoro", true.into());
        let mut expected = Vec::new();
        let values = self.get("roi", "expected_value_usd").map(|values| values.entries());
        for (resource, value) in values.transpose()?.unwrap_or_default() {
            match resource.contains('*') {
                true => report.note(
                    Kind::NotCarried,
                    format!("the value of {resource}, whose * is no pattern in tesoro"),
                ),
                false => expected.push((resource, figure(number(&value)?))),
            }
        }
        set(&mut policy, "roi.expected", Json::object(expected));
        Ok(policy)
    }

    /// tesoro checks the `channels` of its settings, and enforces only the pack.
    pub(crate) fn compare(&self, channel: Channel, settings: &Setting<'_>, report: &mut Report) {
        let stated = settings.section("channels").section(channel.as_str());
        for (key, value) in stated.entries().unwrap_or_default() {
            let in_pack =
                key.replace("vendor_", "vendor_30d_").replace("resource_", "resource_30d_");
            let own = self.root.section("treasury_internal").get(&in_pack);
            let enforced = own.filter(|_| channel == Channel::Internal);
            let enforced = enforced.or(self.root.section("treasury").get(&in_pack));
            if enforced.and_then(|it| it.amount().ok()) != value.amount().ok() {
                let detail = format!(
                    "channels.{channel}.{key} in tesoro.yaml: the pack does not say so, and tesoro enforces only the pack"
                );
                report.note(Kind::NotCarried, detail);
            }
        }
    }

    pub(crate) fn note_unread(&self, report: &mut Report) -> Read<()> {
        let mut unread = Vec::new();
        for (section, block) in self.root.entries()? {
            let keys = block.entries()?.into_iter().map(|(key, _)| key);
            let keys = keys.filter(|key| !self.read.contains(&(section, *key)));
            unread.extend(keys.map(|key| format!("{section}.{key}")));
        }
        if !unread.is_empty() {
            let detail =
                format!("settings that change no verdict in tesoro: {}", unread.join(", "));
            report.note(Kind::NotCarried, detail);
        }
        Ok(())
    }
}

/// tesoro's YAML reads a bare `010` as eight, and ours cannot tell it from a quoted one.
fn number(value: &Setting<'_>) -> Read<Amount> {
    let after_zero = value.json().as_str().and_then(|text| text.trim().strip_prefix('0'));
    if after_zero.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
        return Err(value.error("a leading zero is ambiguous: tesoro may read it as octal"));
    }
    value.amount()
}

pub(crate) fn figure(amount: Amount) -> Json {
    let text = amount.to_string();
    text.trim_end_matches('0').trim_end_matches('.').parse().unwrap_or(amount.into())
}

pub(crate) fn set(mapping: &mut Json, path: &str, value: Json) {
    if mapping.is_null() {
        *mapping = Json::Object(BTreeMap::new());
    }
    let Some(members) = mapping.as_object_mut() else { return };
    match path.split_once('.') {
        Some((key, rest)) => set(members.entry(key.into()).or_default(), rest, value),
        None => drop(members.insert(path.into(), value)),
    }
}
