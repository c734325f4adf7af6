//! What another policy would have done.

use super::{counted, money, table::table};
use crate::output::plain;
use outlay_evidence::{Decided, WhatIfReport};

const CHANGES_SHOWN: usize = 20;

pub(crate) fn what_if(report: &WhatIfReport) -> String {
    let WhatIfReport { policy, changed, spent, would_spend, .. } = report;
    let decisions = counted(report.decisions, "verdict");
    let mut parts =
        vec![plain(&format!("Under {policy:?}, {changed} of {decisions} would change."))];
    if report.erased > 0 {
        let actions = counted(report.erased, "action");
        parts.push(format!(
            "The arguments of {actions} were erased, so no rule or budget saw them."
        ));
    }
    if *changed > 0 {
        parts.extend([shifts(report), changes(report)]);
    }
    let row =
        |channel: &str, spent, would_spend| [channel.into(), money(spent), money(would_spend)];
    let rows = [
        row("external", spent.external, would_spend.external),
        row("internal", spent.internal, would_spend.internal),
    ];
    parts.push(table(["channel", ">spent", ">would spend"], rows));
    if *changed > 0 {
        parts.push("The agents make the same requests, and a review that nobody was asked for goes unanswered.".into());
    }
    parts.join("\n\n")
}

fn shifts(report: &WhatIfReport) -> String {
    let rows = report.shifts.iter().map(|shift| {
        let (from, to, control) =
            (shift.from.to_string(), shift.to.to_string(), shift.control.to_string());
        [
            from,
            to,
            control,
            shift.count.to_string(),
            money(shift.amount.external),
            money(shift.amount.internal),
        ]
    });
    table(["from", "to", "control", ">actions", ">external", ">internal"], rows)
}

fn changes(report: &WhatIfReport) -> String {
    let verdict = |decided: &Decided| format!("{} by {}", decided.verdict, decided.control);
    let rows = report.changes.iter().take(CHANGES_SHOWN).map(|change| {
        let (amount, why) =
            (change.amount.map(money).unwrap_or_default(), change.after.reason.clone());
        [change.id.to_string(), amount, verdict(&change.before), verdict(&change.after), why]
    });
    let table = table(["id", ">amount", "was", "would be", "why"], rows);
    match report.changed.saturating_sub(CHANGES_SHOWN as u64) {
        0 => table,
        more => {
            format!("{table}\n  and {more} more; --json lists up to {}", WhatIfReport::MAX_LISTED)
        }
    }
}
