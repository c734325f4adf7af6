//! Reads a plain list: one name a line.

use super::List;
use crate::{
    Diagnostic,
    diagnostic::Span,
    file::{read_text, tidy},
};
use outlay_core_types::{fold, unmarked};

const OTHER_FORMATS: [&str; 8] = ["csv", "tsv", "xml", "json", "yaml", "yml", "xls", "xlsx"];
const SEPARATORS: [char; 3] = [',', ';', '|'];
const LEGAL_FORMS: [&str; 10] =
    ["corp", "gmbh", "inc", "limited", "llc", "llp", "lp", "ltd", "ltda", "plc"];
const HEADINGS: [&str; 5] = ["address", "counterparty", "entity", "id", "name"];

pub(super) fn read(list: &mut List) -> Result<(), Diagnostic> {
    let path = &list.path;
    let name = path.display().to_string();
    let refuse = |format: &str| {
        let way_out = match format {
            "CSV" | "TSV" => ": name a table as {path: FILE, column: NAME}, or give its `format`",
            _ => "",
        };
        let message =
            format!("this is {format}, and a list is plain text, one name a line{way_out}");
        Diagnostic::new(&name, message)
    };
    let extension = path.extension().unwrap_or_default();
    if let Some(format) = OTHER_FORMATS.iter().find(|format| extension.eq_ignore_ascii_case(format))
    {
        return Err(refuse(&format.to_uppercase()));
    }
    let text = tidy(&name, &read_text(path)?)?;
    let entries: Vec<(usize, &str)> = (1..)
        .zip(text.lines().map(without_comment))
        .filter(|(_, entry)| !fold(entry).is_empty())
        .collect();
    if let Some((line, format)) = other_format(&entries) {
        return Err(refuse(format).at(&text, Span::line(line)));
    }
    for (line, entry) in entries {
        let mut readings = readings(entry);
        if let Some(whole) = readings.next() {
            let refuse = |why| Diagnostic::new(&name, why).at(&text, Span::line(line));
            list.add(whole).map_err(refuse)?;
        }
        list.parts.extend(readings.map(Into::into));
    }
    Ok(())
}

fn without_comment(line: &str) -> &str {
    // Files joined with `cat` keep their byte order marks.
    let line = unmarked(line).trim();
    let mut marks = line.match_indices('#').filter_map(|(at, _)| line.split_at_checked(at));
    let comment = marks.find(|(before, mark)| {
        let stands_alone = mark.chars().nth(1).is_none_or(|c| c.is_whitespace() || c == '#');
        before.is_empty() || (before.ends_with(char::is_whitespace) && stands_alone)
    });
    comment.map_or(line, |(before, _)| before.trim_end())
}

/// The whole line, and then the parts of it that may be the name: `Bank #5` may be a name and a
/// comment, and `Bad Co, XX` a row. A line in quotes has no parts.
fn readings(entry: &str) -> impl Iterator<Item = &str> {
    let quoted = entry.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let mut readings = vec![quoted.unwrap_or(entry)];
    if quoted.is_none_or(|inside| inside.contains('"')) {
        readings = vec![entry];
        for shorten in [without_bullet, without_remark, first_cell] {
            let shorter: Vec<_> = readings.iter().copied().filter_map(shorten).collect();
            readings.extend(shorter);
        }
    }
    readings.into_iter().filter(|name| !fold(name).is_empty())
}

fn without_bullet(entry: &str) -> Option<&str> {
    let (mark, rest) = entry.split_once(char::is_whitespace)?;
    let number = mark.strip_suffix(['.', ')']);
    let is_number = number.is_some_and(|number| number.parse::<u64>().is_ok());
    (is_number || matches!(mark, "•" | "◦" | "·" | "*" | "–" | "—")).then_some(rest)
}

fn without_remark(entry: &str) -> Option<&str> {
    let is_address = entry.contains("://");
    let attached = entry.split_once('#').filter(|(_, rest)| !rest.is_empty() && !is_address);
    let apart = [" //", " #", "\t#"].into_iter().find_map(|mark| entry.split_once(mark));
    apart.or(attached).map(|(name, _)| name)
}

/// What stands before the first separator that no legal form follows.
fn first_cell(entry: &str) -> Option<&str> {
    if let Some((cell, _)) = entry.strip_prefix('"').and_then(|rest| rest.split_once('"')) {
        return Some(cell);
    }
    let mut splits =
        entry.match_indices(SEPARATORS).filter_map(|(at, _)| entry.split_at_checked(at));
    let ends_name = |rest: &str| !rest.split(SEPARATORS).nth(1).is_some_and(is_legal_form);
    splits.find(|(_, rest)| ends_name(rest)).map(|(cell, _)| cell)
}

/// Whether it is only the end of a company's name, such as `Inc.`.
pub(crate) fn is_legal_form(text: &str) -> bool {
    LEGAL_FORMS.contains(&fold(text).replace('.', "").as_str())
}

/// A line that gives another format away. One odd name does not: `ACME CO.,LTD` is a company.
fn other_format(entries: &[(usize, &str)]) -> Option<(usize, &'static str)> {
    let &(first_line, first) = entries.first()?;
    let most = |test: &dyn Fn(&str) -> bool, format| {
        let mut passing = entries.iter().filter(|(_, entry)| test(entry));
        let &(line, _) = passing.next()?;
        ((passing.count() + 1) * 2 > entries.len()).then_some((line, format))
    };
    let is_row = |entry: &str| {
        let mut cells = entry.split(',').skip(1);
        entry.contains([';', '|'])
            || entry.split_once(',').is_some_and(|(first, _)| first.trim().parse::<u64>().is_ok())
            || cells.clone().count() > 2
            || cells.any(|cell| !cell.starts_with(' '))
    };
    let is_heading = |cell: &str| HEADINGS.contains(&fold(cell).trim_matches('"'));
    let has_tab = |entry: &str| entry.split('#').next().is_some_and(|e| e.trim().contains('\t'));
    match first.chars().next() {
        Some('<') => Some((first_line, "XML")),
        Some('{' | '[') => Some((first_line, "JSON")),
        _ if first.contains(SEPARATORS) && first.split(SEPARATORS).any(is_heading) => {
            Some((first_line, "CSV"))
        }
        _ => (entries.iter().find(|(_, entry)| has_tab(entry)).map(|&(line, _)| (line, "TSV")))
            .or_else(|| most(&is_row, "CSV"))
            .or_else(|| Some((entries.iter().find(|(_, e)| e.starts_with("- "))?.0, "YAML"))),
    }
}
