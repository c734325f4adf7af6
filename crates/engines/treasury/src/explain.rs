//! The findings of an envelope, with their sentences.

use crate::envelope::{Envelope, Kind};
use alloc::{format, string::String};
use outlay_core_types::{Action, EnvelopeReading, Finding, Quantity, Verdict};

impl Envelope {
    /// The finding for a bucket that has no room for the action.
    pub(crate) fn over_limit(&self, breach: &EnvelopeReading, action: &Action) -> Finding {
        let (name, span, bucket) = (&self.name, self.window.phrase(), &breach.bucket);
        let whose = |word: &str| match bucket.as_str() {
            "" => String::new(),
            bucket => format!(" {word} {bucket}"),
        };
        let figure = |quantity: Quantity| match &self.unit {
            Some(unit) => format!("{quantity} {unit}"),
            None => format!("{quantity}"),
        };
        let asked = figure(breach.limit.with_units(breach.asked_by(action)));
        let limit = figure(breach.limit);
        let detail = match (breach.limit, breach.used, &self.kind) {
            (Quantity::Count(count), Some(used), _) if self.unit.is_none() => {
                let actions = if count == 1 { "action" } else { "actions" };
                let whose = whose("for");
                format!("{name} allows {count} {actions} {span}, and has counted {used}{whose}")
            }
            (_, Some(_), _) => format!(
                "{asked} is more than the {} left{} in {name}, which allows {limit} {span}",
                breach.headroom(),
                whose("for")
            ),
            (Quantity::Money(ceiling), None, Kind::Earned { steps, .. }) => format!(
                "{asked} is more than the {limit} that {name} allows {span}{}{}",
                whose(if steps.are_by_payments() { "to" } else { "by" }),
                steps.prospect(ceiling).unwrap_or_default()
            ),
            (_, None, _) => format!("{asked} is more than the {limit} that {name} allows {span}"),
        };
        let verdict = if self.hard { Verdict::Reject } else { Verdict::Review };
        Finding::new(verdict, "over-limit", detail).about(name).in_mode(self.mode)
    }

    /// The finding for an action that leaves out a field which the envelope requires.
    pub(crate) fn unstated(&self, field: &str) -> Finding {
        let detail = format!("{} requires {field}, and the action does not state it", self.name);
        Finding::new(Verdict::Reject, "required", detail).about(&self.name).in_mode(self.mode)
    }
}
