//! A parsed file, which can point at any of its values.

use crate::{
    Diagnostic,
    diagnostic::Span,
    file::{read_text, tidy},
    yaml::{self, Place},
};
use outlay_core_types::{Json, Setting, SettingError};
use std::path::Path;

/// A YAML or JSON file as exact [`Json`].
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
    json: Json,
    /// `None` for the rare JSON that YAML's parser cannot follow.
    place: Option<Place>,
}

impl Document {
    /// Parses YAML or JSON. `name` is what diagnostics call it.
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let text = tidy(name, text)?;
        let is_bracketed = text.trim_start().starts_with(['{', '[']);
        // YAML reads nearly all JSON, but not every tab, surrogate pair or very long key.
        let (json, place) = match is_bracketed.then(|| text.parse::<Json>()) {
            Some(Ok(json)) => (json, yaml::parse(&as_yaml(&text)).ok().map(|(_, place)| place)),
            _ => match yaml::parse(&text) {
                Ok((json, place)) => (json, Some(place)),
                Err(fault) => {
                    let plainer = is_bracketed.then(|| yaml::parse(&as_yaml(&text)).err());
                    let fault = plainer.flatten().unwrap_or(fault);
                    return Err(Diagnostic::new(name, fault.message).at(&text, fault.span));
                }
            },
        };
        Ok(Self { name: name.into(), text, json, place })
    }

    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::parse(&path.display().to_string(), &read_text(path)?)
    }

    /// Null for a file with nothing but comments.
    pub fn json(&self) -> &Json {
        &self.json
    }

    pub fn root(&self) -> Setting<'_> {
        Setting::root(&self.json)
    }

    /// Places an error that came from reading [`Document::root`].
    pub fn explain(&self, error: &SettingError) -> Diagnostic {
        let diagnostic = match &self.place {
            Some(root) => Diagnostic::new(&self.name, &error.message)
                .at(&self.text, locate(root, &error.path, error.at_key)),
            None => Diagnostic::new(&self.name, error),
        };
        match &error.found {
            Some(found) => diagnostic.suggesting(found, &error.expected),
            None => diagnostic,
        }
    }

    /// With an empty mapping in the place of nothing.
    pub(crate) fn or_empty(mut self) -> Self {
        if self.json.is_null() {
            self.json = Json::Object(Default::default());
        }
        self
    }
}

/// The value at a path, or else the nearest thing above it that the file has.
fn locate(root: &Place, path: &[String], at_key: bool) -> Span {
    let mut place = root;
    for step in path {
        match place.members.get(step) {
            Some(member) => place = member,
            None => return place.key.unwrap_or(place.start),
        }
    }
    let span = if at_key { place.key.or(place.scalar) } else { place.scalar.or(place.key) };
    span.unwrap_or(place.start)
}

/// JSON with the same layout that YAML's parser accepts, for finding places only.
fn as_yaml(json: &str) -> String {
    json.replace('\t', " ").replace("\\ud", "\\u0").replace("\\uD", "\\u0")
}
