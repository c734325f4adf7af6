//! Budgets alone: `cargo run -- acme=8 acme=8 globex=9` says which payments fit.

use outlay_config::Document;
use outlay_treasury::Treasury;
use outlay_treasury::types::{Request, Standalone, Timestamp};
use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let document = Document::parse("budgets.yaml", include_str!("../budgets.yaml"))?;
    let mut budget = Standalone::new().with(document.load(Treasury::load)?)?;
    for payment in std::env::args_os().skip(1) {
        let payment = payment.to_string_lossy();
        let (vendor, amount) =
            payment.split_once('=').ok_or(format!("{payment:?} is not VENDOR=AMOUNT"))?;
        let micros = SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros().try_into()?;
        let request = Request::new().counterparty(vendor).amount(amount);
        let ticket = budget.authorize(&request, Timestamp::from_micros(micros))?;
        match ticket.opinion().findings.iter().find(|found| found.verdict.is_some()) {
            None => writeln!(io::stdout(), "paid {amount} to {vendor}")?,
            Some(objection) => writeln!(io::stdout(), "stopped: {}", objection.detail)?,
        }
    }
    Ok(())
}
