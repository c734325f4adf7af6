//! The contract between the boundary and whatever carries an effect out.

use crate::{Operation, Warrant};
use outlay_core_types::{Constraints, Digest, Json, Request, agent::Failure};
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
    pub(crate) _warrant: Warrant,
    pub(crate) operation: &'a Operation,
    pub(crate) effect: Digest,
    pub(crate) limits: Limits,
}

impl<'a> Dispatch<'a> {
    pub fn operation(&self) -> &'a Operation {
        self.operation
    }

    /// The operation's digest. Give it to the destination as the idempotency key.
    pub fn effect(&self) -> Digest {
        self.effect
    }

    pub fn limits(&self) -> Limits {
        self.limits
    }
}

/// A question about a dispatch whose outcome is not known.
#[derive(Debug)]
#[non_exhaustive]
pub struct Inquiry<'a> {
    pub operation: &'a Operation,
    pub effect: Digest,
    /// How long ago the attempt began.
    pub age: Duration,
}

/// The constraints that fall to an adapter. The ledger enforces rate and audit itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    pub max_bytes: Option<u64>,
    pub max_rows: Option<u64>,
    pub timeout: Option<Duration>,
}

/// A kind of limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    Size,
    Rows,
    Time,
}

impl Limits {
    /// Longer time-outs are cut to this, which every clock and socket can hold.
    const LONGEST: Duration = Duration::from_secs(365 * 86_400);

    /// Refuses any limit that is set and is not among those that the adapter enforces.
    pub fn only(&self, enforced: &[Limit]) -> Result<(), Failure> {
        let limits = [
            (Limit::Size, "max_size_mb", self.max_bytes.is_some()),
            (Limit::Rows, "max_rows", self.max_rows.is_some()),
            (Limit::Time, "timeout_seconds", self.timeout.is_some()),
        ];
        match limits.into_iter().find(|(limit, _, set)| *set && !enforced.contains(limit)) {
            Some((_, name, _)) => Err(format!("this adapter cannot enforce {name}").into()),
            None if self.timeout == Some(Duration::ZERO) => {
                Err("timeout_seconds is 0, which admits nothing".into())
            }
            None => Ok(()),
        }
    }

    /// Refuses a payload that is larger than the limit.
    pub fn admit_bytes(&self, payload: usize) -> Result<(), Failure> {
        match self.max_bytes {
            Some(most) if u64::try_from(payload).map_or(true, |bytes| bytes > most) => {
                Err(format!("the payload has {payload} bytes, and max_size_mb allows {most}")
                    .into())
            }
            _ => Ok(()),
        }
    }
}

impl From<&Constraints> for Limits {
    fn from(constraints: &Constraints) -> Self {
        let millionths =
            |value: outlay_core_types::Fixed| u64::try_from(value.millionths()).unwrap_or(u64::MAX);
        let timeout = constraints.timeout_seconds.map(millionths).map(Duration::from_micros);
        Self {
            max_bytes: constraints.max_size_mb.map(millionths),
            max_rows: constraints.max_rows,
            timeout: timeout.map(|timeout| timeout.min(Self::LONGEST)),
        }
    }
}
