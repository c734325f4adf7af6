//! A decision that is known to come from a governor.

use outlay_core_types::{Decision, Digest, Semantics};

/// A [`Decision`] that only [`crate::Governor::decide`] can make, and nobody can change.
#[derive(Debug, PartialEq, Eq)]
pub struct Ruling {
    decision: Decision,
    policy: Digest,
    semantics: Semantics,
}

impl Ruling {
    pub(crate) fn new(decision: Decision, policy: Digest, semantics: Semantics) -> Self {
        Self { decision, policy, semantics }
    }

    /// The decision.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The digest of the policy that it was made under.
    pub fn policy(&self) -> Digest {
        self.policy
    }

    /// The version of the semantics that it was made under.
    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    /// Gives the decision, and drops the proof of who made it.
    pub fn into_decision(self) -> Decision {
        self.decision
    }
}
