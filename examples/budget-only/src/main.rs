//! Budgets alone: `cargo run -- acme=8 acme=8 globex=9` says which payments fit.
//!
//! The treasury says which counters it needs, and this program keeps them, in a list.

use outlay_treasury::Treasury;
use outlay_treasury::types::{
    Action, Amount, Case, Engine, Event, MeterId, Name, Need, Request, Setting, Standing, Tally,
    Timestamp, run_alone,
};
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

const BUDGETS: &str = r#"{"envelopes": {"external": [
    {"name": "daily", "limit": 20, "window": "24h"},
    {"name": "per-vendor", "limit": 10, "window": "30d", "per": "counterparty"}
]}}"#;

type Error = Box<dyn std::error::Error>;

struct Budget {
    treasury: Treasury,
    spends: Vec<Spend>,
}

/// A payment, as one bucket of one meter counts it.
struct Spend {
    meter: MeterId,
    bucket: Name,
    at: Timestamp,
    amount: Amount,
}

fn main() -> ExitCode {
    let Err(error) = pay_all() else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

fn pay_all() -> Result<(), Error> {
    let treasury = Treasury::read(&Setting::root(&BUDGETS.parse()?))?;
    let mut budget = Budget { treasury, spends: Vec::new() };
    for payment in std::env::args_os().skip(1) {
        let payment = payment.to_string_lossy();
        let (vendor, amount) =
            payment.split_once('=').ok_or(format!("{payment:?} is not VENDOR=AMOUNT"))?;
        // With no governor to refuse a bad amount, it is read here.
        let amount = amount.parse().map_err(|error| format!("{payment:?}: {error}"))?;
        let micros = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros().try_into()?;
        match budget.pay(vendor, amount, Timestamp::from_micros(micros)) {
            Ok(()) => writeln!(io::stdout(), "paid {amount} to {vendor}")?,
            Err(reason) => writeln!(io::stdout(), "stopped: {reason}")?,
        }
    }
    Ok(())
}

impl Budget {
    fn pay(&mut self, vendor: &str, amount: Amount, now: Timestamp) -> Result<(), Name> {
        let action = Action::from(Request::new().counterparty(vendor).amount(amount));
        let standing = Standing::default();
        let case = Case::new(&action, &standing, now);

        let opinion = run_alone(&self.treasury, &case, |need| self.tally(need));
        if let Some(objection) = opinion.findings.iter().find(|found| found.verdict.is_some()) {
            return Err(objection.detail.clone());
        }

        // Two envelopes may share a meter, which must count the payment once.
        let mut meters: Vec<_> = self.treasury.meters().iter().collect();
        meters.sort_by_key(|meter| meter.id());
        meters.dedup();
        for meter in meters.into_iter().filter(|meter| meter.event() == Event::Allowed) {
            meter.each_bucket(&case, |bucket| {
                let bucket = bucket.clone();
                self.spends.push(Spend { meter: meter.id(), bucket, at: now, amount });
            });
        }
        Ok(())
    }

    fn tally(&self, need: &Need) -> Tally {
        let counted = self.spends.iter().filter(|spend| {
            spend.meter == need.meter && spend.bucket == need.bucket && spend.at >= need.since
        });
        counted.fold(Tally::default(), |sum, spend| Tally {
            count: sum.count + 1,
            amount: sum.amount.saturating_add(spend.amount),
        })
    }
}
