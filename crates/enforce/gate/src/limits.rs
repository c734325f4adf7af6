//! The constraints that fall to a runner, in the units that it works in.

use crate::Objection;
use outlay_core_types::{Constraints, Fixed, agent::Failure};
use std::time::Duration;

/// The constraints that fall to whoever runs an action. The ledger enforces rate and audit itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The policy's `max_size_mb`, in bytes.
    pub max_bytes: Option<u64>,
    /// The policy's `max_rows`.
    pub max_rows: Option<u64>,
    /// The policy's `timeout_seconds`.
    pub timeout: Option<Duration>,
}

/// A kind of limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// `max_size_mb`
    Size,
    /// `max_rows`
    Rows,
    /// `timeout_seconds`
    Time,
}

impl Limit {
    /// Every kind.
    pub const ALL: &'static [Self] = &[Self::Size, Self::Rows, Self::Time];

    /// Its name in a policy.
    pub fn constraint(self) -> &'static str {
        match self {
            Self::Size => "max_size_mb",
            Self::Rows => "max_rows",
            Self::Time => "timeout_seconds",
        }
    }
}

impl Limits {
    /// Longer time-outs are cut to this, which every clock and socket can hold.
    const LONGEST: Duration = Duration::from_secs(365 * 86_400);

    /// Refuses any limit that is set and is not among those that an adapter enforces.
    pub fn only(&self, enforced: &[Limit]) -> Result<(), Failure> {
        let is_set = |limit: &Limit| match limit {
            Limit::Size => self.max_bytes.is_some(),
            Limit::Rows => self.max_rows.is_some(),
            Limit::Time => self.timeout.is_some(),
        };
        let unenforced = Limit::ALL.iter().find(|limit| is_set(limit) && !enforced.contains(limit));
        let objection = unenforced.map(|limit| Objection::Unenforceable {
            runner: "this adapter",
            constraint: limit.constraint().into(),
        });
        objection.or(self.admits_nothing()).map_or(Ok(()), |objection| Err(objection.into()))
    }

    /// The time that a runner may take, whose own time-out is `longest`.
    pub fn at_most(&self, longest: Duration) -> Duration {
        self.timeout.map_or(longest, |timeout| timeout.min(longest))
    }

    /// Refuses a payload that is larger than the limit.
    pub fn admit_bytes(&self, payload: usize) -> Result<(), Failure> {
        self.too_large(payload).map_or(Ok(()), |objection| Err(objection.into()))
    }

    pub(crate) fn admits_nothing(&self) -> Option<Objection> {
        (self.timeout == Some(Duration::ZERO)).then_some(Objection::Zero(Limit::Time.constraint()))
    }

    pub(crate) fn too_large(&self, bytes: usize) -> Option<Objection> {
        let most =
            self.max_bytes.filter(|&most| u64::try_from(bytes).unwrap_or(u64::MAX) > most)?;
        Some(Objection::TooLarge { bytes, most })
    }
}

impl From<&Constraints> for Limits {
    fn from(constraints: &Constraints) -> Self {
        let millionths = |value: Fixed| u64::try_from(value.millionths()).unwrap_or(u64::MAX);
        let timeout = constraints.timeout_seconds.map(millionths).map(Duration::from_micros);
        Self {
            max_bytes: constraints.max_size_mb.map(millionths),
            max_rows: constraints.max_rows,
            timeout: timeout.map(|timeout| timeout.min(Self::LONGEST)),
        }
    }
}
