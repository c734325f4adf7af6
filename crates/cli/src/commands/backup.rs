//! `outlay backup`.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::counted;
use clap::Args;
use outlay::config::load_policy;
use outlay::ledger::Ledger;
use outlay::{Home, Json};
use outlay_ledger_sqlite::SqliteStore;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(
    after_help = "Example:\n  outlay backup /mnt/backups/monday\n  outlay audit --dir /mnt/backups/monday

The copy is a whole state directory, with the policy, the keys and the archive."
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
        let is_new = !to.exists();
        let to = empty_folder(&to, &home)?;
        let entries = copy(&home, &mut store, &to).inspect_err(|_| {
            // The folder was empty, so all that it holds is a part of this copy.
            for part in fs::read_dir(&to).into_iter().flatten().flatten().map(|part| part.path()) {
                let _ =
                    if part.is_dir() { fs::remove_dir_all(part) } else { fs::remove_file(part) };
            }
            if is_new {
                let _ = fs::remove_dir(&to);
            }
        })?;
        let to = to.display().to_string();
        let json = || Json::object([("dir", to.as_str().into()), ("entries", entries.into())]);
        context.say(json, || format!("Copied {} to {}", counted(entries, "entry"), plain(&to)))?;
        Ok(Exit::DONE)
    }
}

/// Copies the directory into the empty folder `to`, and gives the number of entries. The ledger
/// comes after the policy and the keys, so that no copy has it without them.
fn copy(home: &Home, store: &mut SqliteStore, to: &Path) -> Result<u64, Failure> {
    let in_copy = |path: &Path| {
        path.strip_prefix(home.dir()).ok().filter(|p| stays_inside(p)).map(|p| to.join(p))
    };
    let lists = load_policy(&home.policy_path(), home.engines())
        .map(|(_, lists)| lists)
        .unwrap_or_default();
    for path in [home.policy_path(), home.settings_path(), home.state_dir()].iter().chain(&lists) {
        match in_copy(path) {
            Some(copy) => {
                copy_all_but_ledger(path, &copy, home).map_err(|error| Failure::io(path, &error))?
            }
            None => output::note(&format!(
                "not copied, as it is outside the directory: {}",
                plain(&path.display().to_string())
            )),
        }
    }
    let bar = output::progress("copying pages", 0);
    let copy = Home::at(to)?;
    store.backup(&copy.ledger_path(), &mut |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    })?;
    drop(bar);
    let mut ledger = Ledger::new(SqliteStore::open(&copy.ledger_path())?);
    for path in ledger.copy_archive(&home.connect()?, &copy.archive_copies())? {
        let path = plain(&path.display().to_string());
        output::note(&format!("not copied, as this file of the archive is away: {path}"));
    }
    Ok(ledger.head()?.entries)
}

/// Makes the folder for a copy of `home`, and gives its real path.
fn empty_folder(to: &Path, home: &Home) -> Result<PathBuf, Failure> {
    let failed = |error: io::Error| Failure::io(to, &error);
    fs::create_dir_all(to).map_err(failed)?;
    let to = fs::canonicalize(to).map_err(failed)?;
    let state = fs::canonicalize(home.state_dir());
    if to.starts_with(state.map_err(|error| Failure::io(home.dir(), &error))?) {
        return Err(Failure::invalid("a backup cannot go inside .outlay, which it copies"));
    }
    if fs::read_dir(&to).map_err(failed)?.next().is_some() {
        let to = to.display();
        return Err(Failure::invalid(format!(
            "{to} is not empty, and a backup overwrites nothing"
        )));
    }
    Ok(to)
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
    if from.is_dir() && from != home.archive_copies() {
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
