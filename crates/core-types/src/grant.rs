//! A change to one bucket's limit, which an operator gives without editing the policy.

use crate::{Channel, EnvelopeReading, Name, Quantity, Timestamp, is_default};
use serde::{Deserialize, Serialize};

/// Another limit, or an addition to the limit, for one bucket of one envelope.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct BudgetGrant {
    /// The bucket, spelt as readings spell it. Empty for the shared one.
    #[serde(skip_serializing_if = "is_default")]
    pub bucket: Name,
    /// The envelope's channel.
    pub channel: Channel,
    /// The envelope's name.
    pub envelope: Name,
    /// The first instant at which it no longer counts.
    #[serde(skip_serializing_if = "is_default")]
    pub expires: Option<Timestamp>,
    /// What it adds to the limit, in every window.
    #[serde(skip_serializing_if = "is_default")]
    pub extra: Option<Quantity>,
    /// Its own name.
    pub grant: Name,
    /// What replaces the envelope's limit.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: Option<Quantity>,
    /// Whether the bucket is made from arguments, so that the journal seals it as it does them.
    #[serde(skip_serializing_if = "is_default")]
    pub sealed: bool,
    /// The quantity that its figure is in. `None` for money, and for a count of actions.
    #[serde(skip_serializing_if = "is_default")]
    pub unit: Option<Name>,
}

impl BudgetGrant {
    /// Whether it has not expired.
    pub fn is_live(&self, now: Timestamp) -> bool {
        self.expires.is_none_or(|expires| now < expires)
    }

    /// Whether it is for this bucket of this envelope. A grant of money does nothing to an envelope
    /// that has been edited to limit tokens, for example.
    pub fn is_for(&self, channel: Channel, reading: &EnvelopeReading) -> bool {
        let is_money = |figure| matches!(figure, Quantity::Money(_));
        (self.channel, &self.envelope, &self.bucket) == (channel, &reading.name, &reading.bucket)
            && self.unit == reading.unit
            && self.limit.or(self.extra).map(is_money) == Some(is_money(reading.limit))
    }
}

impl EnvelopeReading {
    /// Changes the limit by those of `grants`, the oldest first, that are live and for this bucket.
    /// The latest `limit` replaces it, and each `extra` adds to that.
    pub fn apply_grants(&mut self, channel: Channel, grants: &[BudgetGrant], now: Timestamp) {
        let own =
            || grants.iter().filter(|grant| grant.is_live(now) && grant.is_for(channel, self));
        let limit = own().rev().find_map(|grant| grant.limit).unwrap_or(self.limit);
        let extras = own().filter_map(|grant| grant.extra).map(Quantity::units);
        self.limit = limit.with_units(extras.fold(limit.units(), u128::saturating_add));
    }
}
