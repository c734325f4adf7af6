//! CSV that a spreadsheet reads as text and numbers, never as formulas.

use crate::decision::{Row, TOKENS};
use crate::{Breakdown, Keys, Standing};
use outlay::Channel;
use outlay::types::{Keyword, Mode, Name, Quantity};

/// Without it Excel takes UTF-8 for the machine's own code page.
const BOM: &str = "\u{feff}";
const DECISIONS: &str = "entry,id,time,agent,channel,counterparty,tool,resource,run,purpose,asset,amount,spent,refunded,state,verdict,control,rule,reason,answered_by";
pub(crate) const BUDGETS: &str =
    "channel,envelope,window,per,bucket,buckets_in_use,unit,limit,used,headroom";
/// A report from before these columns is still one that may be replaced.
const LATER_COLUMNS: &str =
    "date,team,model,labels,tokens,input_tokens,output_tokens,envelope,marks";
/// They follow the keys that spend is grouped by.
const SPEND: &str = "channel,spent,actions";
const ABSENT: &str = "absent";

/// Whether a file that begins so is one of these tables.
pub(crate) fn is_ours(start: &str) -> bool {
    let header = start.trim_start_matches(BOM).lines().next().unwrap_or_default();
    let keys = header.strip_suffix(&format!("{SPEND},{}", TOKENS.join(",")));
    [DECISIONS, BUDGETS].iter().any(|ours| header.starts_with(ours))
        || keys.is_some_and(|keys| keys.trim_end_matches(',').parse::<Keys>().is_ok())
}

pub(crate) fn decisions_header() -> String {
    format!("{BOM}{DECISIONS},{LATER_COLUMNS}\r\n")
}

pub(crate) fn decision(row: &Row) -> String {
    let missing = if row.unreadable { "unknown" } else { ABSENT };
    let [tokens, input, output] = row.tokens.map(|count| count.to_string());
    let labels = serde_json::to_string(&row.labels).ok().filter(|_| !row.labels.is_empty());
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
        &row.date,
        &row.team,
        &row.model,
        &labels.unwrap_or_default(),
        &tokens,
        &input,
        &output,
        &row.envelope,
        &row.marks.iter().map(String::as_str).collect::<Vec<_>>().join(" "),
    ])
}

pub(crate) fn spend(keys: &Keys, breakdown: &Breakdown) -> String {
    let heads = Vec::from_iter(keys.0.iter().map(ToString::to_string));
    let heads = heads.iter().map(String::as_str).chain(SPEND.split(',')).chain(TOKENS);
    let mut text = format!("{BOM}{}", line(heads));
    for (&channel, groups) in &breakdown.0 {
        for (values, sum) in &groups.top {
            let figures = [channel.into(), sum.amount().to_string(), sum.count().to_string()];
            let tokens = sum.tokens().map(|count| count.to_string());
            text += &line(values.iter().chain(&figures).chain(&tokens).map(String::as_str));
        }
    }
    text
}

pub(crate) fn budgets(standing: &Standing) -> String {
    let lines = budget_rows(standing).into_iter().map(|row| line(row.iter().map(String::as_str)));
    std::iter::once(format!("{BOM}{BUDGETS}\r\n")).chain(lines).collect()
}

/// The cells under [`BUDGETS`]. A channel whose total nothing limits has a row that says so.
pub(crate) fn budget_rows(standing: &Standing) -> Vec<[String; 10]> {
    let text =
        |quantity: Option<Quantity>| quantity.map_or(ABSENT.into(), |known| known.to_string());
    let mut rows = Vec::new();
    for &channel in Channel::ALL {
        let mut limited = false;
        let budgets = standing.overview.budgets.iter().zip(&standing.scopes);
        for (budget, scope) in budgets.filter(|(budget, _)| budget.channel == channel) {
            let is_money = matches!(budget.limit, Quantity::Money(_));
            let binds_all = scope.covers.is_none() && budget.mode == Mode::Enforce;
            limited |= is_money && binds_all && !budget.buckets.is_empty();
            let row = |bucket: &str, limit: Quantity, used, headroom| {
                [
                    channel.to_string(),
                    budget.name.to_string(),
                    budget.window.clone(),
                    budget.per.to_string(),
                    bucket.into(),
                    budget.buckets_in_use.to_string(),
                    if is_money { "money" } else { budget.unit.as_deref().unwrap_or("actions") }
                        .into(),
                    limit.to_string(),
                    text(used),
                    text(headroom),
                ]
            };
            rows.extend(
                budget
                    .buckets
                    .iter()
                    .map(|use_| row(&use_.bucket, use_.limit, use_.used, Some(use_.headroom))),
            );
            rows.extend(budget.buckets.is_empty().then(|| row("", budget.limit, None, None)));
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
