//! Envelopes' buckets, alerts, grants, and what is only observed.

use super::views::{SHOWN, or_dash, or_else};
use super::{money, quantity, table::table, time};
use outlay::ledger::view::{Alert, Budget, EnvelopeUse, GivenGrant, RaisedAlert, WouldStop};
use outlay::types::{Mode, Name, Per, Quantity};

/// An envelope's name, with its unit if it has one, and whether it is only observed.
pub(super) fn title(name: &Name, unit: Option<&Name>, mode: Mode) -> String {
    let notes = Vec::from_iter(
        unit.map(Name::as_str).into_iter().chain((mode == Mode::Observe).then_some("observed")),
    );
    if notes.is_empty() { name.to_string() } else { format!("{name} ({})", notes.join(", ")) }
}

pub(super) fn budget_rows(budget: &Budget) -> Vec<[String; 7]> {
    let (name, window, limit) = (
        title(&budget.name, budget.unit.as_ref(), budget.mode),
        budget.window.clone(),
        quantity(budget.limit),
    );
    if budget.buckets.is_empty() {
        return vec![[name, window, String::new(), "-".into(), limit, "-".into(), String::new()]];
    }
    let row = |bucket: &EnvelopeUse| {
        let per = budget.key.clone().unwrap_or_else(|| budget.per.to_string());
        let who = match bucket.bucket.as_str() {
            _ if budget.per == Per::All => String::new(),
            "" if budget.buckets_in_use == 0 => format!("each {per}"),
            "" => format!("(no {per})"),
            who => who.into(),
        };
        let used = bucket.used.unwrap_or(budget.limit.with_units(0));
        [
            name.clone(),
            window.clone(),
            who,
            quantity(used),
            quantity(bucket.limit),
            quantity(bucket.headroom),
            gauge(used, bucket.limit),
        ]
    };
    let mut rows: Vec<_> = budget.buckets.iter().take(SHOWN).map(row).collect();
    if let Some(more @ 1..) = budget.buckets_in_use.checked_sub(SHOWN as u64) {
        let blank = String::new;
        rows.push([
            name.clone(),
            window.clone(),
            format!("and {more} more"),
            blank(),
            blank(),
            blank(),
            blank(),
        ]);
    }
    rows
}

fn percent(used: Quantity, limit: Quantity) -> u128 {
    used.units().saturating_mul(100).checked_div(limit.units()).unwrap_or(100)
}

fn gauge(used: Quantity, limit: Quantity) -> String {
    let percent = percent(used, limit);
    let filled = percent.div_ceil(10).min(10) as usize;
    format!("{}{} {percent:>3}%", "█".repeat(filled), "·".repeat(10 - filled))
}

pub(super) fn alert(alert: &Alert) -> String {
    let who = Some(&alert.bucket)
        .filter(|bucket| !bucket.is_empty())
        .map(|bucket| format!(" for {bucket}"))
        .unwrap_or_default();
    let (used, limit) = (quantity(alert.used), quantity(alert.limit));
    let unit = alert.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let held = alert.held.map(|held| format!(", and {} held", quantity(held))).unwrap_or_default();
    let news = if alert.refused { "has begun to refuse, at" } else { "is at" };
    format!(
        "{}{who} {news} {}% ({used} of {limit}{unit}{held})",
        alert.envelope,
        percent(alert.used, alert.limit)
    )
}

pub(super) fn alerts(alerts: &[RaisedAlert]) -> String {
    let row = |raised: &RaisedAlert| {
        [
            time(raised.at),
            raised.alert.channel.to_string(),
            alert(&raised.alert),
            raised.id.to_string(),
        ]
    };
    or_else(alerts.is_empty(), "No envelope has passed its alert share.", || {
        table(["when", "channel", "alert", "action"], alerts.iter().map(row))
    })
}

pub(super) fn would_stop(totals: &[WouldStop]) -> String {
    let row = |total: &WouldStop| {
        let rule = total.rule.as_ref().map(|rule| format!("rule {rule}"));
        let what = rule.or(total.envelope.as_ref().map(|name| format!("envelope {name}")));
        [
            what.unwrap_or_else(|| or_dash(total.control.as_ref())),
            total.channel.to_string(),
            total.verdict.to_string(),
            total.actions.to_string(),
            money(total.amount),
            time(total.since),
            total.last_id.to_string(),
        ]
    };
    table(
        ["by", "channel", "with", ">actions", ">amount", "since", "latest"],
        totals.iter().map(row),
    )
}

pub(super) fn grants(grants: &[GivenGrant]) -> String {
    let row = |given: &GivenGrant| {
        let terms = &given.terms;
        let extra = terms.extra.map(|extra| format!("+{}", quantity(extra)));
        [
            terms.grant.to_string(),
            format!("{} {}", terms.channel, terms.envelope),
            terms.bucket.to_string(),
            or_dash(terms.limit.map(quantity).or(extra)),
            given.status.to_string(),
            or_dash(terms.expires.map(time)),
            given.by.to_string(),
            given.reason.clone().unwrap_or_default(),
        ]
    };
    or_else(grants.is_empty(), "No grant has been given.", || {
        table(
            ["grant", "envelope", "for", ">limit", "status", "expires", "by", "reason"],
            grants.iter().map(row),
        )
    })
}
