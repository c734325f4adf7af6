//! One action: the verdict, the control, the reason, the room left, and what to do next.

use super::{money, quantity, table::table, time, views, warnings};
use crate::output::{Tone, plain, shell_word};
use outlay::ledger::view::EnvelopeUse;
use outlay::types::{Name, Quantity};
use outlay::{ActionOutcome, Json, State, Verdict};
use std::collections::BTreeMap;

/// How many envelopes a decision shows. `show` has them all.
const TIGHTEST_SHOWN: usize = 3;

pub(super) fn describe(command: &str, action: &ActionOutcome) -> String {
    let decides = matches!(command, "authorize" | "approve" | "show");
    let is_approved = command == "approve" && action.state == Some(State::Held);
    let mut lines = vec![match decides {
        true if is_approved => {
            format!("{} It was {}", Tone::Good.on("Approved."), headline(action))
        }
        true => headline(action),
        false => Tone::Strong.on(&state(action)),
    }];
    let mut row = |label: &str, text: String| {
        if !text.is_empty() {
            lines.push(format!("  {}{text}", Tone::Faint.on(&format!("{label:8}"))));
        }
    };
    if decides {
        let others = action.reasons.iter().filter(|reason| reason.detail != action.reason());
        for reason in others.filter(|reason| reason.verdict != Some(Verdict::Approve)) {
            row("also", format!("{}: {}", plain(&reason.control), plain(&reason.detail)));
        }
    }
    row("action", subject(action));
    row("labels", plain(&super::pairs(&action.labels)));
    row("uses", plain(&super::pairs(&action.quantities)));
    if !action.dry_run {
        row("id", plain(&action.id));
    }
    if decides {
        row("state", state(action));
    }
    for answer in &action.answers {
        let note = answer.note.as_ref().map(|note| format!("{}: {note}", answer.by));
        row("note", plain(&note.unwrap_or_default()));
    }
    if (decides || command == "claim") && !action.constraints.is_empty() {
        row("limits", Json::from(&action.constraints).to_string());
    }
    if decides && command != "show" && !action.repeat {
        let taken = |envelope: &EnvelopeUse| match (envelope.limit, &envelope.unit) {
            _ if action.state != Some(State::Held) => 0,
            (Quantity::Money(_), _) => action.amount.unwrap_or_default().atomic(),
            (Quantity::Count(_), Some(unit)) => {
                action.quantities.get(unit).map_or(0, |&n| n.into())
            }
            (Quantity::Count(_), None) => 1,
        };
        row("left", headroom(&action.envelopes, action.binding.as_ref(), taken));
    }
    for alert in &action.alerts {
        row("alert", Tone::Wait.on(&plain(&super::budgets::alert(alert))));
    }
    if command == "show" {
        row("decided", time(action.at));
        request_rows(action).into_iter().for_each(|(label, text)| row(label, text));
    }
    row("next", next(action));
    if command == "show" {
        lines.extend(readings(action));
    }
    lines.extend(warnings(&action.warnings));
    lines.join("\n")
}

pub(super) fn in_one_line(action: &ActionOutcome) -> String {
    let state = action.state.map_or("dry run".into(), |state| state.to_string());
    let amount = action.amount.map(|amount| format!(" {}", money(amount))).unwrap_or_default();
    format!("{state}{amount}, {}", headline(action))
}

/// "held, claimed, effect unknown: exec 1.00 USDC by agent default"
pub(crate) fn effect(action: &ActionOutcome) -> String {
    format!("{}: {}", state(action), subject(action))
}

/// Whether its effect is still to be reconciled.
pub(crate) fn has_open_attempt(action: &ActionOutcome) -> bool {
    action.attempt.as_ref().is_some_and(|attempt| attempt.open)
}

pub(super) fn headline(action: &ActionOutcome) -> String {
    let tone = match action.verdict {
        Verdict::Approve => Tone::Good,
        Verdict::Review | Verdict::Escalate => Tone::Wait,
        Verdict::Reject => Tone::Bad,
    };
    let rule = action.rule.as_ref().filter(|_| action.control == "policy");
    let rule = rule.map(|rule| format!(", rule {}", plain(rule))).unwrap_or_default();
    let reason = Some(action.reason())
        .filter(|reason| !reason.is_empty())
        .map(|reason| format!(": {}", plain(reason)));
    format!(
        "{} by {}{rule}{}",
        tone.on(&action.verdict.to_string()),
        plain(&action.control),
        reason.unwrap_or_default()
    )
}

/// "0.25 USDC to acme for /data/quote, by default"
pub(super) fn subject(action: &ActionOutcome) -> String {
    let targets: Vec<&str> = action.targets.iter().map(|target| target.value.as_str()).collect();
    let parts = [
        action.tool.as_ref().map(ToString::to_string),
        action.amount.map(|amount| {
            format!("{} {}", money(amount), action.asset.as_deref().unwrap_or_default())
        }),
        action.counterparty.as_ref().map(|counterparty| format!("to {counterparty}")),
        (!targets.is_empty()).then(|| format!("for {}", targets.join(", "))),
        Some(format!("by agent {}", action.agent)),
    ];
    plain(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

fn state(action: &ActionOutcome) -> String {
    let Some(state) = action.state else { return "a dry run: nothing was recorded".into() };
    let approvals = || action.approvals.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
    let parts = [
        Some(state.to_string()),
        action.expires.map(|expires| format!("until {}", time(expires))),
        action
            .quorum
            .filter(|&quorum| quorum > 1)
            .map(|quorum| format!("{quorum} people must approve")),
        (!action.approvals.is_empty()).then(|| format!("approved by {}", approvals())),
        action.denied_by.as_ref().map(|by| format!("by {by}")),
        (action.claimed && state == State::Held).then(|| "claimed".into()),
        action.attempt.as_ref().map(|attempt| format!("effect {}", attempt.state)),
        action.overrun.then(|| "for more than was held".into()),
        action.estimated.then(|| "on an estimate".into()),
        action.refunded.map(|refunded| format!("{} refunded", money(refunded))),
        action.disputed.then(|| "disputed".into()),
        action.erased.then(|| "erased".into()),
        action.repeat.then(|| "a repeat, which changed nothing".into()),
    ];
    plain(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

/// The envelopes with the least share of their room left, once `taken` is out of them.
pub(super) fn headroom(
    envelopes: &BTreeMap<Name, EnvelopeUse>,
    binding: Option<&Name>,
    taken: impl Fn(&EnvelopeUse) -> u128,
) -> String {
    let mut rooms: Vec<_> = (envelopes.iter())
        .filter(|(_, envelope)| envelope.used.is_some())
        .map(|(name, envelope)| {
            (name, envelope.limit, envelope.headroom.units().saturating_sub(taken(envelope)))
        })
        .collect();
    rooms.sort_by_key(|&(name, limit, left)| {
        (Some(name) != binding, left.saturating_mul(1 << 20).checked_div(limit.units()))
    });
    // A count that is nowhere near its limit is noise beside the money.
    let has_money = rooms.iter().any(|(_, limit, _)| matches!(limit, Quantity::Money(_)));
    rooms.retain(|&(_, limit, left)| {
        !has_money || matches!(limit, Quantity::Money(_)) || left <= limit.units() / 2
    });
    let room = |&(name, limit, left): &(&Name, Quantity, u128)| {
        format!("{} {} of {}", plain(name), quantity(limit.with_units(left)), quantity(limit))
    };
    rooms.iter().take(TIGHTEST_SHOWN).map(room).collect::<Vec<_>>().join(", ")
}

pub(crate) fn how_to_answer(action: &ActionOutcome) -> String {
    let id = shell_word(&action.id);
    format!("`outlay approve {id} --by NAME`, or `outlay deny {id} --by NAME`")
}

fn next(action: &ActionOutcome) -> String {
    let id = shell_word(&action.id);
    match (action.state, action.control.as_str()) {
        _ if has_open_attempt(action) => {
            format!("do not run it again; `outlay reconcile {id}` finds out what became of it")
        }
        // Settling it by hand would book the money, and the command would never run.
        (Some(State::Held), _) if action.proceed && action.tool.as_deref() == Some("exec") => {
            format!(
                "send `outlay exec --id {id} ...` again, unless it is waiting; or `outlay void {id}`"
            )
        }
        (Some(State::Held), _) if action.proceed => format!(
            "go ahead, then `outlay settle {id}`; or `outlay void {id}` if nothing is spent"
        ),
        (Some(State::Held), _) => {
            format!("do not run it again; `outlay settle {id}` or `outlay void {id}` ends the hold")
        }
        (Some(State::Pending), _) => format!("a person must answer: {}", how_to_answer(action)),
        (Some(State::Expired), _) => "nobody answered in time; ask again with a new id".into(),
        (Some(State::Refused), _) if !action.rewrite.is_empty() => {
            let edits: Vec<_> = action
                .rewrite
                .iter()
                .map(|edit| format!("args.{} = {}", edit.path, edit.value))
                .collect();
            format!("ask again with {}", plain(&edits.join(", ")))
        }
        (Some(State::Refused), "arithmetic") => {
            "correct the amount, and ask again with a new id".into()
        }
        (Some(State::Refused), "audit") => "mend the store, and ask again".into(),
        (Some(State::Refused), "escalation") => {
            "answer what is waiting (`outlay reviews`), and ask again".into()
        }
        (Some(State::Refused), "treasury") => {
            "do not go ahead; `outlay status` shows the budgets, and policy.yaml sets them".into()
        }
        (Some(State::Refused), _) => "do not go ahead".into(),
        _ => String::new(),
    }
}

/// What the caller wrote, for someone who must judge it.
pub(super) fn request_rows(action: &ActionOutcome) -> Vec<(&'static str, String)> {
    let Some(request) = &action.request else { return Vec::new() };
    let rows = [
        ("purpose", request.purpose.clone()),
        ("args", request.args.as_ref().map(Json::to_string)),
        ("intent", request.intent.as_ref().map(Name::to_string)),
        ("run", request.run.as_ref().map(Name::to_string)),
    ];
    rows.into_iter().filter_map(|(label, text)| Some((label, plain(&text?)))).collect()
}

fn readings(action: &ActionOutcome) -> Vec<String> {
    let facts = action.facts.iter().map(|(name, reading)| {
        let value = reading
            .measured()
            .map(Json::from)
            .map(|value| value.as_str().map_or_else(|| value.to_string(), Into::into));
        [name.to_string(), value.unwrap_or_else(|| format!("({})", reading.state()))]
    });
    let envelopes = (!action.envelopes.is_empty()).then(|| {
        format!("\nEnvelopes before this action\n{}", views::envelopes(&action.envelopes))
    });
    envelopes
        .into_iter()
        .chain([format!("\nReadings\n{}", table(["fact", "value"], facts))])
        .collect()
}
