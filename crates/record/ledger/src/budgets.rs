//! The questions about budgets: how buckets stand, what was observed, and which grants there are.

use crate::command::Page;
use crate::entry::Body;
use crate::plan::Planner;
use crate::state::{Given, keys};
use crate::view::{self, Budget, EnvelopeUse, GrantStatus, Status, WouldStop};
use crate::{Error, Result, respond};
use outlay_core_types::{
    EnvelopeReading, Json, Keyword, Meter, Mode, Name, Per, Quantity, Request, Timestamp, Window,
};
use outlay_governor::EnvelopeSpec;
use outlay_protocol::parts;
use std::{cmp::Reverse, slice};

impl Planner<'_, '_> {
    /// An amount or a quantity that the action lacks is taken as zero, so that its envelopes are
    /// shown too.
    pub(crate) fn status(&mut self, request: &Request, warnings: Vec<String>) -> Result<Status> {
        request.check()?;
        let mut request = request.clone();
        self.add_fixed_labels(&mut request)?;
        let mut action = self.action(&request)?;
        if let Some(error) = action.bad_amount {
            return Err(Error::invalid(format!("amount: {error}")));
        }
        action.amount.get_or_insert_default();
        let specs = self.governor()?.envelopes(self.now);
        for unit in specs.iter().filter_map(|spec| spec.unit.clone()) {
            action.quantities.entry(unit).or_default();
        }
        let standing = self.books.standing(&action, self.now)?;
        let decision = self.decide(&action, standing, None)?.decision;
        let mut envelopes = respond::tightest_buckets(&decision.envelopes);
        let lacks_room = |it: &&EnvelopeReading| it.asked_by(&action) > it.headroom().units();
        for reading in decision.envelopes.iter().filter(lacks_room) {
            let spec =
                specs.iter().find(|it| it.channel == action.channel && it.name == reading.name);
            let shown = envelopes.get_mut(&reading.name).filter(|it| it.bucket == reading.bucket);
            if let (Some(spec @ EnvelopeSpec { meter: Some(meter), .. }), Some(shown)) =
                (spec, shown)
            {
                let held = self.books.provisionally_held(meter, &reading.bucket, spec.since)?;
                shown.held = (held.count > 0).then(|| reading.figure_of(held));
                shown.opens = self.opening(spec, meter, reading, reading.asked_by(&action))?;
            }
        }
        Ok(parts::Status { envelopes, frozen: self.books.summary.frozen, warnings }.into())
    }

    /// When a bucket will have room for so many units, if nothing more is spent.
    fn opening(
        &mut self,
        envelope: &EnvelopeSpec,
        meter: &Meter,
        reading: &EnvelopeReading,
        asked: u128,
    ) -> Result<Option<Timestamp>> {
        let Some(spare) = reading.limit.units().checked_sub(asked) else { return Ok(None) };
        let Window::Rolling(length) = envelope.span else { return Ok(envelope.until) };
        // Finds the last instant whose spend has to leave the window.
        let (mut early, mut late) = (envelope.since.micros(), self.now.micros().saturating_add(1));
        while late - early > 1 {
            let middle = early.midpoint(late);
            let tally =
                self.books.tally(meter.id(), &reading.bucket, Timestamp::from_micros(middle))?;
            if reading.figure_of(tally).units() > spare {
                early = middle;
            } else {
                late = middle;
            }
        }
        Ok(Some(Timestamp::from_micros(early).plus(length)))
    }

    /// How one bucket of an envelope stands, with its grants.
    pub(crate) fn reading(
        &mut self,
        envelope: &EnvelopeSpec,
        bucket: Name,
    ) -> Result<EnvelopeReading> {
        let mut reading = envelope.reading(bucket);
        if let Some(meter) = &envelope.meter {
            let tally = self.books.tally(meter.id(), &reading.bucket, envelope.since)?;
            reading.used = Some(reading.figure_of(tally));
        }
        self.apply_grants(envelope, &mut reading)?;
        Ok(reading)
    }

    fn apply_grants(&mut self, envelope: &EnvelopeSpec, to: &mut EnvelopeReading) -> Result<()> {
        let grants = self.books.grants_for(envelope.channel, slice::from_ref(to), self.now)?;
        to.apply_grants(envelope.channel, &grants, self.now);
        Ok(())
    }

    /// An envelope with at most `rows` of its buckets, those that have used the most.
    pub(crate) fn budget(&mut self, envelope: &EnvelopeSpec, rows: usize) -> Result<Budget> {
        let keep_fullest = |buckets: &mut Vec<EnvelopeReading>| {
            buckets.sort_by_key(|bucket| Reverse(bucket.used.map(Quantity::units)));
            buckets.truncate(rows);
        };
        let (mut buckets, mut buckets_in_use) = (Vec::new(), 0);
        if let Some(meter) = &envelope.meter {
            self.books.each_tally(meter.id(), envelope.since, |bucket, tally| {
                let mut reading = envelope.reading(bucket);
                reading.used = Some(reading.figure_of(tally));
                buckets.push(reading);
                buckets_in_use += 1;
                if buckets.len() > 16 * rows {
                    keep_fullest(&mut buckets);
                }
            })?;
            keep_fullest(&mut buckets);
            for reading in &mut buckets {
                if reading.sealed {
                    reading.bucket = self.books.unseal_bucket(meter, reading.bucket.clone())?;
                }
                self.apply_grants(envelope, reading)?;
            }
            if buckets.is_empty() {
                buckets.push(self.reading(envelope, Name::default())?);
            }
        }
        let per = envelope.meter.as_ref().map_or(Per::All, |meter| meter.per());
        Ok(parts::Budget {
            name: envelope.name.clone(),
            channel: envelope.channel,
            window: envelope.window.clone(),
            per,
            key: (per == Per::Key).then(|| envelope.key.to_string()),
            hard: envelope.hard,
            mode: envelope.mode,
            limit: envelope.limit,
            unit: envelope.unit.clone(),
            buckets: buckets.iter().map(EnvelopeUse::from).collect(),
            buckets_in_use,
        }
        .into())
    }

    /// The totals of the envelopes and rules that the policy still has in `mode: observe`.
    pub(crate) fn observed(
        &mut self,
        envelopes: &[EnvelopeSpec],
        policy: &Json,
    ) -> Result<Vec<WouldStop>> {
        let rules = policy.get("rules").and_then(Json::as_array).unwrap_or_default();
        self.books.observed(|total| match (&total.envelope, &total.rule) {
            (Some(name), _) => envelopes.iter().any(|it| {
                it.name == *name && it.channel == total.channel && it.mode == Mode::Observe
            }),
            (_, Some(id)) => rules.iter().any(|rule| {
                let text = |key| rule.get(key).and_then(Json::as_str);
                text("id") == Some(id) && text("mode") == Some(Mode::Observe.as_str())
            }),
            _ => true,
        })
    }

    pub(crate) fn grants(&mut self, page: &Page) -> Result<view::Grants> {
        let (given, next) = self.page::<Given>(keys::GRANTS, page)?;
        let envelopes = self.governor()?.envelopes(self.now);
        let mut grants = Vec::new();
        for given in given {
            let fits = |envelope: &EnvelopeSpec| {
                let bucket = &given.terms.bucket;
                envelope.key.bucket(bucket).is_some()
                    && given.terms.is_for(envelope.channel, &envelope.reading(bucket.clone()))
            };
            let status = match given.status(self.now) {
                GrantStatus::Active if !envelopes.iter().any(fits) => GrantStatus::Unused,
                status => status,
            };
            let entry = self.books.entry(given.seq)?;
            let reason = if let Body::Grant(body) = entry.body { body.reason } else { None };
            let Given { terms, by, .. } = given;
            grants.push(parts::GivenGrant { terms, status, by, reason, at: entry.at }.into());
        }
        Ok(parts::Grants { grants, next }.into())
    }
}
