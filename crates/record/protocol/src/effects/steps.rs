//! The commands about attempts, and the entries that record them.

use super::{EffectState, Observation, Refusal, Source};
use crate::{Command, parts::growing};
use outlay_core_types::{Amount, Digest, Json, Name, is_default};
use serde::{Deserialize, Serialize};

growing! {
    /// Says that an action is about to be carried out.
    #[serde(deny_unknown_fields)]
    Begin {
        /// The action's id.
        id: Name,
        /// The attempt's own id, which is made if absent. None is ever used twice.
        attempt: Option<Name>,
        /// Of all the actions with one key, at most one has an effect.
        intent_key: Option<Digest>,
        /// Why the runner will not carry it out. The refusal is recorded, and the action is voided.
        objection: Option<String>,
        /// The runner has not seen the decision yet, so begin only if it has no constraints.
        #[serde(default, skip_serializing_if = "is_default")]
        if_unconstrained: bool,
        /// Fail, rather than record a refusal and void the action. A token that may not release always has it set.
        #[serde(default, skip_serializing_if = "is_default")]
        keep_hold: bool,
    }
    /// Says what became of an attempt.
    #[serde(deny_unknown_fields)]
    Observe {
        /// The action's id.
        id: Name,
        /// Who observed it.
        source: Source,
        /// The operator's name. By default, the token's.
        by: Option<Name>,
        /// What was observed.
        observation: Observation,
    }
}

/// The journal's entry for an attempt that began, or was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attempted {
    /// The attempt's id.
    pub attempt: Name,
    /// A sentence for people.
    #[serde(skip)]
    pub detail: Option<String>,
    /// Sealed, like the intent key: a bare digest would confirm a guess at withheld arguments.
    #[serde(skip)]
    pub effect: Digest,
    /// The action's id.
    pub id: Name,
    /// The digest of what the action means, which only one action may own.
    #[serde(skip)]
    pub intent_key: Option<Digest>,
    /// Sealed, since a bundle names no other action.
    #[serde(skip)]
    pub owner: Option<Name>,
    /// Why nothing was dispatched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusal: Option<Refusal>,
}

/// The journal's entry for what somebody said of an attempt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Observed {
    /// What it really cost, if that was stated.
    #[serde(default, skip_serializing_if = "is_default")]
    pub amount: Option<Amount>,
    /// The attempt's id.
    pub attempt: Name,
    /// The person who said so.
    #[serde(default, skip_serializing_if = "is_default")]
    pub by: Option<Name>,
    /// A sentence for people.
    #[serde(skip)]
    pub detail: Option<String>,
    /// The action's id.
    pub id: Name,
    /// The destination's receipt.
    #[serde(skip)]
    pub receipt: Option<Json>,
    /// Who observed it.
    pub source: Source,
    /// What is known of the effect.
    pub state: EffectState,
}

impl Begin {
    /// Begins the one attempt at this action.
    pub fn new(id: &str) -> Self {
        Self {
            id: Name::new(id),
            attempt: None,
            intent_key: None,
            objection: None,
            if_unconstrained: false,
            keep_hold: false,
        }
    }
}

impl Observe {
    /// What `source` says of this action's attempt.
    pub fn new(id: &str, source: Source, observation: Observation) -> Self {
        Self { id: Name::new(id), source, by: None, observation }
    }

    /// What the person `by` says of this action's attempt.
    pub fn by_operator(id: &str, by: &str, observation: Observation) -> Self {
        Self { by: Some(Name::new(by)), ..Self::new(id, Source::Operator, observation) }
    }
}

impl From<Begin> for Command {
    fn from(begin: Begin) -> Self {
        Self::Attempt(begin)
    }
}

impl From<Observe> for Command {
    fn from(observe: Observe) -> Self {
        Self::Observe(observe)
    }
}

impl From<&Attempted> for Command {
    fn from(entry: &Attempted) -> Self {
        let objects = entry.refusal == Some(Refusal::Constraint);
        Self::from(Begin {
            attempt: Some(entry.attempt.clone()),
            intent_key: entry.intent_key,
            objection: objects.then(|| entry.detail.clone().unwrap_or_default()),
            ..Begin::new(&entry.id)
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
            observation: Observation { amount, detail, receipt, ..Observation::new(state) },
        })
    }
}
