//! Everything that a decision reads from the ledger.

use crate::{Name, Standing, Tally, Verdict, is_default};
use alloc::{collections::BTreeMap, vec::Vec};
use serde::{Deserialize, Serialize};

/// The state that one action was decided on. With the policy, it re-derives the decision.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Snapshot {
    /// The advisor's answer.
    #[serde(skip_serializing_if = "is_default")]
    pub advice: Option<Advice>,
    /// What the registry says of the agent.
    pub standing: Standing,
    /// For each engine that asked, the answers in the order of its needs.
    pub tallies: BTreeMap<Name, Vec<Tally>>,
}

/// What the advisor answered, journalled so that replay needs no model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Advice {
    /// The model that was asked.
    pub model: Name,
    /// `None` when it was silent, unreachable or made no sense.
    pub verdict: Option<Verdict>,
}

impl Advice {
    /// The answer of this model.
    pub fn new(model: &str, verdict: Option<Verdict>) -> Self {
        Self { model: Name::new(model), verdict }
    }
}
