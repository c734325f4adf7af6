//! Attempts to carry actions out, and what is then observed of their effects.
//!
//! An `attempt` entry and its claim are one transaction, written before anything is dispatched. So
//! an action has at most one attempt, which is `unknown` until an `observe` entry says otherwise.
//! The entry that closes it and the settlement or void that follows are one transaction too.

mod plan;
mod project;
#[cfg(test)]
mod tests;

pub(crate) use plan::sequel;

pub use outlay_protocol::effects::{
    Attempt, Begin, EffectState, Observation, Observe, Open, Refusal, Source, effect_of,
};
pub use outlay_protocol::parts::{Attempted, Observed};
