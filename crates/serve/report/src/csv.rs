//! CSV that a spreadsheet reads as text and numbers, never as formulas.

use crate::decision::Row;
use outlay::Channel;
use outlay::ledger::view::Overview;
use outlay::types::{Keyword, Name, Quantity};

/// Without it Excel takes UTF-8 for the machine's own code page.
pub(crate) const BOM: &str = "\u{feff}";
pub(crate) const DECISIONS: &str = "entry,id,time,agent,channel,counterparty,tool,resource,run,purpose,asset,amount,spent,refunded,state,verdict,control,rule,reason,answered_by";
pub(crate) const BUDGETS: &str =
    "channel,envelope,window,per,bucket,buckets_in_use,unit,limit,used,headroom";
const ABSENT: &str = "absent";

pub(crate) fn decisions_header() -> String {
    format!("{BOM}{DECISIONS}\r\n")
}

pub(crate) fn decision(row: &Row) -> String {
    let missing = if row.unreadable { "unknown" } else { ABSENT };
    line([
        &row.entry.to_string(),
        row.id.as_str(),
        &row.at.to_string(),
        &row.agent,
        row.channel.as_str(),
        &row.counterparty,
        &row.tool,
        &row.resource,
        &row.run,
        &row.purpose,
        &row.asset,
        &row.asked.map_or(missing.into(), |asked| asked.to_string()),
        &row.spent.to_string(),
        &row.refunded.to_string(),
        &row.state.to_string(),
        row.verdict.as_str(),
        &row.control,
        &row.rule,
        &row.reason,
        &row.answered_by.iter().map(Name::as_str).collect::<Vec<_>>().join(" + "),
    ])
}

pub(crate) fn budgets(overview: &Overview) -> String {
    let lines = budget_rows(overview).into_iter().map(|row| line(row.iter().map(String::as_str)));
    std::iter::once(format!("{BOM}{BUDGETS}\r\n")).chain(lines).collect()
}

/// The cells under [`BUDGETS`]. A channel whose total nothing limits has a row that says so.
pub(crate) fn budget_rows(overview: &Overview) -> Vec<[String; 10]> {
    let text =
        |quantity: Option<Quantity>| quantity.map_or(ABSENT.into(), |known| known.to_string());
    let mut rows = Vec::new();
    for &channel in Channel::ALL {
        let mut limited = false;
        for budget in overview.budgets.iter().filter(|budget| budget.channel == channel) {
            let is_money = matches!(budget.limit, Quantity::Money(_));
            limited |= is_money && !budget.buckets.is_empty();
            let row = |bucket: &str, used, headroom| {
                [
                    channel.to_string(),
                    budget.name.to_string(),
                    budget.window.clone(),
                    budget.per.to_string(),
                    bucket.into(),
                    budget.buckets_in_use.to_string(),
                    if is_money { "money" } else { "actions" }.into(),
                    budget.limit.to_string(),
                    text(used),
                    text(headroom),
                ]
            };
            rows.extend(
                budget.buckets.iter().map(|use_| row(&use_.bucket, use_.used, Some(use_.headroom))),
            );
            rows.extend(budget.buckets.is_empty().then(|| row("", None, None)));
        }
        if !limited {
            rows.push(
                [channel.as_str(), "", "", "", "", "", "money", ABSENT, ABSENT, ABSENT]
                    .map(Into::into),
            );
        }
    }
    rows
}

fn line<'a>(cells: impl IntoIterator<Item = &'a str>) -> String {
    cells.into_iter().map(cell).collect::<Vec<_>>().join(",") + "\r\n"
}

/// An apostrophe goes before whatever could begin a formula. Some spreadsheets split at a semicolon
/// or a tab instead of a comma, and so see a cell begin after one, or after a line break.
fn cell(text: &str) -> String {
    let (mut safe, mut at_start) = (String::with_capacity(text.len()), Some(0));
    for c in text.chars() {
        if let Some(start) = at_start.filter(|_| "=+-@＝＋－＠".contains(c)) {
            safe.insert(start, '\'');
        }
        safe.push(if c == '\0' { char::REPLACEMENT_CHARACTER } else { c });
        at_start = match c {
            ';' | '\t' | '\r' | '\n' => Some(safe.len()),
            _ => {
                at_start.filter(|_| c.is_whitespace() || c.is_control() || "\"\u{feff}".contains(c))
            }
        };
    }
    match safe.contains([',', '"', ';', '\t', '\r', '\n']) {
        true => format!("\"{}\"", safe.replace('"', "\"\"")),
        false => safe,
    }
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn no_cell_begins_a_formula() {
        for (text, written) in [
            ("acme-data", "acme-data"),
            ("=1+1", "'=1+1"),
            ("  @SUM(A1)", "'  @SUM(A1)"),
            ("-2", "'-2"),
            ("＝1", "'＝1"),
            ("\t+1", "\"\t'+1\""),
            ("a;=1", "\"a;'=1\""),
            ("a;;=1", "\"a;;'=1\""),
            ("a\r\n=1", "\"a\r\n'=1\""),
            ("say \"a, b\"", "\"say \"\"a, b\"\"\""),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
