//! What a call comes to, and the command that records it.

use outlay_core_types::Amount;
use outlay_protocol::{Command, command::Settle};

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
    /// The command that ends the hold with this id.
    pub fn command(self, id: &str) -> Command {
        let (Self::Reported(amount) | Self::Estimate(amount)) = self else {
            return Command::void(id);
        };
        let mut settle = Settle::new(id, Some(amount));
        settle.estimated = matches!(self, Self::Estimate(_));
        Command::Settle(settle)
    }
}
