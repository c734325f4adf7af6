//! The steps of a decision: ask for tallies, read the envelopes, name each breach.

use crate::{
    Budget, Evaluation, Treasury,
    envelope::{Envelope, Kind},
    evaluate::evaluate_asking,
};
use alloc::{format, string::String, vec::Vec};
use core::slice::Iter;
use outlay_core_types::{
    Action, Case, Engine, EnvelopeReading, FactSpec, Facts, Finding, Findings, Measures, Meter,
    Mode, Name, Needs, Quantity, Reading, Tally, Timestamp, Value, ValueKind, Verdict, control,
};

const BUDGET_OK: FactSpec = FactSpec::new("budget.ok", ValueKind::Bool);
const BLANK: EnvelopeReading =
    EnvelopeReading::new(Name::fixed(""), Name::fixed(""), Quantity::Count(0), None);

impl Engine for Treasury {
    #[inline]
    fn name(&self) -> &'static str {
        control::TREASURY
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[BUDGET_OK]
    }

    fn meters(&self) -> &[Meter] {
        &self.meters
    }

    fn default_asset(&self, channel: outlay_core_types::Channel) -> Option<&Name> {
        Some(self.budget(channel).assets.first())
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        for envelope in self.budget(case.action.channel).touched_by(case.action) {
            match &envelope.kind {
                Kind::Ceiling(_) => {}
                Kind::Earned { settled, disputed, .. } => settled.each_bucket(case, |agent| {
                    needs.bucket(settled, agent, Timestamp::EPOCH);
                    needs.bucket(disputed, agent, Timestamp::EPOCH);
                }),
                Kind::Cumulative(meter) => {
                    needs.buckets(meter, case, envelope.window.start(case.now, &self.zone));
                }
            }
        }
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let budget = self.budget(case.action.channel);
        let Some(readings) = budget.readings(case, tallies) else {
            return out.publish(BUDGET_OK, Reading::<bool>::Unknown);
        };
        let found = budget.evaluate(&readings, case.action);
        let fits = found.breached.is_empty()
            && budget.unlisted_asset(case.action).is_none()
            && budget.unstated(case).all(|(envelope, _)| envelope.mode == Mode::Observe);
        out.measured(BUDGET_OK, fits);
        let name = |reading: &EnvelopeReading| reading.name.clone();
        let (binding, tightest) = (found.binding.map(name), found.tightest.map(name));
        out.envelopes(readings, binding, tightest);
    }

    #[inline]
    fn judge(&self, case: &Case<'_>, tallies: &[Tally], facts: &Facts, out: &mut Findings) {
        let fits = facts.get(BUDGET_OK.name()).measured().and_then(Value::as_bool) == Some(true);
        if !fits || self.budget(case.action.channel).observes {
            self.object(case, tallies, out);
        }
    }
}

impl Treasury {
    #[cold]
    fn object(&self, case: &Case<'_>, tallies: &[Tally], out: &mut Findings) {
        let (action, budget) = (case.action, self.budget(case.action.channel));
        if let Some(asset) = budget.unlisted_asset(action) {
            out.add(budget.assets.refusal(asset, action.channel));
        }
        for (envelope, field) in budget.unstated(case) {
            out.add(envelope.unstated(&field));
        }
        let Some(readings) = budget.readings(case, tallies) else {
            let detail = "what has been spent is not known, so no envelope can admit the action";
            return out.add(Finding::new(Verdict::Reject, "unknown-usage", detail));
        };
        let found = budget.evaluate(&readings, action);
        // The binding breach goes first, as the reason that people are shown.
        let others = found.breached.iter().copied().filter(|&other| Some(other) != found.binding);
        let observed = readings.iter().filter(|reading| {
            reading.mode == Mode::Observe && reading.asked_by(action) > reading.headroom().units()
        });
        for breach in found.binding.into_iter().chain(others).chain(observed) {
            if let Some(envelope) = budget.envelope(breach) {
                out.add(envelope.over_limit(breach, action));
            }
        }
    }
}

impl Budget {
    #[inline]
    fn touched_by(&self, action: &Action) -> impl Iterator<Item = &Envelope> {
        self.envelopes.iter().filter(|envelope| envelope.is_touched_by(action))
    }

    /// Each envelope that requires something which the action does not state, with that field.
    #[inline]
    fn unstated(&self, case: &Case<'_>) -> impl Iterator<Item = (&Envelope, String)> {
        let requiring = self.envelopes.iter().filter(|envelope| envelope.required);
        requiring.filter(|envelope| envelope.filter().passes(case)).filter_map(|envelope| {
            let field = match envelope.is_touched_by(case.action) {
                true => envelope.per.lacking(case),
                false => envelope.unit.as_ref().map(|unit| format!("quantities.{unit}")),
            };
            Some((envelope, field?))
        })
    }

    #[inline]
    fn unlisted_asset<'a>(&self, action: &'a Action) -> Option<&'a Name> {
        action.asset.as_ref().filter(|asset| !self.assets.contains(asset))
    }

    /// One reading for each bucket touched, or `None` unless each need has exactly one tally.
    #[inline]
    fn readings(&self, case: &Case<'_>, tallies: &[Tally]) -> Option<Vec<EnvelopeReading>> {
        let mut readings = Vec::with_capacity(self.envelopes.len());
        let mut tallies = tallies.iter();
        for envelope in self.touched_by(case.action) {
            envelope.push_readings(case, &mut tallies, &mut readings)?;
        }
        if !case.standing.grants.is_empty() {
            for reading in &mut readings {
                reading.apply_grants(case.action.channel, &case.standing.grants, case.now);
            }
        }
        tallies.next().is_none().then_some(readings)
    }

    #[inline]
    fn evaluate<'a>(&self, readings: &'a [EnvelopeReading], action: &Action) -> Evaluation<'a> {
        evaluate_asking(
            readings,
            |reading| reading.asked_by(action),
            |reading| self.envelope(reading).is_some_and(|envelope| envelope.hard),
        )
    }

    fn envelope(&self, reading: &EnvelopeReading) -> Option<&Envelope> {
        self.envelopes.iter().find(|envelope| envelope.name == reading.name)
    }
}

impl Envelope {
    /// Whether the action has what this envelope limits.
    #[inline]
    fn is_touched_by(&self, action: &Action) -> bool {
        match (self.limit, &self.unit) {
            (Quantity::Money(_), _) => action.amount.is_some(),
            (Quantity::Count(_), None) => true,
            (Quantity::Count(_), Some(unit)) => action.quantities.contains_key(unit),
        }
    }

    /// Takes its tallies in the order in which `needs` asked. `None` when they run out.
    #[inline]
    fn push_readings(
        &self,
        case: &Case<'_>,
        tallies: &mut Iter<'_, Tally>,
        readings: &mut Vec<EnvelopeReading>,
    ) -> Option<()> {
        let mut known = true;
        let mut next_tally = || {
            let tally = tallies.next();
            known &= tally.is_some();
            tally.copied().unwrap_or_default()
        };
        match &self.kind {
            Kind::Ceiling(filter) if filter.passes(case) => {
                _ = self.push(readings, &Name::default())
            }
            Kind::Ceiling(_) => {}
            Kind::Earned { steps, settled, .. } => settled.each_bucket(case, |agent| {
                let (settled, disputed) = (next_tally(), next_tally());
                let earned = steps.limit_at(settled, disputed).filter(|_| !agent.is_empty());
                self.push(readings, agent).limit = earned.map_or(self.limit, Quantity::Money);
            }),
            Kind::Cumulative(meter) => meter.each_bucket(case, |bucket| {
                let reading = self.push(readings, bucket);
                reading.used = Some(reading.figure_of(next_tally()));
                reading.sealed = meter.has_sealed_buckets();
            }),
        }
        known.then_some(())
    }

    /// Fills in a blank where it lies: a reading that is built and then moved stalls the processor.
    #[inline(always)]
    fn push<'a>(
        &self,
        readings: &'a mut Vec<EnvelopeReading>,
        bucket: &Name,
    ) -> &'a mut EnvelopeReading {
        let reading = readings.push_mut(BLANK);
        reading.name = self.name.clone();
        reading.limit = self.limit;
        reading.mode = self.mode;
        if self.unit.is_some() {
            reading.unit.clone_from(&self.unit);
        }
        if !bucket.is_empty() {
            reading.bucket = bucket.clone();
        }
        reading
    }
}
