#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod score;
#[cfg(test)]
mod tests;
mod tuning;

use alloc::vec::Vec;
use outlay_core_types::{
    Case, Channel, Duration, Engine, Event, FactSpec, Facts, Findings, Json, Measures, Meter,
    Needs, Per, Reading, Setting, SettingError, Tally, Timestamp, ValueKind, control,
};
use score::Record;
use tuning::Tuning;

const SCORE: FactSpec = FactSpec::new("trust.score", ValueKind::Decimal);
const COLD_START: FactSpec = FactSpec::new("trust.cold_start", ValueKind::Bool);
const SETTLED: FactSpec = FactSpec::new("counterparty.settled", ValueKind::Integer);
const TOTAL_24H: FactSpec = FactSpec::new("counterparty.total_24h", ValueKind::Decimal);

const DAY: Duration = Duration::from_seconds(86_400);

/// Scores a counterparty from 0 to 1, for the amount at stake.
#[derive(Clone, Debug)]
pub struct Trust {
    tuning: Tuning,
    /// The external channel's, then the internal channel's.
    meters: [[Meter; 4]; 2],
}

impl Trust {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["trust"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its section from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let tuning = Tuning::read(&root.section("trust"))?;
        let meters = [Channel::External, Channel::Internal].map(|channel| {
            if tuning.like_tesoro {
                // One record for both channels, with all that was allowed in the place of voids.
                let events = [Event::Settled, Event::Allowed, Event::Disputed];
                let [settled, allowed, disputed] =
                    events.map(|event| Meter::new(event, None, Per::Counterparty));
                let own = Meter::new(Event::Allowed, Some(channel), Per::Counterparty);
                return [own, settled, allowed, disputed];
            }
            [Event::Allowed, Event::Settled, Event::Voided, Event::Disputed]
                .map(|event| Meter::new(event, Some(channel), Per::Counterparty))
        });
        Ok(Self { tuning, meters })
    }

    /// Its section in normal form, with every default stated.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        [("trust", self.tuning.settings())].into()
    }
}

impl Engine for Trust {
    #[inline]
    fn name(&self) -> &'static str {
        control::TRUST
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[SCORE, COLD_START, SETTLED, TOTAL_24H]
    }

    fn meters(&self) -> &[Meter] {
        self.meters.as_flattened()
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        let [external, internal] = &self.meters;
        let [allowed, settled, voided, disputed] = match case.action.channel {
            Channel::External => external,
            Channel::Internal => internal,
        };
        needs.buckets(allowed, case, case.now.window_start(DAY));
        if let Some(counterparty) = &case.action.counterparty_key {
            for meter in [settled, voided, disputed] {
                needs.bucket(meter, counterparty, Timestamp::EPOCH);
            }
            for age in &self.tuning.ages {
                needs.bucket(settled, counterparty, case.now.window_start(*age));
            }
        }
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let amount = case.action.amount.unwrap_or_default();
        let record = match (&case.action.counterparty_key, tallies) {
            // A record shared by everybody unnamed would lend one's trust to another.
            (None, _) => Some(Record::default()),
            (Some(_), [_, settled, voided, disputed, recent @ ..])
                if recent.len() == self.tuning.ages.len() =>
            {
                Some(Record { settled: *settled, voided: *voided, disputed: *disputed, recent })
            }
            _ => None,
        };
        let settled = record.map(|record| i64::try_from(record.settled.count).unwrap_or(i64::MAX));
        let total = tallies.first().map(|day| day.amount.saturating_add(amount));
        out.publish(SCORE, Reading::or_unknown(record.map(|r| r.score(&self.tuning, amount))));
        out.publish(COLD_START, Reading::or_unknown(settled.map(|count| count == 0)));
        out.publish(SETTLED, Reading::or_unknown(settled));
        out.publish(TOTAL_24H, Reading::or_unknown(total));
    }

    #[inline]
    fn judge(&self, _: &Case<'_>, _: &[Tally], facts: &Facts, out: &mut Findings) {
        if let Some(finding) = self.tuning.thresholds.finding(SCORE, facts, "low-trust") {
            out.add(finding);
        }
    }
}
