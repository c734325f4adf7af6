//! A JSON object whose members keep their order and their exact text.

use outlay_core_types::{Json, unmarked};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;
use std::fmt;

/// Edits through this leave the rest as it was: the order of a schema's keys steers a model.
pub(crate) struct Members<'a>(pub(crate) Vec<(String, &'a str)>);

impl<'a> Members<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(unmarked(text))
    }

    /// A member's text, unless it is null.
    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        let (_, text) = self.0.iter().rfind(|(name, _)| name == key)?;
        Some(*text).filter(|&text| text != "null")
    }

    pub(crate) fn json(&self, key: &str) -> Option<Json> {
        self.get(key)?.parse().ok()
    }

    pub(crate) fn object(&self, key: &str) -> Option<Self> {
        Self::parse(self.get(key)?).ok()
    }

    /// Says whether there was such a member.
    pub(crate) fn remove(&mut self, key: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|(name, _)| name != key);
        self.0.len() < before
    }

    pub(crate) fn set(&mut self, key: &str, text: &'a str) {
        self.remove(key);
        self.0.push((key.to_owned(), text));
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
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}
