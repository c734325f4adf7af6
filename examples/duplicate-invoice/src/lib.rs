//! An engine that asks a person before the same invoice is paid to the same counterparty again.

use outlay_core_types::{
    Case, Configured, Duration, Engine, Event, Facts, Finding, Findings, Key, Meter, Needs,
    Setting, SettingError, Tally, Verdict,
};

/// It has no meter until a policy gives it settings.
#[derive(Default)]
pub struct DuplicateInvoice {
    argument: String,
    window: Option<Duration>,
    meter: Option<Meter>,
}

impl Engine for DuplicateInvoice {
    fn name(&self) -> &'static str {
        "duplicate-invoice"
    }

    fn version(&self) -> u32 {
        1
    }

    fn configure(&self, settings: &Setting<'_>) -> Result<Configured, SettingError> {
        settings.only_keys(&["argument", "window"])?;
        let argument = settings.optional("argument", Setting::text)?.unwrap_or("invoice".into());
        let key = Key::of(&["counterparty", &format!("args.{argument}")]);
        let key = key.map_err(|error| settings.section("argument").error(error.message))?;
        // A payment that was voided was never made, so it leaves the count.
        let meter = Some(Meter::keyed(Event::Unvoided, None, &key));
        let window = settings.optional("window", Setting::duration)?;
        Ok(Some(Box::new(Self { argument, window, meter })))
    }

    fn meters(&self) -> &[Meter] {
        self.meter.as_slice()
    }

    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        let since = self.window.map(|window| case.now.window_start(window)).unwrap_or_default();
        if let Some(meter) =
            self.meter.as_ref().filter(|_| case.action.arg(&self.argument).is_some())
        {
            needs.buckets(meter, case, since);
        }
    }

    fn judge(&self, case: &Case<'_>, tallies: &[Tally], _: &Facts, out: &mut Findings) {
        // A tally that is missing is unknown, which is no proof that the invoice is new.
        let is_new = tallies.first().is_some_and(|paid| paid.count == 0);
        if case.action.arg(&self.argument).is_some() && !is_new {
            out.add(Finding::new(
                Verdict::Review,
                "paid-before",
                "this invoice has been paid before",
            ));
        }
    }
}
