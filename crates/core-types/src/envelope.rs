//! How an envelope stood when an action was decided.

use crate::{Amount, Name, is_default};
use core::fmt;
use serde::{Deserialize, Serialize};

/// What an envelope limits: money, written as a string, or actions, written as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    Money(Amount),
    Count(u64),
}

impl Quantity {
    /// Atomic units, or the count.
    #[inline]
    pub fn units(self) -> u128 {
        match self {
            Self::Money(amount) => amount.atomic(),
            Self::Count(count) => count.into(),
        }
    }

    /// So many units of the same kind.
    #[inline]
    pub fn with_units(self, units: u128) -> Self {
        match self {
            Self::Money(_) => Self::Money(Amount::total(units)),
            Self::Count(_) => Self::Count(u64::try_from(units).unwrap_or(u64::MAX)),
        }
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Money(amount) => amount.fmt(f),
            Self::Count(count) => count.fmt(f),
        }
    }
}

/// One bucket of one envelope, as it stood before the action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EnvelopeReading {
    /// The agent, team, counterparty, resource or run. Empty for a shared bucket.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bucket: Name,
    pub limit: Quantity,
    pub name: Name,
    /// `None` for a per-action ceiling, which accumulates nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used: Option<Quantity>,
}

impl EnvelopeReading {
    #[inline]
    pub const fn new(name: Name, bucket: Name, limit: Quantity, used: Option<Quantity>) -> Self {
        Self { bucket, limit, name, used }
    }

    /// What is left, never below zero.
    #[inline]
    pub fn headroom(&self) -> Quantity {
        let used = self.used.map_or(0, Quantity::units);
        self.limit.with_units(self.limit.units().saturating_sub(used))
    }
}
