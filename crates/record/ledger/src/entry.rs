//! What the journal stores. Fields stand in alphabetical order, which makes their JSON canonical.
//!
//! Arguments and free text are not part of a body's JSON: they are sealed beside it.

use crate::effects::{Attempted, Observed};
use crate::view::Alert;
use outlay_core_types::{
    Agent, Amount, BudgetGrant, Decision, Digest, Intent, Json, Meter, MeterId, Name, Quantities,
    Request, Semantics, Snapshot, Standing, Timestamp, is_default,
};
use outlay_governor::Ruling;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

macro_rules! bodies {
    ($($(#[$doc:meta])* $kind:literal => $variant:ident($fields:ty),)+) => {
        /// What an entry records.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Body { $($(#[$doc])* $variant($fields),)+ }

        impl Body {
            /// The entry's `kind`.
            pub fn kind(&self) -> &'static str {
                match self { $(Self::$variant(_) => $kind,)+ }
            }

            pub(crate) fn write(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
                match self { $(Self::$variant(fields) => serde_json::to_writer(out, fields),)+ }
            }

            /// `None` for a kind that this version does not know.
            pub(crate) fn read(kind: &str, text: &str) -> Option<serde_json::Result<Self>> {
                match kind {
                    $($kind => Some(serde_json::from_str(text).map(Self::$variant)),)+
                    _ => None,
                }
            }
        }
    };
}

bodies! {
    /// A policy came into force.
    "policy" => Policy(PolicyChange),
    /// An action was decided.
    "authorize" => Authorize(Box<Authorized>),
    /// A person approved, and the action was decided again.
    "approve" => Approve(Box<Approved>),
    /// A person denied a pending action.
    "deny" => Deny(Denied),
    /// A pending action ran out of time.
    "expire" => Expire(About),
    /// An action's one permit was taken.
    "claim" => Claim(About),
    /// An action's real cost was recorded.
    "settle" => Settle(Settled),
    /// A hold was freed.
    "void" => Void(About),
    /// A payment was disputed.
    "dispute" => Dispute(About),
    /// Money came back.
    "refund" => Refund(Refunded),
    /// An attempt at an action began, or was refused.
    "attempt" => Attempt(Attempted),
    /// Somebody said how an attempt ended.
    "observe" => Observe(Observed),
    /// Spend that another tool allowed was brought in.
    "import" => Import(Box<Imported>),
    /// An agent was registered.
    "register_agent" => RegisterAgent(Agent),
    /// An agent was suspended.
    "suspend_agent" => SuspendAgent(AboutAgent),
    /// A suspended agent may act again.
    "resume_agent" => ResumeAgent(AboutAgent),
    /// An agent was revoked for good.
    "revoke_agent" => RevokeAgent(AboutAgent),
    /// An intent was declared.
    "declare_intent" => DeclareIntent(Declared),
    /// An intent was withdrawn.
    "revoke_intent" => RevokeIntent(AboutIntent),
    /// A grant was given.
    "grant" => Grant(Box<Granted>),
    /// A grant was ended.
    "revoke_grant" => RevokeGrant(GrantRevoked),
    /// All actions were stopped.
    "freeze" => Freeze(Explained),
    /// Actions may run again.
    "thaw" => Thaw(Explained),
    /// The ledger's time was set back.
    "reset_clock" => ResetClock(ClockReset),
    /// The sealed values of actions were removed from their entries.
    "erase" => Erase(Erased),
}

impl Body {
    /// The id of the action that it is about.
    pub fn id(&self) -> Option<&Name> {
        match self {
            Self::Authorize(body) => body.request.id.as_ref(),
            Self::Import(body) => body.request.id.as_ref(),
            Self::Approve(body) => Some(&body.id),
            Self::Deny(Denied { id, .. })
            | Self::Expire(About { id })
            | Self::Claim(About { id })
            | Self::Void(About { id })
            | Self::Dispute(About { id })
            | Self::Attempt(Attempted { id, .. })
            | Self::Observe(Observed { id, .. })
            | Self::Settle(Settled { id, .. })
            | Self::Refund(Refunded { id, .. }) => Some(id),
            _ => None,
        }
    }

    /// The request that it holds, if it is an action's first entry.
    pub fn request(&self) -> Option<&Request> {
        match self {
            Self::Authorize(body) => Some(&body.request),
            Self::Import(body) => Some(&body.request),
            _ => None,
        }
    }

    pub(crate) fn request_mut(&mut self) -> Option<&mut Request> {
        match self {
            Self::Authorize(body) => Some(&mut body.request),
            Self::Import(body) => Some(&mut body.request),
            _ => None,
        }
    }

    /// The decision that it holds.
    pub fn ruling(&self) -> Option<&Ruled> {
        match self {
            Self::Authorize(body) => Some(&body.ruling),
            Self::Approve(body) => Some(&body.ruling),
            _ => None,
        }
    }

    /// The operator who gave its command, where naming one is optional.
    pub fn operator(&self) -> Option<&Name> {
        match self {
            Self::Freeze(it) | Self::Thaw(it) => it.by.as_ref(),
            Self::SuspendAgent(it) | Self::ResumeAgent(it) | Self::RevokeAgent(it) => {
                it.by.as_ref()
            }
            Self::ResetClock(ClockReset { by, .. })
            | Self::Policy(PolicyChange { by, .. })
            | Self::RegisterAgent(Agent { by, .. })
            | Self::DeclareIntent(Declared { by, .. })
            | Self::RevokeIntent(AboutIntent { by, .. })
            | Self::RevokeGrant(GrantRevoked { by, .. })
            | Self::Refund(Refunded { by, .. }) => by.as_ref(),
            _ => None,
        }
    }

    /// The alerts that it raised.
    pub fn alerts(&self) -> &[Alert] {
        match self {
            Self::Authorize(body) => &body.alerts,
            Self::Approve(body) => &body.alerts,
            Self::Settle(body) => &body.alerts,
            _ => &[],
        }
    }
}

macro_rules! stored {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }
    )+};
}

stored! {
    /// A policy comes into force.
    PolicyChange {
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The policy's digest.
        digest: Digest,
        /// Only in the first entry with this digest.
        #[serde(default, skip_serializing_if = "is_default")]
        document: Option<Json>,
        /// The custom engines that decide with it.
        #[serde(default, skip_serializing_if = "is_default")]
        engines: Vec<Name>,
        /// The counters that are kept from here on.
        meters: Vec<Meter>,
        /// The version of the semantics that decides from here on.
        semantics: Semantics,
        /// The digest of the policy file, as it was last loaded.
        #[serde(default, skip_serializing_if = "is_default")]
        source: Option<Digest>,
    }
    /// A decision with all that re-derives it, but for the request and the entry's time.
    Ruled {
        /// What was decided.
        decision: Decision,
        /// The digest of the policy that decided.
        policy: Digest,
        /// The version of the semantics that decided.
        semantics: Semantics,
        /// Everything that the engines read of the ledger.
        snapshot: Snapshot,
    }
    /// An action was decided.
    Authorized {
        /// The advisor's words.
        #[serde(skip)]
        advice: Option<String>,
        /// The alerts that it raised.
        #[serde(default, skip_serializing_if = "is_default")]
        alerts: Vec<Alert>,
        /// Verbatim, with its id and its agent's fixed labels filled in.
        request: Request,
        /// The decision, and what it was made from.
        ruling: Ruled,
    }
    /// A person approved.
    Approved {
        /// The alerts that it raised.
        #[serde(default, skip_serializing_if = "is_default")]
        alerts: Vec<Alert>,
        /// The person who approved.
        by: Name,
        /// The action's id.
        id: Name,
        /// The issuer and subject that the person signed in as.
        #[serde(default, skip_serializing_if = "is_default")]
        identity: Option<String>,
        /// What the person wrote.
        #[serde(skip)]
        note: Option<String>,
        /// What came of the approval.
        result: Approval,
        /// The decision on the state at the time of the approval.
        ruling: Ruled,
    }
    /// A person denied.
    Denied {
        /// The person who denied it.
        by: Name,
        /// The action's id.
        id: Name,
        /// The issuer and subject that the person signed in as.
        #[serde(default, skip_serializing_if = "is_default")]
        identity: Option<String>,
        /// What the person wrote.
        #[serde(skip)]
        note: Option<String>,
    }
    /// Names an action.
    About {
        /// The action's id.
        id: Name,
    }
    /// An action's real cost.
    Settled {
        /// The alerts that it raised.
        #[serde(default, skip_serializing_if = "is_default")]
        alerts: Vec<Alert>,
        /// What it really cost, if that was stated.
        #[serde(default, skip_serializing_if = "is_default")]
        amount: Option<Amount>,
        /// Whether the amount is a bound, since the real cost is not known.
        #[serde(default, skip_serializing_if = "is_default")]
        estimated: bool,
        /// The action's id.
        id: Name,
        /// Those that the settlement stated. Any other stays as held.
        #[serde(default, skip_serializing_if = "is_default")]
        quantities: Quantities,
    }
    /// Money came back.
    Refunded {
        /// How much came back.
        amount: Amount,
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The action's id.
        id: Name,
        /// The caller's key, by which a repeat is told from a second refund.
        #[serde(default, skip_serializing_if = "is_default")]
        key: Option<Name>,
    }
    /// An action that another tool allowed.
    Imported {
        /// The agent and its ancestors, as they then stood.
        #[serde(default, skip_serializing_if = "is_default")]
        lineage: Vec<Agent>,
        /// The action.
        request: Request,
        /// The version under which its request is spelt for the counters.
        #[serde(default = "Semantics::first", skip_serializing_if = "Semantics::is_first")]
        semantics: Semantics,
        /// The tool that allowed it.
        source: Name,
    }
    /// Names an agent.
    AboutAgent {
        /// The agent's name.
        agent: Name,
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// An intent was declared.
    Declared {
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The intent.
        intent: Intent,
        /// What it is for.
        #[serde(skip)]
        purpose: Option<String>,
    }
    /// Names an intent.
    AboutIntent {
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The intent's name.
        intent: Name,
    }
    /// A grant was given.
    Granted {
        /// Who gave it.
        by: Name,
        /// What it gives, to whom, and until when.
        grant: BudgetGrant,
        /// Why it was given.
        #[serde(skip)]
        reason: Option<String>,
    }
    /// A grant was ended.
    GrantRevoked {
        /// Who ended it.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The grant's id.
        grant: Name,
        /// Why it was ended.
        #[serde(skip)]
        reason: Option<String>,
    }
    /// The sealed values of actions were removed from every earlier entry about them.
    Erased {
        /// The actions.
        actions: Vec<ErasedAction>,
        /// Who erased them.
        by: Name,
        /// Why they were erased.
        #[serde(skip)]
        reason: Option<String>,
    }
    /// An erased action, with what the ledger's totals still need of its sealed values.
    ErasedAction {
        /// Each of its alerts with a sealed bucket: the entry, its place among that entry's alerts,
        /// and a digest of its channel, envelope and bucket.
        #[serde(default, skip_serializing_if = "is_default")]
        alerts: Vec<(u64, usize, Digest)>,
        /// If it had arguments: its buckets in each meter that reads them. A bucket that is made from
        /// arguments stands as its digest.
        #[serde(default, skip_serializing_if = "is_default")]
        counted: Option<BTreeMap<MeterId, Vec<Name>>>,
        /// The action's id.
        id: Name,
    }
    /// An operator's reason.
    Explained {
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// What the operator wrote.
        #[serde(skip)]
        reason: Option<String>,
    }
    /// The ledger's time went back to this entry's.
    ClockReset {
        /// Who did it, if they were named.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
        /// The ledger's time before the reset.
        from: Timestamp,
        /// What the operator wrote.
        #[serde(skip)]
        reason: Option<String>,
    }
}

/// What came of an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Approval {
    /// It counts, and more people must approve.
    Counted,
    /// It made the quorum, and the action is held.
    Held,
    /// There is a finding that nobody was shown, so the votes are cleared.
    NewFinding,
    /// The action is now a REJECT.
    Refused,
}

impl Ruled {
    /// The one way in which a decision reaches the journal.
    pub(crate) fn new(ruling: Ruling, snapshot: Snapshot) -> Self {
        Self {
            policy: ruling.policy(),
            semantics: ruling.semantics(),
            decision: ruling.into_decision(),
            snapshot,
        }
    }
}

impl Imported {
    /// What stands in for a decision wherever an imported action is shown or counted.
    pub(crate) fn stand_in(&self) -> Ruled {
        let mut decision =
            Decision::new(self.request.asset.clone().unwrap_or_default(), Default::default());
        (decision.verdict, decision.control) =
            (outlay_core_types::Verdict::Approve, "import".into());
        decision.intents.extend(self.request.intent.clone());
        let mut standing = Standing::default();
        standing.lineage.clone_from(&self.lineage);
        let mut snapshot = Snapshot::default();
        snapshot.standing = standing;
        Ruled { decision, policy: Digest::default(), semantics: self.semantics, snapshot }
    }
}
