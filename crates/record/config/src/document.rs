//! A parsed file, which can point at any of its values.

use crate::{
    Diagnostic,
    file::{read_text, tidy},
    place, yaml,
};
use outlay_core_types::{Json, Setting, SettingError};
use std::{borrow::Cow, path::Path};

/// A YAML or JSON file as exact [`Json`].
#[derive(Clone, Debug)]
pub struct Document {
    name: String,
    text: String,
    pub(crate) json: Json,
}

impl Document {
    /// Parses YAML or JSON. `name` is what diagnostics call it.
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let text = tidy(name, text)?;
        // YAML's parser does not read every tab, surrogate pair or very long key of JSON.
        if is_bracketed(&text) {
            yaml::check_count(text.matches(',').count(), text.matches('{').count())
                .map_err(|message| Diagnostic::new(name, message))?;
            if let Ok(json) = text.parse() {
                return Ok(Self { name: name.into(), text, json });
            }
        }
        match yaml::parse(&text) {
            Ok(json) => Ok(Self { name: name.into(), text, json }),
            Err(fault) => {
                // In faulty JSON, YAML's parser may stop at a harmless tab before the real fault.
                let plainer = as_yaml(&text);
                let real = (plainer != text).then(|| yaml::parse(&plainer).err());
                let fault = real.flatten().unwrap_or(fault);
                Err(Diagnostic::new(name, fault.message).at(&text, fault.span))
            }
        }
    }

    /// Reads and parses a file.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::parse(&path.display().to_string(), &read_text(path)?)
    }

    /// What the file holds. Null for a file with nothing but comments.
    pub fn json(&self) -> &Json {
        &self.json
    }

    /// The top of the file, from which its settings are read.
    pub fn root(&self) -> Setting<'_> {
        Setting::root(&self.json)
    }

    /// Reads the file with `read`, and gives an error its line and column.
    pub fn load<T>(
        &self,
        read: impl FnOnce(&Setting<'_>) -> Result<T, SettingError>,
    ) -> Result<T, Diagnostic> {
        read(&self.root()).map_err(|error| self.explain(&error))
    }

    /// Places an error that came from reading [`Document::root`].
    pub fn explain(&self, error: &SettingError) -> Diagnostic {
        let placed = self.explain_all(&[error]).pop();
        placed.unwrap_or_else(|| Diagnostic::new(&self.name, error))
    }

    /// Places any number of errors in one pass over the file.
    pub(crate) fn explain_all(&self, errors: &[&SettingError]) -> Vec<Diagnostic> {
        let spans = place::locate(&as_yaml(&self.text), errors).unwrap_or_default();
        let explain = |(number, error): (usize, &&SettingError)| {
            let diagnostic = match spans.get(number) {
                Some(&span) => Diagnostic::new(&self.name, &error.message).at(&self.text, span),
                None => Diagnostic::new(&self.name, error),
            };
            match &error.found {
                Some(found) => diagnostic.suggesting(found, &error.expected),
                None => diagnostic,
            }
        };
        errors.iter().enumerate().map(explain).collect()
    }

    /// With an empty mapping in the place of nothing.
    pub(crate) fn or_empty(mut self) -> Self {
        if self.json.is_null() {
            self.json = Json::Object(Default::default());
        }
        self
    }
}

fn is_bracketed(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// Text with the same layout that YAML's parser accepts, for finding places only.
fn as_yaml(text: &str) -> Cow<'_, str> {
    if !is_bracketed(text) {
        return text.into();
    }
    text.replace('\t', " ").replace("\\ud", "\\u0").replace("\\uD", "\\u0").into()
}
