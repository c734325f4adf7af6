//! A JSON object whose members keep their order and their exact text.

use outlay_core_types::{Json, JsonError, unmarked};
use regex_lite::{Captures, Regex};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use std::{borrow::Cow, fmt, sync::LazyLock};

/// Parses JSON whose strings may hold half of a surrogate pair, as text does that JavaScript has cut.
/// The half is read as U+FFFD. What is passed on keeps its own bytes.
pub(crate) fn parse_leniently(text: &str) -> Result<Json, JsonError> {
    // An escaped backslash and a whole pair are matched too, so that the search steps over them.
    static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(\\u[dD][89a-fA-F]\w\w)").ok()
    });
    text.parse().or_else(|error| {
        let mend = |found: &Captures<'_>| match (found.get(1), found.get(0)) {
            (None, Some(whole)) => whole.as_str().to_owned(),
            _ => r"\ufffd".to_owned(),
        };
        ESCAPES.as_ref().ok_or(error)?.replace_all(text, mend).parse()
    })
}

/// Edits through this leave the rest as it was: the order of a schema's keys steers a model.
pub(crate) struct Members<'a>(pub(crate) Vec<(String, Cow<'a, str>)>);

impl<'a> Members<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(unmarked(text))
    }

    /// A member's text, unless it is null.
    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        let (_, text) = self.0.iter().rfind(|(name, _)| name == key)?;
        Some(&**text).filter(|&text| text != "null")
    }

    pub(crate) fn json(&self, key: &str) -> Option<Json> {
        parse_leniently(self.get(key)?).ok()
    }

    /// A member that is a string.
    pub(crate) fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?).ok()
    }

    pub(crate) fn object(&self, key: &str) -> Option<Members<'_>> {
        Members::parse(self.get(key)?).ok()
    }

    /// Keeps the members whose keys are among these words.
    pub(crate) fn only(mut self, keys: &str) -> Self {
        self.0.retain(|(name, _)| crate::features::lists(keys, name));
        self
    }

    /// Says whether there was such a member.
    pub(crate) fn remove(&mut self, key: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|(name, _)| name != key);
        self.0.len() < before
    }

    pub(crate) fn set(&mut self, key: &str, text: String) {
        self.remove(key);
        self.0.push((key.to_owned(), text.into()));
    }
}

impl fmt::Display for Members<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (key, text)) in self.0.iter().enumerate() {
            write!(f, "{}{}:{text}", if index == 0 { "" } else { "," }, Json::from(key.as_str()))?;
        }
        f.write_str("}")
    }
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> de::Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, &RawValue>()? {
            self.0.push((key, value.get().into()));
        }
        Ok(self)
    }
}
