//! Exporting, rebuilding and backing up the journal.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::counted;
use clap::Args;
use indicatif::ProgressBar;
use outlay::config::load_policy;
use outlay::ledger::{Ledger, Shorter};
use outlay::{Home, Json};
use outlay_ledger_sqlite::SqliteStore;
use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

const ENTRIES_AT_A_TIME: usize = 256;

/// A bar as long as the journal, as far as a ledger that may be damaged can tell.
pub(crate) fn journal_progress(doing: &'static str, ledger: &mut Ledger) -> ProgressBar {
    output::progress(doing, ledger.head().map_or(0, |head| head.entries))
}

#[derive(Args)]
#[command(after_help = "Example:\n  outlay export > journal.jsonl")]
pub(crate) struct Export {
    /// A new file to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Begin with this entry
    #[arg(long, value_name = "SEQ", default_value = "0")]
    since: u64,
}

impl Export {
    pub(crate) fn run(self, context: &Context) -> Ended {
        type Entries<'a> = Box<dyn FnMut(u64) -> Result<Vec<(u64, String)>, outlay::Error> + 'a>;
        let (length, mut entries_from): (_, Entries<'_>) = match context.client()? {
            Some(client) => (
                Ok(client.journal_length()?),
                Box::new(|from| client.entries(from, ENTRIES_AT_A_TIME)),
            ),
            None => {
                let mut ledger = context.home()?.connect()?;
                let length = ledger.head().map(|head| head.entries);
                (length, Box::new(move |from| ledger.entries(from, ENTRIES_AT_A_TIME)))
            }
        };
        // A damaged journal is exported as far as it goes, and the damage reported after.
        let end = *length.as_ref().unwrap_or(&u64::MAX);
        let progress = || output::progress("exporting", *length.as_ref().unwrap_or(&0));
        let (out, bar): (Box<dyn Write>, _) = match &self.out {
            None if io::stdout().is_terminal() => {
                (Box::new(io::stdout().lock()), ProgressBar::hidden())
            }
            None => (Box::new(io::stdout().lock()), progress()),
            Some(path) => {
                let file = File::create_new(path).map_err(|error| Failure::io(path, &error))?;
                (Box::new(file), progress())
            }
        };
        let (mut out, mut next) = (BufWriter::with_capacity(1 << 20, out), self.since);
        while next < end {
            let entries = entries_from(next)?;
            next = entries.last().map_or(end, |(seq, _)| seq.saturating_add(1));
            for (_, line) in entries.iter().take_while(|(seq, _)| *seq < end) {
                writeln!(out, "{line}").map_err(output::write_failed)?;
            }
            bar.set_position(next);
        }
        out.flush().map_err(output::write_failed)?;
        length?;
        Ok(Exit::DONE)
    }
}

#[derive(Args)]
#[command(
    after_help = "Other commands wait while it runs. It changes nothing if the journal itself has a problem."
)]
pub(crate) struct Rebuild {
    /// Go on although entries are missing from the journal's end, and forget what they spent
    #[arg(long)]
    accept_lost_entries: bool,
}

impl Rebuild {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut ledger = context.home()?.connect()?;
        let bar = journal_progress("rebuilding", &mut ledger);
        let shorter = if self.accept_lost_entries { Shorter::Accept } else { Shorter::Refuse };
        let entries = ledger.rebuild(shorter, &mut |_| bar.inc(1))?;
        drop(bar);
        let json = || Json::object([("ok", true.into()), ("entries", entries.into())]);
        context.say(json, || {
            format!("Rebuilt every total, hold and queue from {}.", counted(entries, "entry"))
        })?;
        Ok(Exit::DONE)
    }
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  outlay backup /mnt/backups/monday\n  outlay audit --dir /mnt/backups/monday

The copy is a whole state directory, with the policy and the keys."
)]
pub(crate) struct Backup {
    /// A folder that is new or empty
    #[arg(required_unless_present = "to")]
    folder: Option<PathBuf>,
    /// The same, as a flag
    #[arg(long, alias = "out", value_name = "FOLDER", conflicts_with = "folder")]
    to: Option<PathBuf>,
}

impl Backup {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (home, to) = (context.home()?, self.folder.or(self.to).unwrap_or_default());
        if home.database_url()?.is_some() {
            return Err(Failure::invalid("this ledger is in PostgreSQL: back it up with pg_dump"));
        }
        let mut store = SqliteStore::open(&home.ledger_path())?;
        let failed = |error: io::Error| Failure::io(&to, &error);
        fs::create_dir_all(&to).map_err(failed)?;
        let to = fs::canonicalize(&to).map_err(failed)?;
        if to.starts_with(
            fs::canonicalize(home.state_dir()).map_err(|error| Failure::io(home.dir(), &error))?,
        ) {
            return Err(Failure::invalid("a backup cannot go inside .outlay, which it copies"));
        }
        if fs::read_dir(&to).map_err(|error| Failure::io(&to, &error))?.next().is_some() {
            return Err(Failure::invalid(format!(
                "{} is not empty, and a backup overwrites nothing",
                to.display()
            )));
        }
        let in_copy = |path: &Path| {
            path.strip_prefix(home.dir()).ok().filter(|p| stays_inside(p)).map(|p| to.join(p))
        };
        let lists =
            load_policy(&home.policy_path(), &[]).map(|(_, lists)| lists).unwrap_or_default();
        for path in
            [home.policy_path(), home.settings_path(), home.state_dir()].iter().chain(&lists)
        {
            match in_copy(path) {
                Some(copy) => copy_all_but_ledger(path, &copy, &home)
                    .map_err(|error| Failure::io(path, &error))?,
                None => output::note(&format!(
                    "not copied, as it is outside the directory: {}",
                    plain(&path.display().to_string())
                )),
            }
        }
        let bar = output::progress("copying pages", 0);
        store.backup(&Home::at(&to)?.ledger_path(), &mut |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        })?;
        drop(bar);
        let entries =
            Ledger::new(SqliteStore::open(&Home::at(&to)?.ledger_path())?).head()?.entries;
        let to = to.display().to_string();
        let json = || Json::object([("dir", to.as_str().into()), ("entries", entries.into())]);
        context.say(json, || format!("Copied {} to {}", counted(entries, "entry"), plain(&to)))?;
        Ok(Exit::DONE)
    }
}

fn stays_inside(relative: &Path) -> bool {
    relative.components().all(|part| part != std::path::Component::ParentDir)
}

/// SQLite's own files are left to its backup, which alone can copy them while they are written.
fn copy_all_but_ledger(from: &Path, to: &Path, home: &Home) -> io::Result<()> {
    let is_ledger = from
        .as_os_str()
        .as_encoded_bytes()
        .starts_with(home.ledger_path().as_os_str().as_encoded_bytes());
    if from.is_dir() {
        fs::create_dir_all(to)?;
        fs::set_permissions(to, fs::metadata(from)?.permissions())?;
        for child in fs::read_dir(from)? {
            let name = child?.file_name();
            copy_all_but_ledger(&from.join(&name), &to.join(&name), home)?;
        }
    } else if from.is_file() && !is_ledger {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        fs::copy(from, to)?;
        File::open(to)?.sync_all()?;
    }
    Ok(())
}
