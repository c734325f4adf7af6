//! An engine that asks a person about anything outside office hours, in UTC.

use outlay_core_types::{
    Case, Configured, Engine, FactSpec, Facts, Finding, Findings, Measures, Setting, SettingError,
    Tally, ValueKind, Verdict, Weekday, Zone,
};

const OPEN: FactSpec = FactSpec::new("office-hours.open", ValueKind::Bool);

pub struct OfficeHours {
    open: i64,
    close: i64,
}

impl Default for OfficeHours {
    fn default() -> Self {
        Self { open: 9, close: 17 }
    }
}

impl OfficeHours {
    fn is_open(&self, case: &Case<'_>) -> bool {
        let local = Zone::UTC.local(case.now);
        let is_day_off = cfg!(feature = "weekends") && local.weekday >= Weekday::Saturday;
        (self.open..self.close).contains(&local.hour.into()) && !is_day_off
    }
}

impl Engine for OfficeHours {
    fn name(&self) -> &'static str {
        "office-hours"
    }

    fn version(&self) -> u32 {
        if cfg!(feature = "weekends") { 2 } else { 1 }
    }

    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        settings.only_keys(&["open", "close"])?;
        let hour = |key| settings.optional(key, |hour| hour.integer(0..=24));
        let open = hour("open")?.unwrap_or(self.open);
        let close = hour("close")?.unwrap_or(self.close);
        Ok(Some(Box::new(Self { open, close })))
    }

    fn facts(&self) -> &[FactSpec] {
        &[OPEN]
    }

    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        out.measured(OPEN, self.is_open(case));
    }

    fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        if !self.is_open(case) {
            out.add(Finding::new(Verdict::Review, "closed", "the office is closed"));
        }
    }
}

outlay_guest::export!(OfficeHours::default());

#[test]
fn it_keeps_the_laws() {
    outlay_testkit::check(&OfficeHours::default()).assert_passed();
}
