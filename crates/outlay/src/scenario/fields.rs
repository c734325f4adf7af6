//! Tells a field that an answer leaves out from one that no answer has.
//!
//! An `expect` of null holds for both, so a misspelt key would pass for ever. The answer's own
//! type is asked: a key is a field if reading it back goes otherwise than for a made-up key.

use outlay_core_types::Json;
use outlay_ledger::Outcome;

const MADE_UP: &str = "no such field";

/// The outcome of a command, as JSON.
pub(super) struct Answer<'a> {
    pub(super) command: &'a str,
    pub(super) json: &'a Json,
}

impl Answer<'_> {
    /// The paths at which `expected` has a null, and no answer could have anything else.
    pub(super) fn unknown_among_nulls(&self, expected: &Json) -> Vec<String> {
        let mut unknown = Vec::new();
        self.search(expected, self.json, &[], &mut unknown);
        unknown
    }

    fn search(&self, expected: &Json, found: &Json, path: &[&str], unknown: &mut Vec<String>) {
        let members: Vec<(String, &Json)> = match expected {
            Json::Object(members) => members.iter().map(|(key, it)| (key.clone(), it)).collect(),
            Json::Array(items) => (0..).zip(items).map(|(at, it)| (format!("{at}"), it)).collect(),
            _ => Vec::new(),
        };
        for (key, member) in members {
            let below = [path, &[&key]].concat();
            match found.step(&key) {
                Some(found) => self.search(member, found, &below, unknown),
                // `error: null` says that the command succeeds.
                None if below == ["error"] => {}
                // A fact has a `value` only in the state `measured`.
                None if matches!(below.as_slice(), ["facts", _, "value"]) => {}
                None if member.is_null() && !self.may_have(path, found, &key) => {
                    unknown.push(below.join("."));
                }
                None => {}
            }
        }
    }

    /// Whether the mapping at `path` may have this key.
    fn may_have(&self, path: &[&str], mapping: &Json, key: &str) -> bool {
        // A mapping from names, such as `envelopes`, takes any key with a value like its others.
        let Some(sibling) = mapping.as_object().and_then(|members| members.values().next()) else {
            return true;
        };
        let values =
            [sibling.clone(), Json::Null, Json::Array(Vec::new()), false.into(), 0u64.into()];
        let differs =
            |value| self.read_back(path, key, value) != self.read_back(path, MADE_UP, value);
        values.iter().any(differs)
    }

    /// The answer with one more member, as its type reads it. `None` if it does not.
    fn read_back(&self, path: &[&str], key: &str, value: &Json) -> Option<String> {
        let mut json = self.json.clone();
        let mapping = path.iter().try_fold(&mut json, |json, step| match json {
            Json::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
            other => other.as_object_mut()?.get_mut(*step),
        })?;
        mapping.as_object_mut()?.insert(key.into(), value.clone());
        Some(Outcome::from_json(self.command, &json.to_string()).ok()?.to_json())
    }
}
