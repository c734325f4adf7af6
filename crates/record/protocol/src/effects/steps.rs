//! The commands about attempts, and the entries that record them.

use super::{EffectState, Observation, Refusal, Source};
use crate::{Command, command::Page};
use outlay_core_types::{Amount, Digest, Json, Name, is_default};
use serde::{Deserialize, Serialize};

/// A command about attempts. None can be sent from outside: they speak for an adapter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// Records an attempt and claims its action, or records a refusal and voids it.
    Begin(Begin),
    /// Records an observation, and settles or voids the action if that closes the attempt.
    Observe(Observe),
    /// Lists the attempts that await reconciliation.
    Open(Page),
}

/// The fields of [`Step::Begin`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Begin {
    pub id: Name,
    /// The attempt's own id, which is made if absent. None is ever used twice.
    pub attempt: Option<Name>,
    /// Of all the actions with one key, at most one has an effect.
    pub intent_key: Option<Digest>,
    /// Why the action's constraints cannot be kept.
    pub objection: Option<String>,
}

/// The fields of [`Step::Observe`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Observe {
    pub id: Name,
    pub source: Source,
    /// The operator's name.
    pub by: Option<Name>,
    pub observation: Observation,
}

/// An attempt began, or was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempted {
    pub attempt: Name,
    #[serde(skip)]
    pub detail: Option<String>,
    /// Sealed, like the intent key: a bare digest would confirm a guess at withheld arguments.
    #[serde(skip)]
    pub effect: Digest,
    pub id: Name,
    #[serde(skip)]
    pub intent_key: Option<Digest>,
    /// Sealed, since a bundle names no other action.
    #[serde(skip)]
    pub owner: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusal: Option<Refusal>,
}

/// Somebody said what became of an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    #[serde(default, skip_serializing_if = "is_default")]
    pub amount: Option<Amount>,
    pub attempt: Name,
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Name>,
    #[serde(skip)]
    pub detail: Option<String>,
    pub id: Name,
    #[serde(skip)]
    pub receipt: Option<Json>,
    pub source: Source,
    pub state: EffectState,
}

impl Step {
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Begin(_) => "attempt",
            Self::Observe(_) => "observe",
            Self::Open(_) => "attempts",
        }
    }

    pub(crate) fn id(&self) -> Option<&Name> {
        match self {
            Self::Begin(Begin { id, .. }) | Self::Observe(Observe { id, .. }) => Some(id),
            Self::Open(_) => None,
        }
    }
}

impl Begin {
    pub fn new(id: &str) -> Self {
        Self { id: Name::new(id), attempt: None, intent_key: None, objection: None }
    }
}

impl Observe {
    pub fn new(id: &str, source: Source, observation: Observation) -> Self {
        Self { id: Name::new(id), source, by: None, observation }
    }

    pub fn by_operator(id: &str, by: &str, observation: Observation) -> Self {
        Self { by: Some(Name::new(by)), ..Self::new(id, Source::Operator, observation) }
    }
}

impl From<Begin> for Command {
    fn from(begin: Begin) -> Self {
        Self::Effect(Step::Begin(begin))
    }
}

impl From<Observe> for Command {
    fn from(observe: Observe) -> Self {
        Self::Effect(Step::Observe(observe))
    }
}

impl From<&Attempted> for Command {
    fn from(entry: &Attempted) -> Self {
        let objects = entry.refusal == Some(Refusal::Constraint);
        Self::from(Begin {
            id: entry.id.clone(),
            attempt: Some(entry.attempt.clone()),
            intent_key: entry.intent_key,
            objection: objects.then(|| entry.detail.clone().unwrap_or_default()),
        })
    }
}

impl From<&Observed> for Command {
    fn from(entry: &Observed) -> Self {
        let Observed { amount, by, detail, id, receipt, source, state, .. } = entry.clone();
        Self::from(Observe {
            id,
            source,
            by,
            observation: Observation { state, amount, detail, receipt },
        })
    }
}
