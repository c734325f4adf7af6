//! Reads a policy's settings, so that every error knows its place.

use crate::invisible::{in_version_1, without_invisible};
use crate::{Amount, Change, Duration, Fixed, Glob, Json, Keyword, Name, Request, Semantics};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::{fmt, ops::RangeInclusive};

/// A value in a policy document, with the path that leads to it.
#[derive(Clone, Debug)]
pub struct Setting<'a> {
    value: &'a Json,
    path: Vec<String>,
    semantics: Semantics,
}

/// A setting that is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct SettingError {
    /// Keys and list indexes, from the top of the document.
    pub path: Vec<String>,
    /// Whether the fault is the last key itself rather than its value.
    pub at_key: bool,
    /// What is wrong, in a sentence.
    pub message: String,
    /// The word that is not known, when that is the fault.
    pub found: Option<String>,
    /// The words that would be valid in its place.
    pub expected: Vec<String>,
}

impl fmt::Display for SettingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.message)
    }
}

type Read<T> = Result<T, SettingError>;

impl<'a> Setting<'a> {
    /// The top of a document.
    pub fn root(value: &'a Json) -> Self {
        Self::root_under(value, Semantics::CURRENT)
    }

    /// The top of a document that is read as an earlier version of the semantics read it.
    pub fn root_under(value: &'a Json, semantics: Semantics) -> Self {
        Self { value, path: Vec::new(), semantics }
    }

    /// The version of the semantics under which the document is being loaded.
    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    /// The value as it was written.
    pub fn json(&self) -> &'a Json {
        self.value
    }

    /// An error about this value.
    pub fn error(&self, message: impl fmt::Display) -> SettingError {
        let (path, message) = (self.path.clone(), message.to_string());
        SettingError { path, at_key: false, message, found: None, expected: Vec::new() }
    }

    /// An error about the key under which this value stands.
    pub fn key_error(&self, message: impl fmt::Display) -> SettingError {
        SettingError { at_key: true, ..self.error(message) }
    }

    /// Says that this value's key is not one of `expected`.
    pub(crate) fn unknown_key<'w>(
        &self,
        expected: impl IntoIterator<Item = &'w str>,
    ) -> SettingError {
        let key = self.path.last().map_or("", String::as_str);
        SettingError { at_key: true, ..self.unknown("key", key, expected) }
    }

    /// Says that `found` is not a known `what`.
    pub fn unknown<'w>(
        &self,
        what: &str,
        found: &str,
        expected: impl IntoIterator<Item = &'w str>,
    ) -> SettingError {
        SettingError {
            found: Some(found.into()),
            expected: expected.into_iter().map(Into::into).collect(),
            ..self.error(format!("unknown {what} {found:?}"))
        }
    }

    fn wrong_type(&self, expected: &str) -> SettingError {
        self.error(format!("expected {expected}, found {}", self.value.kind()))
    }

    fn child(&self, step: &str, value: &'a Json) -> Self {
        let path = self.path.iter().cloned().chain([step.into()]).collect();
        Self { value, path, semantics: self.semantics }
    }

    /// A mapping's members, by key. A key with nothing under it is an empty mapping.
    pub fn entries(&self) -> Read<Vec<(&'a str, Self)>> {
        match self.value {
            Json::Null => Ok(Vec::new()),
            Json::Object(map) => {
                Ok(map.iter().map(|(k, v)| (k.as_str(), self.child(k, v))).collect())
            }
            _ => Err(self.wrong_type("a mapping")),
        }
    }

    /// Refuses anything but a mapping with only these keys.
    pub fn only_keys(&self, keys: &[&str]) -> Read<()> {
        match self.entries()?.into_iter().find(|(key, _)| !keys.contains(key)) {
            Some((_, unknown)) => Err(unknown.unknown_key(keys.iter().copied())),
            None => Ok(()),
        }
    }

    /// The value under `key`, if there is one.
    pub fn get(&self, key: &str) -> Option<Self> {
        Some(self.child(key, self.value.get(key)?))
    }

    /// A member, or an empty one in its place: for sections whose settings all have defaults.
    pub fn section(&self, key: &str) -> Self {
        self.child(key, self.value.get(key).unwrap_or(&Json::Null))
    }

    /// Reads a member if its key is there. A key with no value is not the same as no key.
    pub fn optional<T>(&self, key: &str, read: impl FnOnce(&Self) -> Read<T>) -> Read<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    /// Reads the value under `key`, and fails if there is none.
    pub fn required<T>(&self, key: &str, read: impl FnOnce(&Self) -> Read<T>) -> Read<T> {
        self.optional(key, read)?.ok_or_else(|| self.error(format!("{key} is required")))
    }

    /// A list's items. A key with nothing under it is an empty list.
    pub fn items(&self) -> Read<Vec<Self>> {
        match self.value {
            Json::Null => Ok(Vec::new()),
            Json::Array(_) => Ok(self.one_or_many()),
            _ => Err(self.wrong_type("a list")),
        }
    }

    /// Reads each item of a list.
    pub fn list<T>(&self, read: impl FnMut(&Self) -> Read<T>) -> Read<Vec<T>> {
        self.items()?.iter().map(read).collect()
    }

    /// A list's items, or this value as the only one.
    pub fn one_or_many(&self) -> Vec<Self> {
        match self.value.as_array() {
            Some(items) => {
                items.iter().enumerate().map(|(i, v)| self.child(&i.to_string(), v)).collect()
            }
            None => [self.clone()].into(),
        }
    }

    /// Reads `true` or `false`.
    pub fn bool(&self) -> Read<bool> {
        self.value.as_bool().ok_or_else(|| self.wrong_type("true or false"))
    }

    /// Text. A bare number is its own text, when that is beyond doubt.
    pub fn text(&self) -> Read<String> {
        match self.value {
            Json::String(text) => Ok(text.clone()),
            Json::Number(number) if number.was_written_canonically() => Ok(number.to_string()),
            Json::Number(_) | Json::Bool(_) => Err(self.error("expected text: put it in quotes")),
            _ => Err(self.wrong_type("text")),
        }
    }

    /// Text that is neither blank nor long.
    pub fn name(&self) -> Read<Name> {
        let name = self.text()?;
        Request::check_name("the name", &name).map_err(|error| self.error(error))?;
        Ok(name.into())
    }

    /// The name or pattern of one agent, tool or the like. One that only looks right would never
    /// match, and so would switch its rule or limit off in silence.
    ///
    /// It refuses only the invisible characters that the first release did, so that a policy
    /// which loaded then still loads. For the others, match [`Setting::as_it_looks`] as well.
    pub fn exact_text(&self) -> Read<String> {
        let text = self.text()?;
        let is_unseen = |&c: &char| in_version_1(c) || (c.is_whitespace() && c != ' ');
        if let Some(unseen) = text.chars().find(is_unseen) {
            let code = u32::from(unseen);
            Err(self.error(format!("it holds the invisible character U+{code:04X}: type it again")))
        } else if text.trim() != text {
            Err(self.error("it begins or ends with a space"))
        } else if text.contains(", ") {
            Err(self.error("this reads as one name with a comma in it: write several as [a, b]"))
        } else {
            Ok(text)
        }
    }

    /// This text or list of texts without its invisible characters, if it has any.
    pub fn as_it_looks(&self) -> Option<Json> {
        let seen = |item: &Json| match item {
            Json::String(text) => Json::String(without_invisible(text)),
            other => other.clone(),
        };
        let looks = match self.value {
            Json::Array(items) => Json::Array(items.iter().map(seen).collect()),
            one => seen(one),
        };
        (self.semantics.has(Change::InvisibleCharacters) && looks != *self.value).then_some(looks)
    }

    /// Reads one of a fixed set of words.
    pub fn keyword<K: Keyword>(&self) -> Read<K> {
        let word = self.text()?;
        K::parse(&word).map_err(|_| self.unknown("value", &word, K::ALL.iter().map(|k| k.as_str())))
    }

    /// Reads a pattern.
    pub fn glob(&self) -> Read<Glob> {
        match self.text()? {
            pattern if pattern.len() <= Glob::MAX_BYTES => Ok(Glob::new(&pattern)),
            _ => Err(self.error(format!("a pattern is at most {} bytes long", Glob::MAX_BYTES))),
        }
    }

    /// Reads a pattern for resources, spelt as their names are.
    pub fn resource_glob(&self) -> Read<Glob> {
        Ok(Glob::for_resource(self.glob()?.as_str()))
    }

    /// The key under which this value stands, as a pattern.
    pub fn key_glob(&self, compile: fn(&str) -> Glob) -> Read<Glob> {
        let key = Json::from(self.path.last().map_or("", String::as_str));
        let pattern = Setting::root(&key).glob().map_err(|error| self.key_error(error))?;
        Ok(compile(pattern.as_str()))
    }

    /// An amount, from a bare number or from text.
    pub fn amount(&self) -> Read<Amount> {
        match self.value {
            Json::Number(number) => Amount::from_number(number).map_err(|error| self.error(error)),
            Json::String(text) => text.parse().map_err(|error| self.error(error)),
            _ => Err(self.wrong_type("an amount")),
        }
    }

    /// A number from zero up, rounded to six decimals.
    pub fn fixed(&self) -> Read<Fixed> {
        self.amount().map(Into::into).map_err(|_| self.error("expected a number from 0 to 10^18"))
    }

    /// A number from 0 to 1.
    pub fn share(&self) -> Read<Fixed> {
        let share = self.fixed().ok().filter(|&share| share <= Fixed::ONE);
        share.ok_or_else(|| self.error("expected a number from 0 to 1"))
    }

    /// A mapping of numbers from 0 to 1, in the order of `defaults`, which names its keys.
    pub fn shares<const N: usize>(&self, defaults: [(&str, Fixed); N]) -> Read<[Fixed; N]> {
        self.only_keys(&defaults.map(|(key, _)| key))?;
        let mut shares = [Fixed::ZERO; N];
        for (share, (key, default)) in shares.iter_mut().zip(defaults) {
            *share = self.optional(key, Self::share)?.unwrap_or(default);
        }
        Ok(shares)
    }

    /// A whole number in a range.
    pub fn integer(&self, range: RangeInclusive<i64>) -> Read<i64> {
        let integer = match self.value {
            Json::Number(number) => number.to_i64(),
            Json::String(text) => text.trim().parse().ok(),
            _ => None,
        };
        integer.filter(|integer| range.contains(integer)).ok_or_else(|| {
            self.error(format!("expected a whole number from {} to {}", range.start(), range.end()))
        })
    }

    /// A whole number from zero up.
    pub fn count(&self) -> Read<u64> {
        self.integer(0..=10i64.pow(15)).map(i64::unsigned_abs)
    }

    /// A length of time above zero.
    pub fn duration(&self) -> Read<Duration> {
        match self.text()?.parse::<Duration>() {
            Ok(length) if length.micros() == 0 => Err(self.error("the length must be above zero")),
            length => length.map_err(|error| self.error(error)),
        }
    }
}
