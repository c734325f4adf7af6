//! Finds the approving rules that no envelope bounds.

use super::Doubt;
use outlay_core_types::{Channel, Json, Keyword, Setting, Verdict};

/// The channels on which an envelope limits money, and those on which one limits a count.
pub(super) struct Limits {
    of_money: Vec<Channel>,
    of_count: Vec<Channel>,
}

impl Limits {
    pub(super) fn of(root: &Setting<'_>) -> Self {
        let channels_with = |key: &str| {
            let limits = |envelope: &Setting<'_>| {
                let is_observed = says(envelope.json().get("mode"), "observe");
                envelope.get(key).is_some() && envelope.get("unit").is_none() && !is_observed
            };
            let envelopes = |channel: &Channel| root.section("envelopes").section(channel.as_str());
            let is_limited = |channel: &Channel| {
                envelopes(channel).items().unwrap_or_default().iter().any(limits)
            };
            Channel::ALL.iter().copied().filter(is_limited).collect()
        };
        Self { of_money: channels_with("limit"), of_count: channels_with("count") }
    }

    /// A rule that names no channel is taken to be about payments, as a request is.
    pub(super) fn doubt(&self, rule: &Setting<'_>) -> Option<Doubt> {
        let then = rule.get("then").filter(|then| then.keyword() == Ok(Verdict::Approve))?;
        let when = rule.json().get("when")?;
        let named = |&channel: &Channel| {
            requires(when, "channel", &|test| says(test.get("eq").or(Some(test)), channel.as_str()))
        };
        let channel = Channel::ALL.iter().copied().find(named).unwrap_or_default();
        let is_free = |test: &Json| {
            let is_zero = |bound: &Json| Setting::root(bound).amount() == Ok(Default::default());
            says(test.get("state"), "absent")
                || is_zero(test.get("eq").or(test.get("lte")).unwrap_or(test))
        };
        let is_capped =
            |test: &Json| ["lt", "lte", "between"].iter().any(|k| test.get(k).is_some());
        let is_bounded = self.of_money.contains(&channel)
            || requires(when, "amount", &is_free)
            || (self.of_count.contains(&channel) && requires(when, "amount", &is_capped));
        (!is_bounded).then(|| Doubt {
            at: then.error(format!(
                "this rule approves {channel} spending, and no envelope limits the total"
            )),
            advice: format!(
                "add `envelopes: {{{channel}: [{{name: daily, limit: 50, window: day}}]}}`, \
                 or `amount: {{state: absent}}` if the rule is for calls that cost nothing"
            ),
        })
    }
}

/// Whether a condition cannot be true without a test of this fact that `accepts` takes.
fn requires(condition: &Json, fact: &str, accepts: &dyn Fn(&Json) -> bool) -> bool {
    let parts = |key| condition.get(key).and_then(Json::as_array);
    let of_part = |part| requires(part, fact, accepts);
    condition.get(fact).is_some_and(accepts)
        || parts("all").is_some_and(|all| all.iter().any(of_part))
        || parts("any").is_some_and(|any| any.iter().all(of_part))
}

fn says(value: Option<&Json>, keyword: &str) -> bool {
    value.and_then(Json::as_str).is_some_and(|word| word.trim().eq_ignore_ascii_case(keyword))
}
