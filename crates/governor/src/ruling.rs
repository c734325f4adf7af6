//! A decision that is known to come from a governor.

use outlay_core_types::{Decision, Digest};

/// A [`Decision`] that only [`crate::Governor::decide`] can make, and nobody can change.
#[derive(Debug, PartialEq, Eq)]
pub struct Ruling {
    decision: Decision,
    policy: Digest,
}

impl Ruling {
    pub(crate) fn new(decision: Decision, policy: Digest) -> Self {
        Self { decision, policy }
    }

    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The digest of the policy that it was made under.
    pub fn policy(&self) -> Digest {
        self.policy
    }

    pub fn into_decision(self) -> Decision {
        self.decision
    }
}
