//! A year of payments on a scripted clock, with and without a monthly archive.

use crate::Dice;
use outlay::ledger::{Ledger, ScriptedClock, store::Scrub};
use outlay::types::{Duration, Timestamp};
use outlay::{Audit, Command, Error, Home, Request};
use std::path::Path;

const DAY: Duration = Duration::from_seconds(86_400);
/// Each month, what is older than this is archived.
const KEPT: Duration = Duration::from_seconds(7 * 86_400);
const POLICY: &str = "
version: 1
name: year
envelopes:
  external:
    - {name: daily, window: day, limit: 1000000}
    - {name: monthly, window: month, per: agent, limit: 1000000}
    - {name: customer, window: lifetime, per: [labels.customer], limit: 100000000}
    - {name: vendor, window: 30d, per: counterparty, limit: 1000000}
rules:
  - {id: large, when: {amount: {gt: 9.7}}, then: REJECT}
  - {id: rest, when: {}, then: APPROVE}
";

/// What a year left.
#[derive(Debug)]
pub struct Year {
    pub entries: u64,
    /// How much the ledger's file grew for each entry from the second month's end to the last's.
    pub growth: u64,
    /// The file's length at the end, with its free space given back.
    pub bytes: u64,
    /// The archive's bytes for each entry in it.
    pub archived: Option<u64>,
    /// Of the archive and the ledger together.
    pub audit: Option<Audit>,
    /// Every budget at the end, as JSON.
    pub budgets: String,
}

/// Runs twelve months in an empty folder, with so many actions a day.
pub fn run_year(folder: &Path, actions_a_day: u64, archives: bool) -> Result<Year, Error> {
    let (clock, mut dice) = (ScriptedClock::default(), Dice(1));
    let mut day: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
    clock.set(day);
    let home = Home::init_with(folder, POLICY)?.with_clock(clock.clone());
    let (mut ledger, mut sizes, mut moved) = (home.connect()?, Vec::new(), (0, 0));
    for _month in 0..12 {
        for _ in 0..30 {
            run_day(&mut ledger, &clock, day, actions_a_day, &mut dice)?;
            day = day.plus(DAY);
        }
        if archives {
            let done = home.archive(day.minus(KEPT), &folder.join("archive"), &mut |_| ())?;
            moved = (moved.0 + done.bytes, moved.1 + done.entries);
        }
        // This only moves the log into the file. The space of archived entries stays in it.
        ledger.scrub(Scrub::Log)?;
        sizes.push((std::fs::metadata(home.ledger_path()).unwrap().len(), ledger.head()?.entries));
    }
    let (first, last, audit) = (sizes[1], sizes[11], archives.then(|| home.audit()).transpose()?);
    let outlay::Outcome::Overview(overview) =
        ledger.execute(Command::Overview(Default::default()))?
    else {
        return Err(Error::invalid("no overview"));
    };
    ledger.scrub(Scrub::Whole)?;
    Ok(Year {
        bytes: std::fs::metadata(home.ledger_path()).unwrap().len(),
        entries: last.1,
        growth: last.0.saturating_sub(first.0) / (last.1 - first.1).max(1),
        archived: moved.0.checked_div(moved.1),
        audit,
        budgets: format!("{:?}", overview.budgets),
    })
}

/// Each action has arguments and a purpose, and is decided and settled at an instant of its own.
fn run_day(
    ledger: &mut Ledger,
    clock: &ScriptedClock,
    day: Timestamp,
    actions: u64,
    dice: &mut Dice,
) -> Result<(), Error> {
    let gap = DAY.micros().unsigned_abs() / actions.max(1);
    for number in 0..actions {
        let at = day.plus(Duration::from_micros((number * gap + dice.below(gap / 2)) as i64));
        let cents = dice.below(1000);
        let mut request = Request::new()
            .amount(format!("{}.{:02}", cents / 100, cents % 100))
            .agent(&format!("agent-{}", dice.below(8)))
            .counterparty(&format!("vendor-{}", dice.below(20)))
            .resource(&format!("/market/data/{}", dice.below(50)));
        request.labels.insert("customer".into(), format!("c{}", dice.below(20)).into());
        request.purpose = Some(format!("Fetch the quote for order {}", dice.below(1_000_000)));
        request.args =
            format!(r#"{{"order": {}, "rows": 100}}"#, dice.below(1_000_000)).parse().ok();
        clock.set(at);
        let action = ledger.execute(request.into())?.into_action()?;
        clock.set(at.plus(Duration::from_micros(dice.below(gap / 2) as i64)));
        if action.proceed {
            ledger.execute(Command::settle(&action.id, None))?;
        }
    }
    Ok(())
}
