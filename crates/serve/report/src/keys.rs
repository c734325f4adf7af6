//! What spend can be grouped by.

use serde::Deserialize;
use std::{fmt, str::FromStr};

const MAX_KEYS: usize = 8;

/// One field of an action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Key {
    Team,
    Agent,
    Model,
    Counterparty,
    Tool,
    Run,
    Date,
    Label(String),
}

/// The fields that spend is grouped by, written as in `team,labels.customer`. With none, each
/// channel is one group.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Keys(pub(crate) Vec<Key>);

const NAMED: [(&str, Key); 7] = [
    ("team", Key::Team),
    ("agent", Key::Agent),
    ("model", Key::Model),
    ("counterparty", Key::Counterparty),
    ("tool", Key::Tool),
    ("run", Key::Run),
    ("date", Key::Date),
];

impl TryFrom<String> for Key {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let label = text.strip_prefix("labels.").filter(|name| !name.is_empty());
        let named = NAMED.into_iter().find(|(name, _)| *name == text).map(|(_, key)| key);
        named.or(label.map(|name| Self::Label(name.into()))).ok_or_else(|| {
            let names = NAMED.map(|(name, _)| name).join(", ");
            format!("spend cannot be grouped by {text:?}: use {names} or labels.NAME")
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Label(name) => write!(f, "labels.{name}"),
            own => {
                f.write_str(NAMED.iter().find(|(_, key)| key == own).map_or("", |named| named.0))
            }
        }
    }
}

impl FromStr for Keys {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut keys = Vec::new();
        for name in text.split(',').filter(|_| !text.is_empty()) {
            let key = Key::try_from(name.trim().to_owned())?;
            if keys.contains(&key) {
                return Err(format!("{key} is named twice"));
            }
            if keys.len() == MAX_KEYS {
                return Err(format!("spend is grouped by at most {MAX_KEYS} keys"));
            }
            keys.push(key);
        }
        Ok(Self(keys))
    }
}

impl TryFrom<String> for Keys {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(Key::to_string)).join(","))
    }
}
