//! What came of handing an operation to the boundary.

use outlay_gate::{Reason, Refused};
use outlay_ledger::{
    ActionOutcome,
    effects::{EffectState, Observation},
};

/// The answer to one delivery.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use = "the operation may not have run"]
pub struct Delivery {
    /// How the delivery ended.
    pub status: Status,
    /// The action as it now stands, with its attempt.
    pub outcome: ActionOutcome,
}

/// Whether this delivery reached the adapter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It did, and the adapter reported this.
    Dispatched(Observation),
    /// Another delivery took it. The outcome's attempt says how that went.
    Duplicate,
    /// It waits for a person. Deliver it again once they have answered.
    Pending,
    /// It is allowed and stays held, but may not run now: a freeze, a revocation, the rate limit.
    Stopped(String),
    /// It will never run.
    Refused(String),
}

impl Delivery {
    /// Whether the effect is known to have happened, by this delivery or an earlier one.
    pub fn is_applied(&self) -> bool {
        let recorded = self.outcome.attempt.as_ref().map(|attempt| attempt.state);
        recorded == Some(EffectState::Applied)
            || matches!(&self.status, Status::Dispatched(seen) if seen.state == EffectState::Applied)
    }

    /// An action that this delivery may not take.
    pub(crate) fn not_taken(refused: Refused) -> Self {
        let status = match refused.reason {
            Reason::Duplicate => Status::Duplicate,
            Reason::Stopped(_) => Status::Stopped(refused.to_string()),
            _ => Status::Refused(refused.to_string()),
        };
        Self { status, outcome: refused.outcome }
    }
}
