//! What a call comes to, and the command that records it.

use outlay_core_types::Amount;
use outlay_protocol::effects::{EffectState, Observation};

/// How a call's hold ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charge {
    /// The provider refused the call, or never got it.
    Nothing,
    /// The cost of the usage that the provider reported.
    Reported(Amount),
    /// The cost is not known. This is at least the whole hold.
    Estimate(Amount),
}

impl Charge {
    /// What closes the call's action.
    pub fn observation(self) -> Observation {
        match self {
            Self::Nothing => Observation::new(EffectState::Absent),
            Self::Reported(cost) => Observation::applied().amount(cost),
            Self::Estimate(cost) => Observation::applied().amount(cost).estimated(),
        }
    }
}
