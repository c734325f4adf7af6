//! Which alerts a command raises.
//!
//! Each share of a limit is raised once for a bucket and window, and so is the first refusal. What
//! provisional holds reserve is not spend, so it is taken off a bucket's use.

mod version_1;

use super::Planner;
use crate::Result;
use crate::entry::{Ruled, Settled};
use crate::state::{Raised, Tracked};
use crate::view::Alert;
use outlay_core_types::{
    Action, Change, Channel, EnvelopeReading, Event, Fixed, Mode, Quantity, Request, Verdict,
};
use outlay_governor::EnvelopeSpec;
use outlay_protocol::parts;

/// How a command changes one bucket.
struct Step<'a> {
    envelope: &'a EnvelopeSpec,
    /// The bucket before the command.
    reading: &'a EnvelopeReading,
    /// What provisional holds reserve of it once the command has run.
    held: u128,
    /// What was spent before the command and after it.
    before: u128,
    after: u128,
}

impl Planner<'_, '_> {
    /// For an action that now gets `verdict`: it is held, refused, or left to wait.
    pub(super) fn decision_alerts(
        &mut self,
        request: &Request,
        action: &Action,
        ruling: &Ruled,
        verdict: Verdict,
    ) -> Result<Vec<Alert>> {
        let governor = self.governor()?;
        let lowest = governor.alert_share();
        if !ruling.semantics.has(Change::AlertsOnce) {
            return Ok(version_1::on_decision(action, &ruling.decision, verdict, lowest));
        }
        let may_alert = |reading: &&EnvelopeReading| {
            let Some(used) = reading.used else { return false };
            let asked = reading.asked_by(action);
            match verdict {
                Verdict::Approve => {
                    !request.provisional
                        && reaches(used.units().saturating_add(asked), reading.limit, lowest)
                }
                Verdict::Reject => {
                    reading.mode == Mode::Enforce && asked > reading.headroom().units()
                }
                Verdict::Review | Verdict::Escalate => false,
            }
        };
        let (mut alerts, mut envelopes) = (Vec::new(), None);
        for reading in ruling.decision.envelopes.iter().filter(may_alert) {
            let envelopes = envelopes.get_or_insert_with(|| governor.envelopes(self.now));
            let is_it =
                |it: &&EnvelopeSpec| it.channel == action.channel && it.name == reading.name;
            let Some(envelope) = envelopes.iter().find(is_it) else { continue };
            let raised = self.raised_in_window(envelope, reading)?;
            if verdict == Verdict::Approve {
                let step = self.step(envelope, reading, reading.asked_by(action))?;
                alerts.extend(step.share_alerts(&raised));
            } else if envelope.hard && !raised.iter().any(|it| it.is_refusal_at(reading.limit)) {
                let mut alert = self.step(envelope, reading, 0)?.alert(Fixed::ONE);
                alert.refused = true;
                alerts.push(alert);
            }
        }
        Ok(alerts)
    }

    /// For a settlement that adds to what has been spent. A bad policy never stops a settlement: it
    /// only goes without alerts.
    pub(super) fn settlement_alerts(
        &mut self,
        action: &Tracked,
        settled: &Settled,
    ) -> Result<Vec<Alert>> {
        let Ok(governor) = self.governor() else { return Ok(Vec::new()) };
        if !governor.semantics().has(Change::AlertsOnce) {
            return self.overrun_alerts(&governor, action, settled.amount.unwrap_or_default());
        }
        let is_provisional = action.is_provisionally_held();
        let is_overrun = settled.amount > action.action().amount || !settled.quantities.is_empty();
        if !is_provisional && !is_overrun {
            return Ok(Vec::new());
        }
        let after = action.as_settled(settled);
        let allowed_at = action.time_of(Event::Allowed).unwrap_or_default();
        let mut alerts = Vec::new();
        // An action counts only in the windows that still reach back to when it was allowed.
        for envelope in governor.envelopes(self.now).iter().filter(|it| it.since <= allowed_at) {
            let Some(meter) = &envelope.meter else { continue };
            for bucket in action.buckets_in(meter) {
                let reading = self.reading(envelope, bucket)?;
                let weight = |action: &Tracked| reading.figure_of(action.weight_in(meter)).units();
                let (from, to) = (weight(action), weight(&after));
                let more = if is_provisional { to } else { to.saturating_sub(from) };
                let at_most = reading.used.map_or(0, Quantity::units).saturating_add(more);
                if more == 0 || !reaches(at_most, reading.limit, governor.alert_share()) {
                    continue;
                }
                let mut step = self.step(envelope, &reading, more)?;
                if is_provisional {
                    step.held = step.held.saturating_sub(from);
                }
                alerts.extend(step.share_alerts(&self.raised_in_window(envelope, &reading)?));
            }
        }
        Ok(alerts)
    }

    fn raised_in_window(
        &mut self,
        envelope: &EnvelopeSpec,
        reading: &EnvelopeReading,
    ) -> Result<Vec<Raised>> {
        let mut raised = self.books.raised(envelope.channel, &reading.name, &reading.bucket)?;
        // An alert is in the future only after the clock has been reset.
        raised.retain(|raised| (envelope.since..=self.now).contains(&raised.at));
        Ok(raised)
    }

    /// The step of a command that spends `more` units.
    fn step<'a>(
        &mut self,
        envelope: &'a EnvelopeSpec,
        reading: &'a EnvelopeReading,
        more: u128,
    ) -> Result<Step<'a>> {
        let held = match &envelope.meter {
            Some(meter) => self.books.provisionally_held(meter, &reading.bucket, envelope.since)?,
            None => Default::default(),
        };
        let held = reading.figure_of(held).units();
        let before = reading.used.map_or(0, Quantity::units).saturating_sub(held);
        Ok(Step { envelope, reading, held, before, after: before.saturating_add(more) })
    }
}

impl Step<'_> {
    /// An alert for each share that the bucket has reached, unless it is among `raised`. After the
    /// limit has gone up, a share is raised again when the new limit's share is crossed.
    fn share_alerts(&self, raised: &[Raised]) -> Vec<Alert> {
        let limit = self.reading.limit;
        let is_due = |&share: &Fixed| {
            let is_crossed = !reaches(self.before, limit, share);
            let earlier = raised.iter().find(|raised| raised.share == Some(share));
            reaches(self.after, limit, share)
                && earlier.is_none_or(|it| is_crossed && it.limit.units() < limit.units())
        };
        let shares = self.envelope.alert_shares.iter().copied();
        shares.filter(is_due).map(|share| self.alert(share)).collect()
    }

    fn alert(&self, share: Fixed) -> Alert {
        let mut alert = alert(self.envelope.channel, self.reading, share, self.after);
        alert.held = (self.held > 0).then(|| self.reading.limit.with_units(self.held));
        alert
    }
}

fn reaches(used: u128, limit: Quantity, share: Fixed) -> bool {
    used.saturating_mul(Fixed::ONE.millionths()) >= limit.units().saturating_mul(share.millionths())
}

fn alert(channel: Channel, reading: &EnvelopeReading, share: Fixed, used: u128) -> Alert {
    Alert::from(parts::Alert {
        bucket: reading.bucket.clone(),
        channel,
        envelope: reading.name.clone(),
        held: None,
        limit: reading.limit,
        refused: false,
        sealed: reading.sealed,
        share,
        unit: reading.unit.clone(),
        used: reading.limit.with_units(used),
    })
}
