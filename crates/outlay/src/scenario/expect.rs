//! Whether an answer has what a step expects of it.

use super::fields::Answer;
use outlay_core_types::Json;
use outlay_ledger::{Error, Outcome};

/// The fields that are read in any letter case, as they are in a policy.
const KEYWORDS: [&str; 3] = ["verdict", "state", "channel"];

pub(super) fn failures(
    command: &str,
    expected: &Json,
    answer: &Result<Outcome, Error>,
) -> Vec<String> {
    let text = match answer {
        Ok(outcome) => outcome.to_json(),
        // Otherwise an error would satisfy every `null`.
        Err(error) if expected.get("error").is_none_or(Json::is_null) => {
            return vec![format!("expected an outcome, got the error {}: {error}", error.code)];
        }
        Err(error) => error.to_json(),
    };
    let mut failures = Vec::new();
    let json = text.parse().unwrap_or_default();
    compare(expected, Some(&json), "", &mut failures);
    if answer.is_ok() {
        let unknown = Answer { command, json: &json }.unknown_among_nulls(expected);
        failures.extend(unknown.iter().map(|path| format!("{path}: no answer has such a field")));
    }
    failures
}

/// A mapping is a subset at any depth, a list matches item by item, and null means not there.
fn compare(expected: &Json, found: Option<&Json>, path: &str, failures: &mut Vec<String>) {
    let below = |step: &str| if path.is_empty() { step.into() } else { format!("{path}.{step}") };
    match (expected, found.unwrap_or(&Json::Null)) {
        (Json::Object(members), found @ Json::Object(_)) => {
            members
                .iter()
                .for_each(|(key, member)| compare(member, found.get(key), &below(key), failures));
        }
        (Json::Array(items), Json::Array(found)) if items.len() == found.len() => {
            for (index, (item, found)) in items.iter().zip(found).enumerate() {
                compare(item, Some(found), &below(&index.to_string()), failures);
            }
        }
        (Json::Number(number), Json::String(text)) if text.parse().as_ref() == Ok(number) => {}
        (Json::String(word), Json::String(found))
            if KEYWORDS.contains(&path) && word.eq_ignore_ascii_case(found) => {}
        (expected, found) if expected == found => {}
        (Json::Null, found) => failures.push(format!("{path}: expected nothing, got {found}")),
        (expected, Json::Null) => {
            failures.push(format!("{path}: expected {expected}, got nothing"))
        }
        (expected, found) => failures.push(format!("{path}: expected {expected}, got {found}")),
    }
}
