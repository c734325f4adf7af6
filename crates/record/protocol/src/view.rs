//! The answers that are not about one action.

use crate::{ActionOutcome, parts::growing};
use outlay_core_types::{
    Agent, AgentStatus, Amount, Channel, Digest, EnvelopeReading, Fixed, Intent, Name, Per,
    Quantity, Timestamp, is_default,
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
        hard: bool,
        limit: Quantity,
        /// The fullest first. Empty for a per-action ceiling.
        buckets: Vec<EnvelopeUse>,
        /// How many buckets have anything in the window.
        buckets_in_use: u64,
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
    /// An envelope's bucket has reached its alert share.
    #[serde(deny_unknown_fields)]
    Alert {
        #[serde(default, skip_serializing_if = "is_default")]
        bucket: Name,
        channel: Channel,
        envelope: Name,
        limit: Quantity,
        share: Fixed,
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
        frozen: Option<bool>,
        #[serde(skip_serializing_if = "is_default")]
        policy: Option<Name>,
        #[serde(skip_serializing_if = "is_default")]
        policy_digest: Option<Digest>,
        #[serde(skip_serializing_if = "is_default")]
        now: Option<Timestamp>,
    }
}

impl From<&EnvelopeReading> for EnvelopeUse {
    fn from(reading: &EnvelopeReading) -> Self {
        let EnvelopeReading { limit, used, bucket, .. } = reading;
        Self { limit: *limit, used: *used, headroom: reading.headroom(), bucket: bucket.clone() }
    }
}

impl Done {
    /// A success, which is a `repeat` if it changed nothing.
    pub fn new(repeat: bool) -> Self {
        Self { ok: true, repeat, ..Self::default() }
    }
}
