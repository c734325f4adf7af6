//! The answers that are not about one action.

use crate::{ActionOutcome, parts::growing};
use outlay_core_types::{
    Agent, AgentStatus, Amount, BudgetGrant, Channel, Digest, EnvelopeReading, Fixed, Intent, Mode,
    Name, Per, Quantity, Timestamp, Verdict, is_default,
};
use std::collections::BTreeMap;

growing! {
    /// What one person answered to a review.
    GivenAnswer {
        /// Who answered.
        by: Name,
        /// False for a denial.
        approved: bool,
        /// What the person wrote.
        #[serde(default, skip_serializing_if = "is_default")]
        note: Option<String>,
        /// The issuer and subject that the person signed in as, which a server verified.
        #[serde(default, skip_serializing_if = "is_default")]
        identity: Option<String>,
        /// When they answered.
        at: Timestamp,
    }
    /// One bucket of an envelope.
    EnvelopeUse {
        /// The most that the envelope allows.
        limit: Quantity,
        /// `None` for a per-action ceiling.
        #[serde(default, skip_serializing_if = "is_default")]
        used: Option<Quantity>,
        /// What is left.
        headroom: Quantity,
        /// Empty for a shared bucket.
        #[serde(default, skip_serializing_if = "is_default")]
        bucket: Name,
        /// The quantity that the figures are in. `None` for money, and for a count of actions.
        #[serde(default, skip_serializing_if = "is_default")]
        unit: Option<Name>,
        /// Whether it is enforced or only observed.
        #[serde(default, skip_serializing_if = "is_default")]
        mode: Mode,
        /// From `status`, where the action does not fit: how much of `used` is provisional holds.
        #[serde(default, skip_serializing_if = "is_default")]
        held: Option<Quantity>,
        /// From `status`, where the action does not fit: when the passing of time makes room for it.
        #[serde(default, skip_serializing_if = "is_default")]
        opens: Option<Timestamp>,
    }
    /// The envelopes that an action would touch.
    Status {
        /// Each envelope that applies, by name.
        envelopes: BTreeMap<Name, EnvelopeUse>,
        /// Whether an operator has stopped all actions.
        frozen: bool,
        /// What an operator should know.
        #[serde(default, skip_serializing_if = "is_default")]
        warnings: Vec<String>,
    }
    /// The whole ledger at a glance.
    Overview {
        /// The ledger's time.
        now: Timestamp,
        /// The policy's name.
        policy: Name,
        /// The policy's digest.
        policy_digest: Digest,
        /// How many entries there are.
        entries: u64,
        /// Whether an operator has stopped all actions.
        frozen: bool,
        /// While frozen: who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        frozen_by: Option<Name>,
        /// While frozen: the reason that was given.
        #[serde(default, skip_serializing_if = "is_default")]
        frozen_reason: Option<String>,
        /// While frozen: since when.
        #[serde(default, skip_serializing_if = "is_default")]
        frozen_at: Option<Timestamp>,
        /// Each envelope of the policy.
        budgets: Vec<Budget>,
        /// What the envelopes and rules in `mode: observe` would have stopped.
        #[serde(default, skip_serializing_if = "is_default")]
        observed: Vec<WouldStop>,
        /// What is held and not yet settled.
        held: Held,
        /// The oldest holds.
        holds: Vec<Hold>,
        /// How many actions wait for a person.
        pending: u64,
        /// The latest alerts, the newest first.
        alerts: Vec<RaisedAlert>,
        /// What an operator should know.
        #[serde(default, skip_serializing_if = "is_default")]
        warnings: Vec<String>,
    }
    /// An envelope, with its fullest buckets.
    Budget {
        /// The envelope's name.
        name: Name,
        /// The channel that it is on.
        channel: Channel,
        /// The window that it counts over.
        window: String,
        /// What its buckets are keyed by.
        per: Per,
        /// Where `per` is `key`: its fields, as in `agent+labels.customer`.
        #[serde(default, skip_serializing_if = "is_default")]
        key: Option<String>,
        /// Whether passing it is refused outright, with no review.
        hard: bool,
        /// Whether it is enforced or only observed.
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
        /// The channel that it is on.
        channel: Channel,
        /// The verdict that they would have had.
        verdict: Verdict,
        /// How many actions it would have stopped.
        actions: u64,
        /// What they asked for.
        amount: Amount,
        /// When the first of them came.
        since: Timestamp,
        /// When the last of them was decided.
        last_at: Timestamp,
        /// The id of the last of them.
        last_id: Name,
    }
    /// What is held and not yet settled or voided.
    #[derive(Copy, Default)]
    Held {
        /// How many holds are open.
        count: u64,
        /// The money on the external channel.
        external: Amount,
        /// The money on the internal channel.
        internal: Amount,
    }
    /// One open hold.
    Hold {
        /// The action's id.
        id: Name,
        /// The agent that asked.
        agent: Name,
        /// The channel that the money leaves by.
        channel: Channel,
        /// The amount asked for.
        amount: Option<Amount>,
        /// Who is paid.
        counterparty: Option<Name>,
        /// The tool that runs it.
        tool: Option<Name>,
        /// Whether its one permit has been taken.
        claimed: bool,
        /// When the hold was made.
        since: Timestamp,
        /// How long it has been open.
        held_seconds: i64,
    }
    /// An envelope's bucket has reached an alert share, or has refused its first action in a window.
    #[serde(deny_unknown_fields)]
    Alert {
        /// The bucket that it is about.
        #[serde(default, skip_serializing_if = "is_default")]
        bucket: Name,
        /// The channel that it is on.
        channel: Channel,
        /// The envelope's name.
        envelope: Name,
        /// What provisional holds reserve besides `used`, if there are any.
        #[serde(default, skip_serializing_if = "is_default")]
        held: Option<Quantity>,
        /// The most that the envelope allows.
        limit: Quantity,
        /// It is for a refusal, and its `share` is 1.
        #[serde(default, skip_serializing_if = "is_default")]
        refused: bool,
        /// Whether the bucket is made from arguments, so that the journal seals it as it does them.
        #[serde(default, skip_serializing_if = "is_default")]
        sealed: bool,
        /// The share of the limit that was reached.
        share: Fixed,
        /// The quantity that the figures are in. `None` for money, and for a count of actions.
        #[serde(default, skip_serializing_if = "is_default")]
        unit: Option<Name>,
        /// What had been used.
        used: Quantity,
    }
    /// An alert, with the entry that raised it.
    RaisedAlert {
        /// The entry's number in the journal.
        seq: u64,
        /// When it was raised.
        at: Timestamp,
        /// The action that crossed the share.
        id: Name,
        /// The alert.
        alert: Alert,
    }
    /// A page of what waits for a person.
    Reviews {
        /// The actions that wait for a person.
        reviews: Vec<ActionOutcome>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A page of holds.
    Holds {
        /// The open holds.
        holds: Vec<Hold>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A page of alerts.
    Alerts {
        /// The alerts.
        alerts: Vec<RaisedAlert>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A page of registered agents.
    Agents {
        /// The agents.
        agents: Vec<Agent>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A page of intents.
    Intents {
        /// The intents.
        intents: Vec<IntentUse>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A page of grants.
    Grants {
        /// The grants.
        grants: Vec<GivenGrant>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
    /// A grant, with who gave it and why.
    GivenGrant {
        /// What it gives, to whom, and until when.
        #[serde(flatten)]
        terms: BudgetGrant,
        /// Whether it counts now.
        status: GrantStatus,
        /// Who gave it.
        by: Name,
        /// Why it was given.
        reason: Option<String>,
        /// When it was given.
        at: Timestamp,
    }
    /// An intent, and what has been spent under it.
    IntentUse {
        /// The intent.
        intent: Intent,
        /// What it is for.
        purpose: Option<String>,
        /// What its actions have used.
        used: Amount,
    }
    /// What an operator's command left in force.
    #[derive(Default)]
    #[serde(default)]
    Done {
        /// Always true, since a failure is an error.
        ok: bool,
        /// Whether it was so already, and nothing was recorded.
        repeat: bool,
        /// The agent that the command was about.
        #[serde(skip_serializing_if = "is_default")]
        agent: Option<Name>,
        /// That agent's status now.
        #[serde(skip_serializing_if = "is_default")]
        status: Option<AgentStatus>,
        /// The intent that the command was about.
        #[serde(skip_serializing_if = "is_default")]
        intent: Option<Name>,
        /// The grant that the command was about.
        #[serde(skip_serializing_if = "is_default")]
        grant: Option<Name>,
        /// That grant's status now.
        #[serde(skip_serializing_if = "is_default")]
        grant_status: Option<GrantStatus>,
        /// Whether all actions are stopped now.
        #[serde(skip_serializing_if = "is_default")]
        frozen: Option<bool>,
        /// The name of the policy now in force.
        #[serde(skip_serializing_if = "is_default")]
        policy: Option<Name>,
        /// That policy's digest.
        #[serde(skip_serializing_if = "is_default")]
        policy_digest: Option<Digest>,
        /// The ledger's time now.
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
    /// It counts now.
    Active,
    /// The policy in force has no envelope that it fits.
    Unused,
    /// Its time is over.
    Expired,
    /// Somebody ended it.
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
            held: None,
            opens: None,
        }
    }
}

impl Done {
    /// A success, which is a `repeat` if it changed nothing.
    pub fn new(repeat: bool) -> Self {
        Self { ok: true, repeat, ..Self::default() }
    }
}
