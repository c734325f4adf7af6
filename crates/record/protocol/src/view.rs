//! The answers that are not about one action.

use crate::{ActionOutcome, parts::growing};
use outlay_core_types::{
    Agent, AgentStatus, Amount, BudgetGrant, Channel, Digest, EnvelopeReading, Fixed, Intent, Mode,
    Name, Per, Quantity, Timestamp, Verdict, is_default,
};
use std::collections::BTreeMap;

growing! {
    /// One bucket of an envelope.
    EnvelopeUse {
        limit: Quantity,
        /// `None` for a per-action ceiling.
        #[serde(default, skip_serializing_if = "is_default")]
        used: Option<Quantity>,
        headroom: Quantity,
        /// Empty for a shared bucket.
        #[serde(default, skip_serializing_if = "is_default")]
        bucket: Name,
        /// The quantity that the figures are in. `None` for money, and for a count of actions.
        #[serde(default, skip_serializing_if = "is_default")]
        unit: Option<Name>,
        #[serde(default, skip_serializing_if = "is_default")]
        mode: Mode,
    }
    /// The envelopes that an action would touch.
    Status {
        envelopes: BTreeMap<Name, EnvelopeUse>,
        frozen: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        warnings: Vec<String>,
    }
    /// The whole ledger at a glance.
    Overview {
        now: Timestamp,
        policy: Name,
        policy_digest: Digest,
        entries: u64,
        frozen: bool,
        budgets: Vec<Budget>,
        /// What the envelopes and rules in `mode: observe` would have stopped.
        #[serde(default, skip_serializing_if = "is_default")]
        observed: Vec<WouldStop>,
        held: Held,
        /// The oldest holds.
        holds: Vec<Hold>,
        pending: u64,
        /// The latest alerts, the newest first.
        alerts: Vec<RaisedAlert>,
        #[serde(default, skip_serializing_if = "is_default")]
        warnings: Vec<String>,
    }
    /// An envelope, with its fullest buckets.
    Budget {
        name: Name,
        channel: Channel,
        window: String,
        per: Per,
        /// Where `per` is `key`: its fields, as in `agent+labels.customer`.
        #[serde(default, skip_serializing_if = "is_default")]
        key: Option<String>,
        hard: bool,
        #[serde(default, skip_serializing_if = "is_default")]
        mode: Mode,
        /// As the policy has it. A bucket with a grant has another.
        limit: Quantity,
        /// The quantity that it limits. `None` for money, and for a count of actions.
        #[serde(default, skip_serializing_if = "is_default")]
        unit: Option<Name>,
        /// The fullest first. Empty for a per-action ceiling.
        buckets: Vec<EnvelopeUse>,
        /// How many buckets have anything in the window.
        buckets_in_use: u64,
    }
    /// The actions to which an envelope or rule in `mode: observe` would have given a graver verdict.
    WouldStop {
        /// The envelope's name, if it is one.
        #[serde(default, skip_serializing_if = "is_default")]
        envelope: Option<Name>,
        /// The rule's id, if it is one.
        #[serde(default, skip_serializing_if = "is_default")]
        rule: Option<Name>,
        /// The engine's name, if it is neither.
        #[serde(default, skip_serializing_if = "is_default")]
        control: Option<Name>,
        channel: Channel,
        /// The verdict that they would have had.
        verdict: Verdict,
        actions: u64,
        /// What they asked for.
        amount: Amount,
        /// When the first of them came.
        since: Timestamp,
        last_at: Timestamp,
        last_id: Name,
    }
    /// What is held and not yet settled or voided.
    #[derive(Copy, Default)]
    Held {
        count: u64,
        external: Amount,
        internal: Amount,
    }
    /// One open hold.
    Hold {
        id: Name,
        agent: Name,
        channel: Channel,
        amount: Option<Amount>,
        counterparty: Option<Name>,
        tool: Option<Name>,
        claimed: bool,
        since: Timestamp,
        held_seconds: i64,
    }
    /// An envelope's bucket has reached an alert share, or has refused its first action in a window.
    #[serde(deny_unknown_fields)]
    Alert {
        #[serde(default, skip_serializing_if = "is_default")]
        bucket: Name,
        channel: Channel,
        envelope: Name,
        /// What provisional holds reserve besides `used`, if there are any.
        #[serde(default, skip_serializing_if = "is_default")]
        held: Option<Quantity>,
        limit: Quantity,
        /// It is for a refusal, and its `share` is 1.
        #[serde(default, skip_serializing_if = "is_default")]
        refused: bool,
        /// Whether the bucket is made from arguments, so that the journal seals it as it does them.
        #[serde(default, skip_serializing_if = "is_default")]
        sealed: bool,
        share: Fixed,
        /// The quantity that the figures are in. `None` for money, and for a count of actions.
        #[serde(default, skip_serializing_if = "is_default")]
        unit: Option<Name>,
        used: Quantity,
    }
    /// An alert, with the entry that raised it.
    RaisedAlert {
        seq: u64,
        at: Timestamp,
        /// The action that crossed the share.
        id: Name,
        alert: Alert,
    }
    /// A page of what waits for a person.
    Reviews { reviews: Vec<ActionOutcome>, next: Option<String>, }
    /// A page of holds.
    Holds { holds: Vec<Hold>, next: Option<String>, }
    /// A page of alerts.
    Alerts { alerts: Vec<RaisedAlert>, next: Option<String>, }
    /// A page of registered agents.
    Agents { agents: Vec<Agent>, next: Option<String>, }
    /// A page of intents.
    Intents { intents: Vec<IntentUse>, next: Option<String>, }
    /// A page of grants.
    Grants { grants: Vec<GivenGrant>, next: Option<String>, }
    /// A grant, with who gave it and why.
    GivenGrant {
        #[serde(flatten)]
        terms: BudgetGrant,
        status: GrantStatus,
        by: Name,
        reason: Option<String>,
        /// When it was given.
        at: Timestamp,
    }
    /// An intent, and what has been spent under it.
    IntentUse {
        intent: Intent,
        purpose: Option<String>,
        used: Amount,
    }
    /// What an operator's command left in force.
    #[derive(Default)]
    #[serde(default)]
    Done {
        ok: bool,
        repeat: bool,
        #[serde(skip_serializing_if = "is_default")]
        agent: Option<Name>,
        #[serde(skip_serializing_if = "is_default")]
        status: Option<AgentStatus>,
        #[serde(skip_serializing_if = "is_default")]
        intent: Option<Name>,
        #[serde(skip_serializing_if = "is_default")]
        grant: Option<Name>,
        #[serde(skip_serializing_if = "is_default")]
        grant_status: Option<GrantStatus>,
        #[serde(skip_serializing_if = "is_default")]
        frozen: Option<bool>,
        #[serde(skip_serializing_if = "is_default")]
        policy: Option<Name>,
        #[serde(skip_serializing_if = "is_default")]
        policy_digest: Option<Digest>,
        #[serde(skip_serializing_if = "is_default")]
        now: Option<Timestamp>,
    }
}

/// Whether a grant counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum GrantStatus {
    Active,
    /// The policy in force has no envelope that it fits.
    Unused,
    Expired,
    Revoked,
}

impl std::fmt::Display for GrantStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        serde::Serialize::serialize(self, f)
    }
}

impl From<&EnvelopeReading> for EnvelopeUse {
    fn from(reading: &EnvelopeReading) -> Self {
        Self {
            limit: reading.limit,
            used: reading.used,
            headroom: reading.headroom(),
            bucket: reading.bucket.clone(),
            unit: reading.unit.clone(),
            mode: reading.mode,
        }
    }
}

impl Done {
    /// A success, which is a `repeat` if it changed nothing.
    pub fn new(repeat: bool) -> Self {
        Self { ok: true, repeat, ..Self::default() }
    }
}
