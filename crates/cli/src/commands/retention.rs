//! `outlay erase` and `outlay archive`.

use super::journal::{instant, journal_progress};
use super::pairs;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::counted;
use clap::{ArgGroup, Args};
use outlay::ledger::{self, Clock, Erasure, Ledger, SystemClock, store::Scrub};
use outlay::types::{Name, Timestamp};
use outlay::{Json, Outlay};
use std::path::PathBuf;

/// A person is shown this many of the actions that were left, and a program all of them.
const OPEN_SHOWN: usize = 10;
const POSTGRES_KEEPS: &str = "PostgreSQL keeps old rows until `VACUUM (FULL, ANALYZE) outlay_journal, outlay_state`, and its WAL and backups keep them until they expire.";

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true).multiple(true)))]
#[command(after_help = "Examples:
  outlay erase --by dpo --label customer=acme --reason 'request 2026-114'
  outlay erase --by dpo --before 90d
  outlay erase --due

An action must meet every condition. Its arguments, purpose, notes and receipts go; its amounts and names stay.
It exits 2 if a chosen action is still open, and so was left. With SQLite, writers wait while the file is written again.")]
pub(crate) struct Erase {
    /// Who erases, for the record
    #[arg(long, value_name = "NAME", required_unless_present = "due")]
    by: Option<String>,
    /// Why, for the record; it cannot be erased itself
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// This action; may be repeated
    #[arg(long, group = "which")]
    id: Vec<String>,
    /// Actions with this counterparty
    #[arg(long, value_name = "NAME", group = "which")]
    counterparty: Option<String>,
    /// Actions with this label; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pairs::label, group = "which")]
    label: Vec<(Name, Name)>,
    /// Actions that were first decided before this time or date (in UTC), or longer ago than this
    #[arg(long, value_name = "TIME", value_parser = past, group = "which")]
    before: Option<Timestamp>,
    /// Actions that are older than `retention.erase_after` in outlay.yaml
    #[arg(long, group = "which", conflicts_with_all = ["id", "counterparty", "label", "before", "reason"])]
    due: bool,
}

impl Erase {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (home, is_due) = (context.home()?, self.due);
        let mut ledger = home.connect()?;
        let done = if is_due { self.erase_due(&mut ledger)? } else { self.erase(&mut ledger)? };
        // This runs even if nothing was erased now, since an earlier run may have ended before it.
        ledger.scrub(Scrub::Whole)?;
        let json = Json::encode(&done).map_err(Failure::invalid)?;
        context.say(|| json, || describe(&done))?;
        if done.erased > 0 && home.database_url()?.is_some() {
            output::note(POSTGRES_KEEPS);
        }
        Ok(if is_due || done.open.is_empty() { Exit::DONE } else { Exit::MAY_NOT_PROCEED })
    }

    fn erase(self, ledger: &mut Ledger) -> Result<Erasure, Failure> {
        let mut asked = ledger::Erase::by(&self.by.unwrap_or_default());
        asked.reason = self.reason;
        asked.ids = self.id.into_iter().map(Name::from).collect();
        asked.counterparty = self.counterparty.map(Name::from);
        asked.labels = pairs::once_each("--label", self.label)?;
        asked.before = self.before;
        let bar = journal_progress("erasing", ledger);
        Ok(ledger.erase(&asked, &mut |done| bar.set_position(done))?)
    }

    fn erase_due(self, ledger: &mut Ledger) -> Result<Erasure, Failure> {
        if ledger.retention().is_none() {
            return Err(Failure::invalid(
                "--due needs `retention: {erase_after: 90d}` or the like in outlay.yaml",
            ));
        }
        let (by, mut done) = (self.by.as_deref().unwrap_or(Outlay::RETENTION), Erasure::default());
        while let Some(step) = ledger.apply_retention(by)? {
            done.chosen += step.chosen;
            done.erased += step.erased;
            done.open.extend(step.open);
        }
        done.open.sort_unstable();
        done.open.dedup();
        Ok(done)
    }
}

fn describe(done: &Erasure) -> String {
    let erased = match done.erased {
        0 if done.chosen == 0 => "Nothing was erased: no action meets the conditions.".into(),
        0 => "Nothing was erased: no chosen action has ended and still has sealed values.".into(),
        actions => format!("Erased the sealed values of {}.", counted(actions, "action")),
    };
    if done.open.is_empty() {
        return erased;
    }
    let shown: Vec<&str> = done.open.iter().take(OPEN_SHOWN).map(Name::as_str).collect();
    let more = if done.open.len() > OPEN_SHOWN { ", and more that --json lists" } else { "" };
    format!("{erased}\nStill open, and so not erased: {}{more}", plain(&shown.join(", ")))
}

#[derive(Args)]
#[command(after_help = "Example:
  outlay archive --before 30d --to /mnt/archive/outlay

Others may go on using the ledger. The files are then the only copy of those entries: back them up.")]
pub(crate) struct Archive {
    /// Move the entries from before this time or date (in UTC), or from longer ago than this
    #[arg(long, value_name = "TIME", value_parser = past)]
    before: Timestamp,
    /// The folder for the files, which is made if there is none
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    /// Also make the SQLite file smaller, while writers wait [default: new entries reuse the space]
    #[arg(long)]
    shrink: bool,
}

impl Archive {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let home = context.home()?;
        let mut ledger = home.connect()?;
        let bar = journal_progress("archiving", &mut ledger);
        let done = home.archive(self.before, &self.to, &mut |done| bar.set_position(done))?;
        drop(bar);
        if self.shrink {
            ledger.scrub(Scrub::Whole)?;
        }
        let json = Json::encode(&done).map_err(Failure::invalid)?;
        context.say(
            || json,
            || match done.bytes.checked_div(done.entries) {
                None => "Nothing was archived: no more entries are that old.".into(),
                Some(each) => format!(
                    "Moved {} into {} in {}, at {each} bytes an entry.",
                    counted(done.entries, "entry"),
                    counted(done.files.len() as u64, "file"),
                    plain(&self.to.display().to_string())
                ),
            },
        )?;
        Ok(Exit::DONE)
    }
}

fn past(text: &str) -> Result<Timestamp, String> {
    instant(text, SystemClock.now())
}
