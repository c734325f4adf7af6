//! How an envelope stood when an action was decided.

use crate::{Action, Amount, Mode, Name, Tally, is_default};
use core::fmt;
use serde::{Deserialize, Serialize};

/// What an envelope limits: money, written as a string, or actions or a named quantity, written as
/// an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Quantity {
    /// An amount of money.
    Money(Amount),
    /// A whole number, such as of actions or tokens.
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
    /// The values of the envelope's key, such as an agent. Empty for a shared bucket.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bucket: Name,
    /// The most that the envelope allows.
    pub limit: Quantity,
    /// Whether the envelope is enforced or only observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Mode,
    /// The envelope's name.
    pub name: Name,
    /// Whether the bucket is made from arguments, so that the journal seals it as it does them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sealed: bool,
    /// The quantity that the figures are in. `None` for money, and for a count of actions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unit: Option<Name>,
    /// `None` for a per-action ceiling, which accumulates nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub used: Option<Quantity>,
}

impl EnvelopeReading {
    /// A reading of one bucket, where `used` is `None` if it could not be measured.
    #[inline]
    pub const fn new(name: Name, bucket: Name, limit: Quantity, used: Option<Quantity>) -> Self {
        Self { bucket, limit, mode: Mode::Enforce, name, sealed: false, unit: None, used }
    }

    /// How many of the limit's units an action asks for.
    #[inline]
    pub fn asked_by(&self, action: &Action) -> u128 {
        match (self.limit, &self.unit) {
            (Quantity::Money(_), _) => action.amount.unwrap_or_default().atomic(),
            (Quantity::Count(_), None) => 1,
            (Quantity::Count(_), Some(unit)) => {
                action.quantities.get(unit).map_or(0, |&n| n.into())
            }
        }
    }

    /// The part of a tally that this envelope limits, in the limit's own kind.
    #[inline]
    pub fn figure_of(&self, tally: Tally) -> Quantity {
        match (self.limit, &self.unit) {
            (Quantity::Money(_), _) => Quantity::Money(tally.amount),
            (Quantity::Count(_), None) => Quantity::Count(tally.count),
            (Quantity::Count(_), Some(_)) => Quantity::Count(tally.quantity()),
        }
    }

    /// What is left, never below zero.
    #[inline]
    pub fn headroom(&self) -> Quantity {
        let used = self.used.map_or(0, Quantity::units);
        self.limit.with_units(self.limit.units().saturating_sub(used))
    }
}
