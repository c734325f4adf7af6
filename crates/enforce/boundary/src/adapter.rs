//! The contract between the boundary and whatever carries an effect out.

use crate::{Limits, Operation};
use outlay_core_types::{Digest, Json, Request, agent::Failure};
use outlay_ledger::effects::Observation;
use std::time::Duration;

/// Carries operations to one destination.
pub trait Adapter {
    /// The kind of adapter, such as `http`. An approval for one kind is none for another.
    fn kind(&self) -> &str;

    /// The tool that the policy sees.
    fn tool(&self) -> &str;

    /// Where effects go. It is part of each operation and is journalled, so it holds no secret.
    fn destination(&self) -> Json;

    /// Adds what the request would really touch and cost, or refuses it. It has no effect.
    fn describe(&self, request: Request) -> Result<Request, Failure>;

    /// What the operation is for, where that must happen once however it is proposed: one
    /// customer's one refund.
    fn intent_key(&self, _operation: &Operation) -> Option<Json> {
        None
    }

    /// Promises to keep the operation within the limits, or says why it cannot.
    fn accept(&self, _operation: &Operation, limits: &Limits) -> Result<(), Failure> {
        limits.only(&[])
    }

    /// Makes the effect. `absent` promises that nothing happened; when in doubt, say `unknown`.
    fn dispatch(&self, dispatch: Dispatch<'_>) -> Observation;

    /// Asks the destination about an earlier dispatch, and never repeats it. `absent` promises
    /// that the effect has not happened and no longer can: its sender may still be running.
    fn observe(&self, _inquiry: &Inquiry<'_>) -> Observation {
        Observation::unknown("the destination cannot be asked")
    }
}

/// The right to make one effect. Only the boundary builds one, from a claim that succeeded.
#[derive(Debug)]
pub struct Dispatch<'a> {
    pub(crate) operation: &'a Operation,
    pub(crate) effect: Digest,
    pub(crate) limits: Limits,
}

impl<'a> Dispatch<'a> {
    /// The operation that was approved.
    pub fn operation(&self) -> &'a Operation {
        self.operation
    }

    /// The operation's digest. Give it to the destination as the idempotency key.
    pub fn effect(&self) -> Digest {
        self.effect
    }

    /// The limits that the adapter must keep.
    pub fn limits(&self) -> Limits {
        self.limits
    }
}

/// A question about a dispatch whose outcome is not known.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inquiry<'a> {
    /// The operation that was approved.
    pub operation: &'a Operation,
    /// The id that the destination knows the effect by.
    pub effect: Digest,
    /// How long ago the attempt began.
    pub age: Duration,
}
