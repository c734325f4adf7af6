//! The model's alerts: at four fifths of a limit, and at a hard limit's first refusal.

use crate::judge::buckets;
use crate::model::{Model, Modelled};
use crate::plan::{Envelope, Window};
use outlay::State;

/// An envelope's name, and whether it tells of a refusal.
pub(crate) type Alert = (String, bool);

/// Whether the channel is internal, and the bucket.
type Place = (bool, String);

pub(crate) struct Raised {
    alert: Alert,
    place: Place,
    at: i64,
    limit: u128,
}

impl Model {
    /// Raises what is due for a step of an action, while the model still has it as it was `before`.
    pub(crate) fn raise_for(&mut self, before: Option<&Modelled>, after: &Modelled) {
        match (before.map_or(State::Pending, |before| before.state), after.state) {
            (State::Pending, state @ (State::Held | State::Refused)) => {
                self.raise(after, state == State::Refused, |_, it| after.ask.figure(it.measure));
            }
            (State::Held, State::Settled) => self.raise(after, false, |model, envelope| {
                let counts = after.allowed_at.is_some_and(model.inside(envelope.window));
                let held = before?.figure(envelope.measure);
                after.figure(envelope.measure).checked_sub(held).filter(|&more| counts && more > 0)
            }),
            _ => {}
        }
    }

    fn raise(
        &mut self,
        action: &Modelled,
        is_refused: bool,
        more: impl Fn(&Self, &Envelope) -> Option<u128>,
    ) {
        let Modelled { ask, latest, .. } = action;
        for envelope in self.plan.envelopes.clone() {
            let applies = envelope.internal == ask.internal && envelope.window != Window::Action;
            let Some(more) = more(self, &envelope).filter(|_| applies && !ask.negative) else {
                continue;
            };
            for bucket in buckets(envelope.per, envelope.only_market, ask, &latest.scope) {
                let (used, limit) = (self.used(&envelope, &bucket), self.limit(&envelope, &bucket));
                let alert = (envelope.name.clone(), is_refused);
                let place = (envelope.internal, bucket);
                let last = self.raised.iter().rfind(|it| it.alert == alert && it.place == place);
                let last =
                    last.filter(|it| it.at <= self.now && self.inside(envelope.window)(it.at));
                let (is_new, is_higher) = (last.is_none(), last.is_some_and(|it| it.limit < limit));
                let reaches = |used: u128| used * 5 >= limit * 4;
                let is_due = if is_refused {
                    let refuses = more > limit.saturating_sub(used);
                    envelope.hard && !envelope.observes && refuses && (is_new || is_higher)
                } else {
                    reaches(used + more) && (is_new || is_higher && !reaches(used))
                };
                if is_due {
                    self.raised.push(Raised { alert, place, at: self.now, limit });
                }
            }
        }
    }

    /// The alerts that were raised after the first so many.
    pub(crate) fn alerts_after(&self, count: usize) -> Vec<Alert> {
        sorted(self.raised[count..].iter().map(|raised| raised.alert.clone()))
    }
}

pub(crate) fn sorted(alerts: impl Iterator<Item = Alert>) -> Vec<Alert> {
    let mut alerts: Vec<Alert> = alerts.collect();
    alerts.sort();
    alerts
}
