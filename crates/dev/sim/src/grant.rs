//! A random grant, and what grants make of a limit.

use crate::Dice;
use crate::model::Model;
use crate::plan::{Envelope, HOUR, Measure, SECOND};
use outlay::types::Timestamp;
use outlay::{Amount, Json};

#[derive(Clone, Debug)]
pub(crate) struct Grant {
    pub(crate) name: usize,
    envelope: String,
    internal: bool,
    measure: Measure,
    bucket: &'static str,
    /// Whether `figure` is added to the limit, which it otherwise replaces.
    is_extra: bool,
    figure: u128,
    pub(crate) expires: Option<i64>,
    pub(crate) revoked: bool,
}

impl Grant {
    /// Gives nothing when the envelope that it picks has buckets that the model does not spell.
    pub(crate) fn draw(dice: &mut Dice, model: &Model, name: usize) -> Option<Self> {
        let envelopes = &model.plan.envelopes;
        let envelope = &envelopes[dice.below(envelopes.len() as u64) as usize];
        let bucket = match envelope.per {
            [] => "",
            ["agent"] => dice.pick(&["lead", "kid", "other"]),
            ["labels.customer"] => dice.pick(&["north", "south"]),
            _ => return None,
        };
        Some(Self {
            name,
            envelope: envelope.name.clone(),
            internal: envelope.internal,
            measure: envelope.measure,
            bucket,
            is_extra: dice.one_in(2),
            figure: dice.pick(&[1, 5, 50]) * envelope.measure.unit(),
            expires: dice.pick(&[None, Some(60 * SECOND), Some(HOUR)]).map(|life| model.now + life),
            revoked: false,
        })
    }

    pub(crate) fn fields(&self) -> Vec<(&'static str, Json)> {
        let figure = match self.measure {
            Measure::Money => Amount::total(self.figure).to_string(),
            _ => self.figure.to_string(),
        };
        vec![
            ("grant", format!("g{}", self.name).into()),
            ("channel", if self.internal { "internal" } else { "external" }.into()),
            ("envelope", self.envelope.as_str().into()),
            ("bucket", Some(self.bucket).filter(|bucket| !bucket.is_empty()).into()),
            (if self.is_extra { "extra" } else { "limit" }, figure.into()),
            ("expires", self.expires.map(|at| Timestamp::from_micros(at).to_string()).into()),
            ("by", "finance".into()),
        ]
    }
}

impl Model {
    pub(crate) fn limit(&self, envelope: &Envelope, bucket: &str) -> u128 {
        let live = self.grants.iter().filter(|grant| {
            (&grant.envelope, grant.internal, grant.measure, grant.bucket)
                == (&envelope.name, envelope.internal, envelope.measure, bucket)
                && !grant.revoked
                && grant.expires.is_none_or(|end| self.now < end)
        });
        let replaced = live.clone().rfind(|grant| !grant.is_extra);
        let extra: u128 = live.filter(|grant| grant.is_extra).map(|grant| grant.figure).sum();
        replaced.map_or(envelope.limit, |grant| grant.figure) + extra
    }
}
