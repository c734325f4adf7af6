//! Takes the known members out of a JSON object, and keeps the rest.

use crate::Json;
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use core::fmt;

/// Members of an object that outlay does not interpret. They are written back unchanged.
pub type Extra = BTreeMap<String, Json>;

/// Text that is not a saved run. It names the place, as in `messages[2].role`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct RunStateError {
    place: String,
    problem: String,
}

impl RunStateError {
    pub(super) fn new(place: &str, problem: impl fmt::Display) -> Self {
        let place = if place.is_empty() { "the run state" } else { place };
        Self { place: place.into(), problem: format!("{problem}") }
    }
}

pub(super) struct Members {
    place: String,
    rest: Extra,
}

impl Members {
    pub(super) fn new(place: String, value: Json) -> Result<Self, RunStateError> {
        match value {
            Json::Object(rest) => Ok(Self { place, rest }),
            other => Err(expected(&place, "a mapping", &other)),
        }
    }

    pub(super) fn place_of(&self, key: &str) -> String {
        if self.place.is_empty() { key.into() } else { format!("{}.{key}", self.place) }
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Json> {
        self.rest.remove(key)
    }

    /// A null stays among the rest, and so is written back.
    pub(super) fn take_unless_null(&mut self, key: &str) -> Option<Json> {
        self.rest.get(key).filter(|value| !value.is_null())?;
        self.take(key)
    }

    pub(super) fn text(&mut self, key: &str) -> Result<String, RunStateError> {
        self.optional_text(key)?.ok_or_else(|| RunStateError::new(&self.place_of(key), "missing"))
    }

    pub(super) fn optional_text(&mut self, key: &str) -> Result<Option<String>, RunStateError> {
        match self.take_unless_null(key) {
            None => Ok(None),
            Some(Json::String(text)) => Ok(Some(text)),
            Some(other) => Err(expected(&self.place_of(key), "text", &other)),
        }
    }

    /// A mapping, which is empty when it is left out.
    pub(super) fn object(&mut self, key: &str) -> Result<Self, RunStateError> {
        Self::new(self.place_of(key), self.take(key).unwrap_or(Json::Object(Extra::new())))
    }

    /// A list of mappings. An empty or null one stays among the rest.
    pub(super) fn list<T>(
        &mut self,
        key: &str,
        read: fn(Self) -> Result<T, RunStateError>,
    ) -> Result<Vec<T>, RunStateError> {
        let place = self.place_of(key);
        if self.rest.get(key).and_then(Json::as_array).is_some_and(<[Json]>::is_empty) {
            return Ok(Vec::new());
        }
        match self.take_unless_null(key) {
            None => Ok(Vec::new()),
            Some(Json::Array(items)) => (items.into_iter().enumerate())
                .map(|(index, item)| read(Self::new(format!("{place}[{index}]"), item)?))
                .collect(),
            Some(other) => Err(expected(&place, "a list", &other)),
        }
    }

    pub(super) fn rest(self) -> Extra {
        self.rest
    }
}

/// An object of the members that were kept, under the known ones.
pub(super) fn joined<'a>(extra: &Extra, known: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    let mut members = extra.clone();
    members.extend(known.into_iter().map(|(key, value)| (key.into(), value)));
    Json::Object(members)
}

pub(super) fn expected(place: &str, wanted: &str, found: &Json) -> RunStateError {
    match found {
        Json::Number(number) => {
            RunStateError::new(place, format_args!("expected {wanted}, found {number}"))
        }
        _ => RunStateError::new(place, format_args!("expected {wanted}, found {}", found.kind())),
    }
}
