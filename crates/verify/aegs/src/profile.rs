//! Profiles: which controls a record must show. They are read after the verdict, never before.

use crate::FieldState;
use Requirement::{MustExercise, MustRecord, Optional};
use outlay_core_types::Json;
use outlay_ledger::Error;
use std::str::FromStr;

/// The standard's closed set of controls.
pub const CONTROLS: [&str; 13] = [
    "AMLAssessment",
    "AgentIdentity",
    "Authorization",
    "BudgetEnvelope",
    "ComplianceAssessment",
    "ConformanceDeclaration",
    "EconomicIntent",
    "EvidenceRecord",
    "GovernanceDecision",
    "IncidentRecord",
    "Policy",
    "RiskAssessment",
    "TrustAssessment",
];

/// A control, where its evidence is in a record, and what `aegs-1` and `aegs-2` ask of it.
const REQUIRED: [(&str, &str, Requirement, Requirement); 9] = [
    ("AgentIdentity", "actor", MustRecord, MustExercise),
    ("Authorization", "authorization/decidingEngine", MustExercise, MustExercise),
    ("BudgetEnvelope", "budgetState", MustExercise, MustExercise),
    ("EconomicIntent", "intentId", MustRecord, MustRecord),
    ("EvidenceRecord", "evidence", MustExercise, MustExercise),
    ("GovernanceDecision", "decision", MustExercise, MustExercise),
    ("Policy", "policy", MustExercise, MustExercise),
    ("RiskAssessment", "assessments/risk", Optional, MustExercise),
    ("TrustAssessment", "assessments/trust", Optional, MustExercise),
];

/// A level of conformance to AEGS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Profile {
    /// Claims nothing.
    None,
    /// The first level.
    #[default]
    Aegs1,
    /// The second level, which asks for more controls.
    Aegs2,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Requirement {
    /// The record may leave the control out.
    Optional,
    /// The record states a position, which may be null.
    MustRecord,
    /// The record shows that the control ran.
    MustExercise,
}

/// Whether the standard defines this name, in exactly this spelling. Any other is an extension.
pub fn is_defined_control(name: &str) -> bool {
    CONTROLS.contains(&name)
}

/// Where a record holds the evidence of a control that some profile requires.
pub fn record_path(control: &str) -> Option<&'static str> {
    REQUIRED.iter().find(|(name, ..)| *name == control).map(|(_, path, ..)| *path)
}

impl Profile {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Aegs1 => "aegs-1",
            Self::Aegs2 => "aegs-2",
        }
    }

    /// What this profile asks of a control.
    pub fn requirement(self, control: &str) -> Requirement {
        match (self, REQUIRED.iter().find(|(name, ..)| *name == control)) {
            (Self::Aegs1, Some((.., first, _))) => *first,
            (Self::Aegs2, Some((.., second))) => *second,
            _ => Optional,
        }
    }

    /// The controls that are not optional.
    pub fn required(self) -> impl Iterator<Item = &'static str> {
        CONTROLS.into_iter().filter(move |control| self.requirement(control) > Optional)
    }

    /// The required controls that a record does not show.
    pub fn unmet(self, record: &Json) -> Vec<&'static str> {
        let is_unmet = |control: &&str| {
            let path = record_path(control);
            let state = path.map_or(FieldState::Absent, |path| FieldState::at(record, path));
            match self.requirement(control) {
                MustExercise => !state.ran(),
                _ => state == FieldState::Absent,
            }
        };
        self.required().filter(is_unmet).collect()
    }
}

impl FromStr for Profile {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut all = [Self::Aegs1, Self::Aegs2, Self::None].into_iter();
        all.find(|profile| profile.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            Error::invalid(format!(
                "there is no profile {text:?}; there are aegs-1, aegs-2 and none"
            ))
        })
    }
}

impl Requirement {
    /// The word for it in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Optional => "OPTIONAL",
            MustRecord => "MUST_RECORD",
            MustExercise => "MUST_EXERCISE",
        }
    }
}
