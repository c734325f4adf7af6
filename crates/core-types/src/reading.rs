//! What a measurement can be, with its four states kept apart.

use crate::{Amount, Fixed, Name, text::keywords};
use alloc::string::ToString;
use core::fmt;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

keywords! {
    /// The state of a [`Reading`].
    pub enum ReadingState {
        /// There is nothing to measure.
        Absent = "absent",
        /// The engine that measures it did not run.
        NotRun = "not-run",
        /// It was looked for, and could not be told.
        Unknown = "unknown",
        /// There is a value.
        Measured = "measured",
    }
}

/// A measurement, or the reason that there is none. Zero is measured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reading<T> {
    /// There is nothing to measure.
    Absent,
    /// The control did not run.
    #[default]
    NotRun,
    /// It ran, and could not tell.
    Unknown,
    /// There is a value.
    Measured(T),
}

impl<T> Reading<T> {
    /// Which of the four states it is in.
    pub fn state(&self) -> ReadingState {
        match self {
            Self::Absent => ReadingState::Absent,
            Self::NotRun => ReadingState::NotRun,
            Self::Unknown => ReadingState::Unknown,
            Self::Measured(_) => ReadingState::Measured,
        }
    }

    /// The value, if there is one.
    #[inline]
    pub fn measured(&self) -> Option<&T> {
        if let Self::Measured(value) = self { Some(value) } else { None }
    }

    /// Converts the value, and keeps any other state.
    #[inline]
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Reading<U> {
        match self {
            Self::Absent => Reading::Absent,
            Self::NotRun => Reading::NotRun,
            Self::Unknown => Reading::Unknown,
            Self::Measured(value) => Reading::Measured(convert(value)),
        }
    }

    /// Measured when there is a value, and otherwise absent.
    #[inline]
    pub fn or_absent(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Self::Measured)
    }

    /// Measured when there is a value, and otherwise unknown.
    #[inline]
    pub fn or_unknown(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Self::Measured)
    }
}

/// The type of a fact, which decides the comparators that a rule may use on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// `true` or `false`.
    Bool,
    /// A whole number.
    Integer,
    /// A decimal number of six places.
    Decimal,
    /// A piece of text.
    Text,
}

/// The value of a fact.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Value {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// An amount, a score or a ratio.
    Decimal(Fixed),
    /// A piece of text.
    Text(Name),
}

impl Value {
    /// The type of its value.
    #[inline]
    pub fn kind(&self) -> ValueKind {
        match self {
            Self::Bool(_) => ValueKind::Bool,
            Self::Integer(_) => ValueKind::Integer,
            Self::Decimal(_) => ValueKind::Decimal,
            Self::Text(_) => ValueKind::Text,
        }
    }

    /// The value, if it is `true` or `false`.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The value, if it is a whole number.
    #[inline]
    pub fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(value) = self { Some(*value) } else { None }
    }

    /// The value as a decimal number, if it is one.
    #[inline]
    pub fn as_decimal(&self) -> Option<Fixed> {
        if let Self::Decimal(value) = self { Some(*value) } else { None }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),+) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

value_from!(bool => Bool, i64 => Integer, Fixed => Decimal, Amount => Decimal, Name => Text);

/// As users see it: a decimal is a string with six decimals.
impl From<&Value> for crate::Json {
    fn from(value: &Value) -> Self {
        match value {
            Value::Bool(value) => (*value).into(),
            Value::Integer(value) => (*value).into(),
            Value::Decimal(value) => value.to_string().into(),
            Value::Text(value) => value.into(),
        }
    }
}

/// The stored form: `true`, `3`, `"0.250000"`, `["text"]`, or a state's name.
impl Serialize for Reading<Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Measured(Value::Bool(value)) => value.serialize(serializer),
            Self::Measured(Value::Integer(value)) => value.serialize(serializer),
            Self::Measured(Value::Decimal(value)) => value.serialize(serializer),
            Self::Measured(Value::Text(value)) => [value].serialize(serializer),
            _ => self.state().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Reading<Value> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StoredReading)
    }
}

struct StoredReading;

impl<'de> de::Visitor<'de> for StoredReading {
    type Value = Reading<Value>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a reading")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Reading::Measured(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Self::Value, E> {
        Ok(Reading::Measured(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_i64(i64::try_from(value).map_err(E::custom)?)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(match text {
            "absent" => Reading::Absent,
            "not-run" => Reading::NotRun,
            "unknown" => Reading::Unknown,
            _ => Reading::Measured(Value::Decimal(Fixed::from_stored(text).map_err(E::custom)?)),
        })
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let text = items.next_element()?.ok_or_else(|| de::Error::invalid_length(0, &self))?;
        Ok(Reading::Measured(Value::Text(text)))
    }
}
