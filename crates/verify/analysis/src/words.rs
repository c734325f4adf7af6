//! The sentences of an answer.

use crate::Policy;
use crate::calendar::{self, is_calendar};
use crate::limit::{Share, Source};
use crate::space::TOTAL_24H;
use outlay_core_types::{Amount, Duration, Quantity, Window, Zone};
use outlay_governor::form::{Test, When};
use std::collections::BTreeSet;

/// What no bound covers.
pub const LEFT_OUT: [&str; 4] = [
    "what people approve, grant or import",
    "settlements above their holds",
    "money that is voided, refunded or settled for less, and then spent again",
    "any change of the policy",
];

pub(crate) fn money(atomic: u128) -> String {
    Amount::total(atomic).brief()
}

/// A span of time as people say it.
pub fn in_words(span: Duration) -> String {
    const HOUR: i64 = 3_600_000_000;
    match (span.micros() / HOUR, span.micros() % HOUR) {
        (1, 0) => "hour".into(),
        (hours @ 49.., 0) if hours % 24 == 0 => format!("{} days", hours / 24),
        (hours, 0) => format!("{hours} hours"),
        _ => span.to_string(),
    }
}

/// The first few, and how many more there are.
pub(crate) fn listed(items: impl IntoIterator<Item = String>, between: &str) -> String {
    const SHOWN: usize = 6;
    let mut items = Vec::from_iter(items);
    if items.len() > SHOWN + 1 {
        let more = items.split_off(SHOWN).len();
        items.push(format!("and {more} more"));
    }
    items.join(between)
}

pub(crate) fn share(share: &Share<'_>, span: Duration, zone: &Zone) -> String {
    let (name, window) = (&share.limit.name, share.limit.window);
    let unit = match share.limit.source {
        Source::Envelope(envelope) => envelope.unit.as_deref(),
        _ => None,
    };
    let figure = |units| match share.allowance {
        Quantity::Money(_) => money(units),
        Quantity::Count(_) if units == 1 && unit.is_none() => "1 action".into(),
        Quantity::Count(_) => format!("{units} {}", unit.unwrap_or("actions")),
    };
    let who = match share.limit.source {
        Source::Envelope(_) => format!("{name} allows"),
        _ => format!("the rules on {name} allow"),
    };
    let mut text = format!("{who} {} {}", figure(share.allowance.units()), window.phrase());
    match (share.limit.key.is_empty(), share.bucket.as_str()) {
        (true, _) => {}
        (false, "") => text += &format!(" where there is no {}", share.limit.key),
        (false, bucket) => text += &format!(" for {bucket}"),
    }
    match (share.largest, share.limit.source) {
        (Some(largest), Source::PastAmount(_)) => {
            text += &format!(", and then one more action of up to {}", money(largest));
        }
        (Some(largest), _) => text += &format!(", at up to {} an action", money(largest)),
        (None, _) => {}
    }
    if share.used > 0 {
        text += &format!(", of which {} is used", figure(share.used));
    }
    let in_zone = |zone| calendar::turns(window, span, zone);
    let is_by_clock_change = share.turns == in_zone(zone) && share.turns > in_zone(&Zone::UTC);
    let span = in_words(span).replacen("hour", "an hour", usize::from(span.seconds() == 3600));
    match (share.turns, window) {
        (1, _) => {}
        (turns, Window::Rolling(_)) => {
            text += &format!(", and {turns} of those can begin in {span}")
        }
        (turns, _) if is_calendar(window) => {
            text += &format!(", and {span} can touch {turns} calendar {window}s");
            text += if is_by_clock_change { " when the clocks go forward" } else { "" };
        }
        _ => {}
    }
    if share.largest.is_none()
        && share.used == 0
        && share.total < share.turns * share.allowance.units()
    {
        text += ", though with too little time to use up the first and the last";
    }
    text
}

/// What the rules or other engines go by that the analysis cannot work out.
pub(crate) fn assumed(policy: &Policy<'_>) -> Vec<String> {
    let comparisons = policy.rules.iter().map(|rule| &rule.when).flat_map(When::comparisons);
    let open =
        comparisons.filter_map(|comparison| match (&comparison.test, comparison.fact.as_str()) {
            (Test::Relation(other), fact) => Some(format!("how {fact} compares with {other}")),
            (_, TOTAL_24H | "budget.ok") => None,
            (_, fact) if policy.governor.declares(fact) => Some(fact.into()),
            (_, fact) => {
                policy.counter(fact).map(|counter| format!("what history.{} holds", counter.name))
            }
        });
    let engines = policy.custom_engines().into_iter().map(|name| format!("the engine {name}"));
    BTreeSet::from_iter(open.chain(engines)).into_iter().collect()
}
