//! JSON whose numbers are exact, and its one canonical spelling.
//!
//! Canonical JSON has no white space, keys in code-point order, RFC 8785's string escapes, and
//! numbers as [`Number`] writes them.

mod footprint;
mod read;

use crate::{Amount, Fixed, Name, Number};
use alloc::{
    boxed::Box,
    collections::BTreeMap,
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::{fmt, str::FromStr};
use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, DeserializeOwned},
    ser,
};
use serde_json::value::RawValue;

/// A JSON value. Its serde forms are exact with `serde_json`, outside `flatten` and untagged enums.
///
/// ```
/// use outlay_core_types::Json;
/// let value: Json = r#"{"b": 50.0, "a": 12345678901234.567891}"#.parse()?;
/// assert_eq!(value.to_string(), r#"{"a":12345678901234.567891,"b":50}"#);
/// assert!(r#"{"a": 1, "a": 2}"#.parse::<Json>().is_err());
/// # Ok::<(), outlay_core_types::JsonError>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Json {
    /// `null`.
    #[default]
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An exact decimal number.
    Number(Number),
    /// A string.
    String(String),
    /// An array.
    Array(Vec<Json>),
    /// An object, sorted by key.
    Object(BTreeMap<String, Json>),
}

/// Text that is not JSON, or JSON of the wrong shape.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

impl JsonError {
    fn from_serde(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }

    /// For text that we made ourselves, where a position would mislead.
    fn without_position(error: serde_json::Error) -> Self {
        let text = error.to_string();
        Self(text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message).into())
    }
}

impl Json {
    /// The deepest nesting that is read.
    pub const MAX_DEPTH: usize = 100;

    /// An object with these members.
    pub fn object<K: Into<String>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// An array of these items.
    pub fn array<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::Array(items.into_iter().map(Into::into).collect())
    }

    /// Any serializable value as JSON.
    pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Self, JsonError> {
        serde_json::to_string(value).map_err(JsonError::without_position)?.parse()
    }

    /// This JSON as a typed value.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, JsonError> {
        serde_json::from_str(&self.to_string()).map_err(JsonError::without_position)
    }

    /// An object's member.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    /// One step of a dotted path: an object's member, or an array's item by its index.
    pub fn step(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => self.get(key),
        }
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The value, if it is `true` or `false`.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The value, if it is a number.
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }

    /// The value, if it is a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(value) = self { Some(value) } else { None }
    }

    /// The items, if it is an array.
    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(value) = self { Some(value) } else { None }
    }

    /// The members, if it is an object.
    pub fn as_object(&self) -> Option<&BTreeMap<String, Self>> {
        if let Self::Object(value) = self { Some(value) } else { None }
    }

    /// The members to change, if it is an object.
    pub fn as_object_mut(&mut self) -> Option<&mut BTreeMap<String, Self>> {
        if let Self::Object(value) = self { Some(value) } else { None }
    }

    /// What this value is, for messages: "a number", "a list".
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "nothing",
            Self::Bool(_) => "true or false",
            Self::Number(_) => "a number",
            Self::String(_) => "text",
            Self::Array(_) => "a list",
            Self::Object(_) => "a mapping",
        }
    }

    /// Whether lists and mappings nest more than `depth` deep.
    pub fn is_deeper_than(&self, depth: usize) -> bool {
        let inner = depth.checked_sub(1);
        match self {
            Self::Array(items) => inner.is_none_or(|d| items.iter().any(|v| v.is_deeper_than(d))),
            Self::Object(map) => inner.is_none_or(|d| map.values().any(|v| v.is_deeper_than(d))),
            _ => false,
        }
    }
}

impl FromStr for Json {
    type Err = JsonError;

    /// Skips a byte order mark; refuses a duplicate key, and nesting beyond [`Json::MAX_DEPTH`].
    fn from_str(text: &str) -> Result<Self, JsonError> {
        let text = crate::unmarked(text);
        read::value(serde_json::from_str(text).map_err(JsonError::from_serde)?)
    }
}

/// Canonical JSON; with `{:#}`, indented for people.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return indented(self, 0, f);
        }
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

fn indented(value: &Json, outer: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let (open, close, members): (_, _, Vec<_>) = match value {
        Json::Array(v) if !v.is_empty() => ('[', ']', v.iter().map(|v| (None, v)).collect()),
        Json::Object(v) if !v.is_empty() => {
            ('{', '}', v.iter().map(|(k, v)| (Some(k), v)).collect())
        }
        _ => return write!(f, "{value}"),
    };
    let inner = outer.saturating_add(2);
    for (index, (key, member)) in members.into_iter().enumerate() {
        write!(f, "{}\n{:inner$}", if index == 0 { open } else { ',' }, "")?;
        if let Some(key) = key {
            write!(f, "{}: ", Json::from(key.as_str()))?;
        }
        indented(member, inner, f)?;
    }
    write!(f, "\n{:outer$}{close}", "")
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(value) => value.serialize(serializer),
            Self::String(value) => serializer.serialize_str(value),
            Self::Array(value) => value.serialize(serializer),
            Self::Object(value) => value.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read::value(&Box::<RawValue>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_i64() {
            Some(integer) => serializer.serialize_i64(integer),
            None => RawValue::from_string(self.to_string())
                .map_err(ser::Error::custom)?
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Json::deserialize(deserializer)? {
            Json::Number(number) => Ok(number),
            other => Err(de::Error::custom(format!("expected a number, found {}", other.kind()))),
        }
    }
}

macro_rules! json_from {
    ($($source:ty => |$value:ident| $json:expr;)+) => {$(
        impl From<$source> for Json {
            fn from($value: $source) -> Self {
                $json
            }
        }
    )+};
}

json_from! {
    bool => |value| Self::Bool(value);
    u64 => |value| Self::Number(value.into());
    i64 => |value| Self::Number(value.into());
    Number => |value| Self::Number(value);
    &str => |value| Self::String(value.into());
    String => |value| Self::String(value);
    &Name => |value| Self::String(value.as_str().into());
    Amount => |value| Self::String(value.to_string());
    Fixed => |value| Self::String(value.to_string());
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
