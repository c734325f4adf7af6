//! The rules by which genai-prices matches a model's name.

use outlay_core_types::Json;
use regex_lite::Regex;

/// All but `Pattern` ignore letter case.
#[derive(Debug)]
pub(super) enum Matcher {
    Any(Vec<Self>),
    All(Vec<Self>),
    Equals(String),
    StartsWith(String),
    EndsWith(String),
    Contains(String),
    Pattern(Regex),
    Not(Regex),
}

impl Matcher {
    pub(super) fn read(rule: &Json) -> Option<Self> {
        let (key, value) = rule.as_object()?.first_key_value()?;
        let each = || value.as_array()?.iter().map(Self::read).collect::<Option<_>>();
        let text = || value.as_str().map(str::to_lowercase);
        match key.as_str() {
            "or" => each().map(Self::Any),
            "and" => each().map(Self::All),
            "equals" => text().map(Self::Equals),
            "starts_with" => text().map(Self::StartsWith),
            "ends_with" => text().map(Self::EndsWith),
            "contains" => text().map(Self::Contains),
            "regex" => Self::read_pattern(value.as_str()?),
            _ => None,
        }
    }

    /// The data has no rule for "not", and spells it as a look-ahead, which `regex-lite` lacks.
    fn read_pattern(pattern: &str) -> Option<Self> {
        match pattern.strip_prefix("^(?!").and_then(|rest| rest.strip_suffix(')')) {
            Some(refused) => Regex::new(&format!("^(?:{refused})")).ok().map(Self::Not),
            None => Regex::new(pattern).ok().map(Self::Pattern),
        }
    }

    pub(super) fn matches(&self, name: &str, lower_case: &str) -> bool {
        match self {
            Self::Any(rules) => rules.iter().any(|rule| rule.matches(name, lower_case)),
            Self::All(rules) => rules.iter().all(|rule| rule.matches(name, lower_case)),
            Self::Equals(text) => lower_case == text,
            Self::StartsWith(text) => lower_case.starts_with(text),
            Self::EndsWith(text) => lower_case.ends_with(text),
            Self::Contains(text) => lower_case.contains(text),
            Self::Pattern(pattern) => pattern.is_match(name),
            Self::Not(pattern) => !pattern.is_match(name),
        }
    }
}
