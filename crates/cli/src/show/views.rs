//! Budgets, listings, and what an operator's command did.

use super::budgets::{alerts, budget_rows, would_stop};
use super::{action, counted, length, money, quantity, table::table, time, warnings};
use crate::output::{Tone, plain, shell_word};
use outlay::ledger::view::{Done, EnvelopeUse, Hold, IntentUse, Overview, Status};
use outlay::ledger::{Clock, SystemClock};
use outlay::types::{Agent, Duration, Glob, Name};
use outlay::{ActionOutcome, Channel, Verdict};
use std::collections::BTreeMap;

/// How many buckets of an envelope, holds and alerts `status` shows to a person.
pub(super) const SHOWN: usize = 5;
const FROZEN: &str = "FROZEN: every action is refused until `outlay thaw`";

pub(super) fn status(status: &Status) -> String {
    let mut lines = Vec::from_iter(status.frozen.then(|| Tone::Bad.on(FROZEN)));
    lines.push(or_else(status.envelopes.is_empty(), "No envelope applies to this action.", || {
        envelopes(&status.envelopes)
    }));
    lines.extend(warnings(&status.warnings));
    lines.join("\n")
}

pub(super) fn envelopes(envelopes: &BTreeMap<Name, EnvelopeUse>) -> String {
    let row = |(name, envelope): (&Name, &EnvelopeUse)| {
        let used = envelope.used.map_or("-".into(), quantity);
        [
            super::budgets::title(name, envelope.unit.as_ref(), envelope.mode),
            envelope.bucket.to_string(),
            used,
            quantity(envelope.limit),
            quantity(envelope.headroom),
        ]
    };
    table(["envelope", "for", ">used", ">limit", ">left"], envelopes.iter().map(row))
}

pub(super) fn overview(overview: &Overview) -> String {
    let heading = |text: &str| format!("\n{}", Tone::Strong.on(text));
    let mut lines =
        vec![format!("Policy {}, {}", plain(&overview.policy), counted(overview.entries, "entry"))];
    lines.extend(overview.frozen.then(|| Tone::Bad.on(FROZEN)));
    lines.extend(overview.frozen_at.map(|at| {
        let by = overview.frozen_by.as_ref().map(|by| format!(", by {by}")).unwrap_or_default();
        let why = overview.frozen_reason.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        plain(&format!("  since {}{by}{why}", time(at)))
    }));
    for (channel, title) in [
        (Channel::External, "External: payments and tools"),
        (Channel::Internal, "Internal: running costs"),
    ] {
        let rows: Vec<_> = overview
            .budgets
            .iter()
            .filter(|budget| budget.channel == channel)
            .flat_map(budget_rows)
            .collect();
        lines.push(heading(title));
        lines.push(or_else(rows.is_empty(), "  no limit is set", || {
            table(["envelope", "window", "for", ">used", ">limit", ">left", ""], rows)
        }));
    }
    if !overview.observed.is_empty() {
        lines.extend([
            heading("Only observed, and would have stopped"),
            would_stop(&overview.observed),
        ]);
    }
    let held = &overview.held;
    if held.count == 0 {
        lines.push(heading("Nothing is held"));
    } else {
        let (count, external, internal) =
            (counted(held.count, "action"), money(held.external), money(held.internal));
        lines.push(heading(&format!("Held: {count}, {external} external and {internal} internal")));
        lines.push(holds(overview.holds.get(..SHOWN).unwrap_or(&overview.holds)));
        lines.extend((held.count > SHOWN as u64).then(|| "  `outlay holds` lists them all".into()));
    }
    lines.push(heading(&match overview.pending {
        0 => "Nothing is pending".into(),
        pending => format!("Pending: {}; `outlay reviews` lists them", counted(pending, "action")),
    }));
    if !overview.alerts.is_empty() {
        lines.extend([
            heading("Latest alerts"),
            alerts(overview.alerts.get(..SHOWN).unwrap_or(&overview.alerts)),
        ]);
    }
    lines.extend(warnings(&overview.warnings));
    lines.join("\n")
}

pub(super) fn holds(holds: &[Hold]) -> String {
    let row = |hold: &Hold| {
        [
            hold.id.to_string(),
            hold.agent.to_string(),
            hold.amount.map_or("-".into(), money),
            or_dash(hold.counterparty.as_ref().or(hold.tool.as_ref())),
            length(Duration::from_seconds(hold.held_seconds)),
            if hold.claimed { "claimed" } else { "" }.into(),
        ]
    };
    or_else(holds.is_empty(), "Nothing is held.", || {
        table(["id", "agent", ">amount", "for", ">held", ""], holds.iter().map(row))
    })
}

pub(super) fn reviews(reviews: &[ActionOutcome]) -> String {
    let review =
        |pending: &ActionOutcome| {
            let left = length(pending.expires.unwrap_or_default().since(SystemClock.now()));
            let mut lines = vec![format!(
                "{}  {}  ({left} left)",
                Tone::Strong.on(&plain(&pending.id)),
                action::subject(pending)
            )];
            for reason in
                pending.reasons.iter().filter(|reason| reason.verdict.is_some_and(Verdict::waits))
            {
                let verdict = reason
                    .verdict
                    .map(|verdict| Tone::Wait.on(&verdict.to_string()))
                    .unwrap_or_default();
                lines.push(format!(
                    "  {verdict} by {}: {}",
                    plain(&reason.control),
                    plain(&reason.detail)
                ));
            }
            lines.extend(
                action::request_rows(pending)
                    .into_iter()
                    .map(|(label, text)| format!("  {label}: {text}")),
            );
            if let Some(quorum @ 2..) = pending.quorum {
                lines.push(format!("  {} of {quorum} approvals", pending.approvals.len()));
            }
            lines.extend(pending.approvers.iter().map(|list| {
                format!("  approvers: {}", plain(&joined(list.iter().map(Name::as_str))))
            }));
            lines.join("\n")
        };
    let Some(first) = reviews.first() else { return "Nothing is waiting for a person.".into() };
    let id = if reviews.len() == 1 { shell_word(&first.id) } else { "ID".into() };
    let listed: Vec<_> = reviews.iter().map(review).collect();
    format!(
        "{}\n\nAnswer with `outlay approve {id} --by NAME`, or `outlay deny {id} --by NAME`.",
        listed.join("\n\n")
    )
}

pub(super) fn agents(agents: &[Agent]) -> String {
    let row = |agent: &Agent| {
        let tools = agent.capabilities.as_ref().map(|grants| match grants.as_slice() {
            [] => "none".into(),
            _ => joined(grants.iter().map(|grant| grant.tool.as_ref().map_or("any", Glob::as_str))),
        });
        [
            agent.agent.to_string(),
            agent.status.to_string(),
            or_dash(agent.parent.as_ref()),
            or_dash(agent.team.as_ref()),
            or_dash(agent.max_amount.map(money)),
            or_dash(agent.expires.map(time)),
            tools.unwrap_or("any".into()),
        ]
    };
    or_else(agents.is_empty(), "No agent is registered.", || {
        table(
            ["agent", "status", "parent", "team", ">max amount", "expires", "tools"],
            agents.iter().map(row),
        )
    })
}

pub(super) fn intents(intents: &[IntentUse]) -> String {
    let row = |IntentUse { intent, purpose, used, .. }: &IntentUse| {
        [
            intent.intent.to_string(),
            intent.agent.to_string(),
            intent.channel.to_string(),
            money(*used),
            or_dash(intent.total.map(money)),
            if intent.revoked { "revoked".into() } else { or_dash(intent.expires.map(time)) },
            purpose.clone().unwrap_or_default(),
        ]
    };
    or_else(intents.is_empty(), "No intent has been declared.", || {
        table(
            ["intent", "agent", "channel", ">used", ">total", "ends", "purpose"],
            intents.iter().map(row),
        )
    })
}

/// "It has no team, a limit of 30 an action, any tool and no expiry."
pub(crate) fn terms(agent: &outlay::ledger::command::RegisterAgent) -> String {
    let team = match (&agent.team, &agent.parent) {
        (Some(team), _) => format!("the team {team}"),
        (None, Some(_)) => "its parent's team".into(),
        (None, None) => "no team".into(),
    };
    let limit = agent.max_amount.as_ref().map(|most| format!("a limit of {most} an action"));
    let limit = limit.unwrap_or("no limit of its own".into());
    let tools = agent.capabilities.as_ref().map_or("any tool", |_| "only the tools named");
    let expiry = agent.expires.map_or("no expiry".into(), |at| format!("until {}", time(at)));
    plain(&format!("It has {team}, {limit}, {tools} and {expiry}."))
}

pub(super) fn done(command: &str, done: &Done) -> String {
    let status = or_dash(done.status);
    let text = match done {
        Done { agent: Some(agent), .. } if command == "register_agent" => {
            format!("The agent {agent} is registered, and {status}.")
        }
        Done { agent: Some(agent), .. } => format!("The agent {agent} is {status}."),
        Done { intent: Some(intent), .. } => format!("The intent {intent} is {status}."),
        Done { grant: Some(grant), .. } => {
            format!("The grant {grant} is {}.", or_dash(done.grant_status))
        }
        Done { policy: Some(policy), .. } => format!("The policy {policy} is in force."),
        Done { frozen: Some(true), .. } => {
            "Frozen: every action is refused until `outlay thaw`.".into()
        }
        Done { frozen: Some(false), .. } => "Not frozen: actions are decided as usual.".into(),
        Done { now: Some(now), .. } => format!("The ledger's time is the clock's: {}.", time(*now)),
        _ => "Done.".into(),
    };
    format!("{}{}", plain(&text), if done.repeat { " It was so already." } else { "" })
}

pub(super) fn or_else(empty: bool, instead: &str, text: impl FnOnce() -> String) -> String {
    if empty { instead.into() } else { text() }
}

pub(super) fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn joined<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.collect::<Vec<_>>().join(", ")
}
