//! An engine that notices an agent which keeps trying what it may not do.

#![no_std]

use outlay_core_types::{
    Case, Duration, Engine, Event, FactSpec, Measures, Meter, Needs, Per, Reading, Tally, ValueKind,
};

const LAST_HOUR: FactSpec = FactSpec::new("refusals.last_hour", ValueKind::Integer);
const HOUR: Duration = Duration::from_seconds(3600);

pub struct Refusals {
    meter: Meter,
}

impl Default for Refusals {
    fn default() -> Self {
        // Each agent's own REJECTs, on both channels.
        Self { meter: Meter::new(Event::Refused, None, Per::Actor) }
    }
}

impl Engine for Refusals {
    fn name(&self) -> &'static str {
        "refusals"
    }

    fn facts(&self) -> &[FactSpec] {
        &[LAST_HOUR]
    }

    fn meters(&self) -> &[Meter] {
        core::slice::from_ref(&self.meter)
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        needs.buckets(&self.meter, case, case.now.window_start(HOUR));
    }

    fn measure(&self, _: &Case<'_>, tallies: &[Tally], out: &mut Measures<'_>) {
        let count = tallies.first().and_then(|tally| i64::try_from(tally.count).ok());
        out.publish(LAST_HOUR, Reading::or_unknown(count));
    }
}
