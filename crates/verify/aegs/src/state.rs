//! What a field of a record says about its control: the four states, kept apart.

use outlay_core_types::{Json, Number};

/// The members that say whether a control ran, and those that hold its answer.
const RAN: [&str; 2] = ["assessed", "measured"];
const OPINIONS: [&str; 2] = ["verdict", "decision"];
const ANSWERS: [&str; 7] = ["score", "value", "listed", "level", "result", "amount", "count"];

/// What a record says of one control.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldState {
    /// There is no such control.
    Absent,
    /// The control exists, and did not run.
    NotRun,
    /// It ran, and could not tell.
    Unknown,
    /// It ran, and had nothing to say. That is not APPROVE.
    NoOpinion,
    /// It measured zero, false or an empty list.
    Zero,
    /// It ran, and has a value.
    Measured,
}

impl FieldState {
    /// The state of the field at a path such as `assessments/trust`.
    pub fn at(record: &Json, path: &str) -> Self {
        path.split('/').try_fold(record, Json::get).map_or(Self::Absent, Self::of)
    }

    /// Whether the control ran at all.
    pub fn ran(self) -> bool {
        !matches!(self, Self::Absent | Self::NotRun)
    }

    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Absent => "absent",
            Self::NotRun => "not-run",
            Self::Unknown => "unknown",
            Self::NoOpinion => "no-opinion",
            Self::Zero => "zero",
            Self::Measured => "measured",
        }
    }

    fn of(field: &Json) -> Self {
        let zero_if = |is_zero| if is_zero { Self::Zero } else { Self::Measured };
        match field {
            Json::Null => Self::NotRun,
            Json::Bool(value) => zero_if(!value),
            Json::Number(number) => zero_if(*number == Number::from(0u64)),
            Json::String(text) if text.trim().is_empty() => Self::NotRun,
            Json::String(text) => zero_if(text.parse() == Ok(Number::from(0u64))),
            Json::Array(items) => zero_if(items.is_empty()),
            Json::Object(members) if members.is_empty() => Self::NotRun,
            Json::Object(_) => Self::of_control(field),
        }
    }

    fn of_control(control: &Json) -> Self {
        let first = |keys: &[&str]| keys.iter().find_map(|key| control.get(key));
        match (first(&RAN), first(&OPINIONS), first(&ANSWERS)) {
            (Some(Json::Bool(false)), ..) => Self::NotRun,
            (_, Some(Json::Null), _) => Self::NoOpinion,
            (.., Some(Json::Null)) => Self::Unknown,
            (.., Some(answer)) => Self::of(answer),
            (.., None) => Self::Measured,
        }
    }
}
