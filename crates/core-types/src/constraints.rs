//! Conditions on how an approved action runs.

use crate::{Amount, Fixed, Json, Number, Setting, SettingError, is_default};
use alloc::string::ToString;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

/// Limits that whoever runs the action must enforce. Several intersect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Constraints {
    /// The attempt must be on disk before the action runs.
    #[serde(skip_serializing_if = "is_default")]
    pub audit_required: bool,
    /// The most rows that the action may read or change.
    #[serde(skip_serializing_if = "is_default")]
    pub max_rows: Option<u64>,
    /// In units of a million bytes, so its millionths are bytes.
    #[serde(
        skip_serializing_if = "is_default",
        serialize_with = "to_number",
        deserialize_with = "from_number"
    )]
    #[cfg_attr(feature = "schema", schemars(with = "Option<Number>"))]
    pub max_size_mb: Option<Fixed>,
    /// Effects in any minute.
    #[serde(skip_serializing_if = "is_default")]
    pub rate_limit: Option<u64>,
    /// The longest that the action may run.
    #[serde(
        skip_serializing_if = "is_default",
        serialize_with = "to_number",
        deserialize_with = "from_number"
    )]
    #[cfg_attr(feature = "schema", schemars(with = "Option<Number>"))]
    pub timeout_seconds: Option<Fixed>,
}

impl Constraints {
    /// Reads a rule's `constraints`.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&[
            "audit_required",
            "max_rows",
            "max_size_mb",
            "rate_limit",
            "timeout_seconds",
        ])?;
        Ok(Self {
            audit_required: setting.optional("audit_required", Setting::bool)?.unwrap_or(false),
            max_rows: setting.optional("max_rows", Setting::count)?,
            max_size_mb: setting.optional("max_size_mb", Setting::fixed)?,
            rate_limit: setting.optional("rate_limit", Setting::count)?,
            timeout_seconds: setting.optional("timeout_seconds", Setting::fixed)?,
        })
    }

    /// Whether nothing is constrained.
    #[inline]
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    /// Keeps the tighter of each limit.
    pub fn intersect(&mut self, other: &Self) {
        fn tighter<T: Ord + Copy>(mine: &mut Option<T>, theirs: Option<T>) {
            *mine = mine.iter().copied().chain(theirs).min();
        }
        self.audit_required |= other.audit_required;
        tighter(&mut self.max_rows, other.max_rows);
        tighter(&mut self.max_size_mb, other.max_size_mb);
        tighter(&mut self.rate_limit, other.rate_limit);
        tighter(&mut self.timeout_seconds, other.timeout_seconds);
    }
}

impl From<&Constraints> for Json {
    fn from(constraints: &Constraints) -> Self {
        Self::encode(constraints).unwrap_or_default()
    }
}

fn to_number<S: Serializer>(value: &Option<Fixed>, serializer: S) -> Result<S::Ok, S::Error> {
    let number = value.map(|value| value.to_string().parse::<Number>()).transpose();
    number.map_err(ser::Error::custom)?.serialize(serializer)
}

fn from_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Fixed>, D::Error> {
    let value = Amount::from_number(&Number::deserialize(deserializer)?);
    Ok(Some(value.map_err(de::Error::custom)?.into()))
}
