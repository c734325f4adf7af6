//! What a call comes to, and the command that records it.

use outlay_core_types::{Amount, Quantities};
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

/// What a call came to, in money and in tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bill {
    /// The money.
    pub charge: Charge,
    /// The tokens that the provider reported. With none, those that were held stay counted.
    pub tokens: Quantities,
}

impl Bill {
    /// What closes the call's action.
    pub fn observation(self) -> Observation {
        let mut observation = match self.charge {
            Charge::Nothing => Observation::new(EffectState::Absent),
            Charge::Reported(cost) => Observation::applied().amount(cost),
            Charge::Estimate(cost) => Observation::applied().amount(cost).estimated(),
        };
        observation.quantities = self.tokens;
        observation
    }
}

impl From<Charge> for Bill {
    fn from(charge: Charge) -> Self {
        Self { charge, tokens: Quantities::new() }
    }
}

/// The quantities of a call that reads and writes so many tokens.
pub(crate) fn token_quantities(input: u64, output: u64) -> Quantities {
    // A provider's absurd count must not keep the call from being settled.
    let count = |(name, count): (&'static str, u64)| (name.into(), count.min(10u64.pow(15)));
    let total = input.saturating_add(output);
    [("input_tokens", input), ("output_tokens", output), ("tokens", total)].map(count).into()
}
