//! Finds what a valid policy says that cannot do what its author most likely meant.

mod limits;
mod value;

use crate::{Diagnostic, Document, List};
use outlay_core_types::{Json, Setting, SettingError};

/// Placing a warning reads the file, and nobody reads more of them than this.
const MAX_WARNINGS: usize = 200;
/// An error page that has been saved in a list's place has no more lines than this.
const MAX_ERROR_LINES: usize = 3;
const ERROR_WORDS: [&str; 7] = [
    "not found",
    "forbidden",
    "unauthorized",
    "access denied",
    "bad gateway",
    "service unavailable",
    "too many requests",
];

/// A place in the policy with what is doubtful there, and what to write instead.
struct Doubt {
    at: SettingError,
    advice: String,
}

/// The warnings about a policy that has loaded, in the order of its lines.
pub(crate) fn warnings(document: &Document, lists: &[List]) -> Vec<Diagnostic> {
    let root = document.root();
    let mut doubts = Vec::from_iter(lists.iter().filter_map(of_list));
    for counter in counters(&root) {
        of_match(&counter.section("match"), &mut doubts);
    }
    let limits = limits::Limits::of(&root);
    for rule in root.section("rules").items().unwrap_or_default() {
        if doubts.len() < MAX_WARNINGS {
            of_condition(&rule.section("when"), &mut doubts);
            doubts.extend(limits.doubt(&rule));
        }
    }
    in_order(document, doubts)
}

pub(crate) fn placed<'a>(
    document: &Document,
    found: impl Iterator<Item = (Vec<String>, String, &'a str)>,
) -> Vec<Diagnostic> {
    let doubt = |(path, message, advice): (_, String, &str)| {
        let mut at = Setting::root(&Json::Null).error(message);
        at.path = path;
        Doubt { at, advice: advice.into() }
    };
    in_order(document, found.map(doubt).collect())
}

fn in_order(document: &Document, mut doubts: Vec<Doubt>) -> Vec<Diagnostic> {
    doubts.truncate(MAX_WARNINGS);
    let placed = document.explain_all(&Vec::from_iter(doubts.iter().map(|doubt| &doubt.at)));
    let warnings =
        placed.into_iter().zip(&doubts).map(|(at, doubt)| at.into_warning(&doubt.advice));
    let mut warnings = Vec::from_iter(warnings);
    warnings.sort_by_key(|warning| (warning.line(), warning.column()));
    warnings
}

pub(crate) fn about_list(list: &List, message: &str) -> SettingError {
    let name = list.path.file_name().unwrap_or_default().display();
    let mut error = Setting::root(&Json::Null).error(format!("the list {name} {message}"));
    error.path.clone_from(&list.named_at);
    error
}

fn of_list(list: &List) -> Option<Doubt> {
    const FETCH_AGAIN: &str = "fetch it again, or take it out of `sanctions.files`";
    let is_error =
        |line: &String| ERROR_WORDS.iter().any(|word| line.to_lowercase().contains(word));
    let (message, advice) = if list.names.is_empty() {
        ("has no names, so it stops nobody", FETCH_AGAIN)
    } else if list.names.len() <= MAX_ERROR_LINES && list.names.iter().any(is_error) {
        ("holds an error message and no names, so it stops nobody", FETCH_AGAIN)
    } else if list.lacks_comments {
        (
            "has remarks that OFAC cuts off, so some wallet addresses are missing",
            "fetch OFAC's file of comments too, and add `comments: sdn_comments.csv`",
        )
    } else {
        return None;
    };
    Some(Doubt { at: about_list(list, message), advice: advice.into() })
}

/// The envelopes and the entries of `history`, each of which may have a `match`.
fn counters<'a>(root: &Setting<'a>) -> Vec<Setting<'a>> {
    let members = |key| root.section(key).entries().unwrap_or_default().into_iter();
    let envelopes = members("envelopes").flat_map(|(_, list)| list.items().unwrap_or_default());
    envelopes.chain(members("history").map(|(_, entry)| entry)).collect()
}

fn of_match(filter: &Setting<'_>, doubts: &mut Vec<Doubt>) {
    for (field, patterns) in filter.entries().unwrap_or_default() {
        doubts.extend(patterns.one_or_many().iter().filter_map(|one| value::in_match(field, one)));
    }
}

fn of_condition(condition: &Setting<'_>, doubts: &mut Vec<Doubt>) {
    for (key, value) in condition.entries().unwrap_or_default() {
        match (key, value.json()) {
            ("all" | "any" | "not", _) => {
                value.one_or_many().iter().for_each(|part| of_condition(part, doubts));
            }
            (fact, Json::Object(_)) => {
                for (comparator, values) in value.entries().unwrap_or_default() {
                    of_comparison(fact, comparator, &values, doubts);
                }
            }
            (fact, _) => of_comparison(fact, "eq", &value, doubts),
        }
    }
}

fn of_comparison(fact: &str, comparator: &str, values: &Setting<'_>, doubts: &mut Vec<Doubt>) {
    let each = values.one_or_many();
    if comparator == "in" && each.is_empty() {
        let at = values.error("nothing is in an empty list, so this never matches");
        doubts.push(Doubt { at, advice: "list the values, as in `{in: [a, b]}`".into() });
    }
    let found = each.iter().filter_map(|one| value::in_rule(fact, comparator, one));
    doubts.extend(found.take(MAX_WARNINGS));
}
