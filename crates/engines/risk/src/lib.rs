#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod points;
mod score;
mod table;
mod tesoro;
#[cfg(test)]
mod tests;
mod tuning;

use alloc::vec::Vec;
use outlay_core_types::{
    Case, Channel, Duration, Engine, Event, FactSpec, Facts, Findings, Json, Measures, Meter, Name,
    Needs, Per, Reading, Setting, SettingError, Tally, Timestamp, ValueKind, control,
};
use points::Points;
use score::{History, Parts};
use tuning::Tuning;

const SCORE: FactSpec = FactSpec::new("risk.score", ValueKind::Decimal);
const SIZE: FactSpec = FactSpec::new("risk.size", ValueKind::Decimal);
const NOVELTY: FactSpec = FactSpec::new("risk.novelty", ValueKind::Decimal);
const DEVIATION: FactSpec = FactSpec::new("risk.deviation", ValueKind::Decimal);
const VELOCITY: FactSpec = FactSpec::new("risk.velocity", ValueKind::Decimal);
const REPRICING: FactSpec = FactSpec::new("risk.repricing", ValueKind::Decimal);
const FAILURES: FactSpec = FactSpec::new("risk.failures", ValueKind::Decimal);
const DISPUTED: FactSpec = FactSpec::new("risk.disputed", ValueKind::Bool);
const POINTS: FactSpec = FactSpec::new("risk.points", ValueKind::Integer);

const CHANNEL_METERS: [(Event, Per); 6] = [
    (Event::Allowed, Per::Agent),
    (Event::Settled, Per::Agent),
    (Event::Settled, Per::Counterparty),
    (Event::Voided, Per::Counterparty),
    (Event::Disputed, Per::Counterparty),
    (Event::Settled, Per::Offer),
];

/// Scores an action from 0 to 1 and, where the policy has them, from 0 to 100 points.
#[derive(Clone, Debug)]
pub struct Risk {
    tuning: Tuning,
    points: Option<Points>,
    /// The external channel's, the internal channel's, then those of `like_tesoro` if it is
    /// on, then refusals if the points count them.
    meters: Vec<Meter>,
}

impl Risk {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["risk"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its section from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let section = root.section("risk");
        let tuning = Tuning::read(&section)?;
        let points = section.optional("points", Points::read)?;
        let refusals = points.as_ref().and_then(Points::refusal_window);
        let meters = [Channel::External, Channel::Internal]
            .into_iter()
            .flat_map(|channel| match tuning.like_tesoro {
                true => tesoro::channel_meters(channel),
                false => CHANNEL_METERS.map(|(on, per)| Meter::new(on, Some(channel), per)),
            })
            .chain(tuning.like_tesoro.then(tesoro::spread_meters).into_iter().flatten())
            .chain(refusals.map(|_| Meter::new(Event::Refused, None, Per::Actor)))
            .collect();
        Ok(Self { tuning, points, meters })
    }

    /// Its section in normal form, with every default stated.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        let points = self.points.iter().map(|points| ("points", points.settings()));
        [("risk", Json::object(self.tuning.settings().chain(points)))].into()
    }

    /// The lists of people that its findings may name.
    pub fn approver_lists(&self) -> impl Iterator<Item = &[Name]> {
        self.points.iter().map(Points::approvers).filter(|list| !list.is_empty())
    }
}

impl Engine for Risk {
    #[inline]
    fn name(&self) -> &'static str {
        control::RISK
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[SCORE, SIZE, NOVELTY, DEVIATION, VELOCITY, REPRICING, FAILURES, DISPUTED, POINTS]
    }

    fn meters(&self) -> &[Meter] {
        &self.meters
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        let ([external, internal], rest) = self.meters.as_chunks::<6>() else { return };
        let [pace, usual, settled, voided, disputed, offer] = match case.action.channel {
            Channel::External => external,
            Channel::Internal => internal,
        };
        let (principal, edge) = match self.tuning.like_tesoro {
            // Its windows include their first instant.
            true => (&case.action.agent, case.now.minus(Duration::from_micros(1))),
            // The top of the chain counts all its delegates, so a new sub-agent is no clean slate.
            false => (case.standing.ancestors().last().unwrap_or(&case.action.agent), case.now),
        };
        let usual_since = edge.window_start(self.tuning.usual_window);
        needs.bucket(pace, principal, edge.window_start(self.tuning.velocity_window));
        needs.bucket(usual, principal, usual_since);
        if case.action.counterparty_key.is_some() {
            for meter in [settled, voided, disputed, offer] {
                needs.buckets(meter, case, Timestamp::EPOCH);
            }
        }
        if let Some(meters) = rest.first_chunk() {
            tesoro::needs(meters, case, usual_since, needs);
        }
        let window = self.points.as_ref().and_then(Points::refusal_window);
        if let ([.., refusals], Some(window)) = (rest, window) {
            needs.buckets(refusals, case, case.now.window_start(window));
        }
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let mut tallies = tallies.iter().copied();
        let history = History::take(&mut tallies, case.action.counterparty_key.is_some());
        let mut parts = Parts::of(case.action.amount, &history, &self.tuning);
        if self.tuning.like_tesoro {
            tesoro::revise(&mut parts, case, &history, &mut tallies, &self.tuning);
        }
        out.publish(SCORE, parts.score(&self.tuning));
        out.publish(SIZE, parts.size);
        out.publish(NOVELTY, parts.novelty);
        out.publish(DEVIATION, parts.deviation);
        out.publish(VELOCITY, parts.velocity);
        out.publish(REPRICING, parts.repricing);
        out.publish(FAILURES, parts.failures);
        out.publish(DISPUTED, parts.disputed);
        let points = self.points.as_ref().map(|points| points.sum(case.action, tallies.next()));
        out.publish(POINTS, points.map_or(Reading::Absent, Reading::or_unknown));
    }

    #[inline]
    fn judge(&self, _: &Case<'_>, _: &[Tally], facts: &Facts, out: &mut Findings) {
        if let Some(finding) = self.tuning.thresholds.finding(SCORE, facts, "high-risk") {
            out.add(finding);
        }
        if let Some(points) = &self.points {
            points.judge(facts.get(POINTS.name()).measured().and_then(|sum| sum.as_integer()), out);
        }
    }
}
