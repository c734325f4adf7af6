//! Outcomes, for people.

mod action;
pub(crate) mod analysis;
mod budgets;
mod replay;
pub(crate) mod table;
mod views;

pub(crate) use action::{effect, has_open_attempt, how_to_answer};
pub(crate) use replay::what_if;
pub(crate) use views::terms;

use crate::output::{Tone, plain};
use outlay::types::{Duration, Name, Quantity, Timestamp};
use outlay::{Amount, Error, Outcome};
use outlay_protocol::parts::Answered;
use std::collections::BTreeMap;

/// JSON for people. What could steer a terminal or hide itself is written as a JSON escape.
pub(crate) fn indented(json: &outlay::Json) -> String {
    let escape = |c: char| match c.to_string() {
        shown if c == '\n' || plain(&shown) == shown => shown,
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("{json:#}").chars().map(escape).collect()
}

pub(crate) fn outcome(command: &str, outcome: &Outcome) -> String {
    match outcome.into() {
        Answered::Action(action) => action::describe(command, action),
        Answered::Record(record) => indented(record),
        Answered::Status(status) => views::status(status),
        Answered::Overview(overview) => views::overview(overview),
        Answered::Reviews(page) => paged(views::reviews(&page.reviews), &page.next),
        Answered::Holds(page) => paged(views::holds(&page.holds), &page.next),
        Answered::Attempts(page) => {
            paged(Vec::from_iter(page.open.iter().map(effect)).join("\n"), &page.next)
        }
        Answered::Alerts(page) => paged(budgets::alerts(&page.alerts), &page.next),
        Answered::Agents(page) => paged(views::agents(&page.agents), &page.next),
        Answered::Intents(page) => paged(views::intents(&page.intents), &page.next),
        Answered::Grants(page) => paged(budgets::grants(&page.grants), &page.next),
        Answered::Done(done) => views::done(command, done),
    }
}

/// "customer=acme, feature=search"
pub(crate) fn pairs(pairs: &BTreeMap<Name, impl std::fmt::Display>) -> String {
    Vec::from_iter(pairs.iter().map(|(name, value)| format!("{name}={value}"))).join(", ")
}

/// An answer as one line of a scenario's run.
pub(crate) fn in_one_line(command: &str, answer: &Result<Outcome, Error>) -> String {
    match answer {
        Ok(Outcome::Action(action)) => action::in_one_line(action),
        Ok(Outcome::Status(status)) => action::headroom(&status.envelopes, None, |_| 0),
        Ok(other) => outcome(command, other).lines().next().unwrap_or_default().into(),
        Err(error) => {
            format!("{} {}", Tone::Bad.on(&format!("{}:", error.code)), plain(&error.message))
        }
    }
}

/// "1 entry", "2 entries".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    match (count, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{count} {stem}ies"),
        (_, None) => format!("{count} {noun}s"),
    }
}

/// Exact, without the zeros beyond the cents.
pub(crate) fn money(amount: Amount) -> String {
    amount.brief()
}

fn quantity(quantity: Quantity) -> String {
    match quantity {
        Quantity::Money(amount) => money(amount),
        Quantity::Count(count) => count.to_string(),
    }
}

/// To the second.
fn time(at: Timestamp) -> String {
    format!("{} UTC", at.to_string().split('.').next().unwrap_or_default().replace('T', " "))
}

/// In its two largest units.
fn length(length: Duration) -> String {
    match length.seconds() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

fn paged(text: String, next: &Option<String>) -> String {
    match next {
        Some(next) => format!("{text}\nThere are more: pass --after {}", plain(next)),
        None => text,
    }
}

fn warnings(warnings: &[String]) -> impl Iterator<Item = String> {
    warnings.iter().map(|warning| format!("{} {}", Tone::Wait.on("warning:"), plain(warning)))
}
