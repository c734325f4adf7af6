//! Follows an action through its entries, by the ledger's own rules, and reports where it ended.

use crate::{ActionReport, Derivation, report::Examined};
use outlay_core_types::Action;
use outlay_ledger::{
    Course, Recorded,
    effects::EffectState,
    entry::{Approval, Body},
};

pub(crate) fn follow(entries: &[Recorded], out: &mut Examined) {
    let opening = entries.split_first().and_then(|(first, rest)| {
        Some((first, first.body.request()?, Course::begin(first)?, rest))
    });
    let Some((first, request, mut course, rest)) = opening else {
        // An entry that this version cannot read may be the one that is missing.
        if out.action.derivation != Derivation::NotEvaluable {
            out.fall_short(Derivation::Differs, "it does not begin with the action's request");
        }
        return;
    };
    if let Some(stray) = entries.iter().find(|entry| entry.body.id() != Some(&out.action.id)) {
        out.fall_short(
            Derivation::Differs,
            format!("entry {} is not about this action", stray.seq),
        );
    }
    if !entries.is_sorted_by(|earlier, later| earlier.seq < later.seq) {
        out.fall_short(Derivation::Differs, "its entries are repeated or out of order");
    }
    if let Err(error) = request.check() {
        out.fall_short(Derivation::Differs, format!("no ledger takes its request: {error}"));
    }

    let Action { agent, tool, counterparty, amount, .. } = Action::new(request);
    let report = &mut out.action;
    (report.at, report.agent, report.tool) = (Some(first.at), Some(agent), tool);
    (report.counterparty, report.amount) = (counterparty, amount);
    report.claims =
        (!first.withheld.iter().any(|name| name == "claims")).then(|| request.claims.clone());

    if course.decision().is_none() {
        report.sends.push("another tool allowed it".into());
    }
    let mut impossible = Vec::new();
    for entry in rest {
        note(entry, report);
        if let Err(why) = course.follow(entry) {
            impossible.push(format!("entry {} ({}) {why}", entry.seq, entry.body.kind()));
        }
    }
    report.state = Some(course.state());
    report.allowed = course.was_allowed();
    report.approvers = course.approvers().into();
    report.settled = course.settled();
    report.effect = course.attempt().map(|attempt| attempt.state);
    let sent = report.effect.filter(|effect| *effect != EffectState::Absent);
    report
        .sends
        .extend(sent.map(|effect| format!("it was dispatched, and its effect is {effect}")));
    report.verdict = course.decision().map(|decision| decision.verdict);
    report.control = course.decision().map(|decision| decision.control.clone());
    impossible.into_iter().for_each(|why| out.fall_short(Derivation::Differs, why));
}

/// Adds what a step shows that the action's last state does not.
fn note(entry: &Recorded, report: &mut ActionReport) {
    match &entry.body {
        Body::Approve(approved)
            if matches!(approved.result, Approval::Counted | Approval::Held) =>
        {
            report.votes.push(approved.by.clone());
        }
        Body::Approve(_) => report.votes.clear(),
        Body::Settle(_) => report.sends.push(format!("entry {} settles it", entry.seq)),
        _ => {}
    }
}
