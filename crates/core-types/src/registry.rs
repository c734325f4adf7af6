//! What the ledger knows about agents and their intents.

use crate::{
    Amount, BudgetGrant, Channel, Glob, Labels, Name, Timestamp, is_default, text::keywords,
};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

keywords! {
    /// Whether an agent may act. Revocation is final.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum AgentStatus {
        /// It may act.
        #[default]
        Active = "active",
        /// It may not act until it is resumed.
        Suspended = "suspended",
        /// It may never act again.
        Revoked = "revoked",
    }
}

/// A registered agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Agent {
    /// The agent's name.
    pub agent: Name,
    /// Who registered it, if they were named. Only the entry that registers it has this.
    #[serde(skip_serializing_if = "is_default")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub by: Option<Name>,
    /// `None` allows anything, and an empty list nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub capabilities: Option<Vec<Grant>>,
    /// When it can no longer act.
    #[serde(skip_serializing_if = "is_default")]
    pub expires: Option<Timestamp>,
    /// Labels that are fixed on its requests, and on those of its delegates.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// The most that one action may ask for.
    #[serde(skip_serializing_if = "is_default")]
    pub max_amount: Option<Amount>,
    /// The agent that delegates to it.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<Name>,
    /// Whether it may act.
    pub status: AgentStatus,
    /// Its own team. [`Standing::team`] falls back on its ancestors'.
    #[serde(skip_serializing_if = "is_default")]
    pub team: Option<Name>,
}

impl Agent {
    /// An active agent with no parent and no limits.
    pub fn new(agent: &str) -> Self {
        Self { agent: Name::new(agent), ..Self::default() }
    }
}

/// One of an agent's capabilities. A missing `tool` or `targets` allows any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Grant {
    /// When it ends.
    #[serde(skip_serializing_if = "is_default")]
    pub expires: Option<Timestamp>,
    /// The targets that it covers, or any if none are given.
    #[serde(skip_serializing_if = "is_default")]
    pub targets: Option<Vec<Glob>>,
    /// The tools that it covers, or any if none is given.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<Glob>,
}

/// What an agent was sent to do, without its free-text purpose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Intent {
    /// The agent that declared it.
    pub agent: Name,
    /// The only asset that it covers.
    #[serde(skip_serializing_if = "is_default")]
    pub asset: Option<Name>,
    /// The channel that it covers.
    pub channel: Channel,
    /// When it ends.
    #[serde(skip_serializing_if = "is_default")]
    pub expires: Option<Timestamp>,
    /// The intent's name.
    pub intent: Name,
    /// The most that one action may ask for.
    #[serde(skip_serializing_if = "is_default")]
    pub max_amount: Option<Amount>,
    /// The resources that it covers.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Option<Vec<Glob>>,
    /// Whether it has been withdrawn.
    #[serde(skip_serializing_if = "is_default")]
    pub revoked: bool,
    /// The most that its actions may spend together.
    #[serde(skip_serializing_if = "is_default")]
    pub total: Option<Amount>,
}

impl Intent {
    /// An intent of this agent, with no limits.
    pub fn new(intent: &str, agent: &str) -> Self {
        Self { intent: Name::new(intent), agent: Name::new(agent), ..Self::default() }
    }
}

/// The records that bear on one action.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Standing {
    /// Whether an operator has stopped all actions.
    #[serde(skip_serializing_if = "is_default")]
    pub frozen: bool,
    /// The live grants for the buckets that the action touches, the oldest first for each bucket.
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Vec<BudgetGrant>,
    /// The intents of the agent and its ancestors on this channel, oldest first for each, and the
    /// one that the action names if it exists. An agent that has ever declared one has one here.
    #[serde(skip_serializing_if = "is_default")]
    pub intents: Vec<Intent>,
    /// The agent, then its parent, and so on. Empty for an agent that is not registered.
    #[serde(skip_serializing_if = "is_default")]
    pub lineage: Vec<Agent>,
    /// How many other actions wait for a person.
    #[serde(skip_serializing_if = "is_default")]
    pub pending: u64,
}

impl Standing {
    /// The agent's parent, that one's parent, and so on.
    #[inline]
    pub fn ancestors(&self) -> impl Iterator<Item = &Name> {
        self.lineage.iter().filter_map(|agent| agent.parent.as_ref())
    }

    /// The agent's team, or its nearest ancestor's.
    #[inline]
    pub fn team(&self) -> Option<&Name> {
        self.lineage.iter().find_map(|agent| agent.team.as_ref())
    }
}
