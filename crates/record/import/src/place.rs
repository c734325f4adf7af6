//! Makes the state directory aside, and moves it into place.

use crate::{Report, Result, at};
use outlay::ledger::Store;
use outlay::ledger::store::{Access, Table, transact};
use outlay::{Command, Error, Home};
use outlay_ledger_sqlite::SqliteStore;
use std::{fs, path::Path};

/// The ledger goes last: until it is there, the folder is no state directory.
const PARTS: [&str; 3] = ["policy.yaml", "outlay.yaml", ".outlay"];

pub(crate) fn check_vacant(dir: &Path) -> Result<()> {
    match PARTS.iter().rev().map(|part| dir.join(part)).find(|it| it.symlink_metadata().is_ok()) {
        Some(taken) => Err(Error::invalid(format!(
            "{} exists already, and an import makes a new state directory: name one with --dir",
            taken.display()
        ))),
        None => Ok(()),
    }
}

pub(crate) fn put(dir: &Path, policy: &str, built: Box<dyn Store>, report: &Report) -> Result<()> {
    let dir = std::path::absolute(dir).map_err(at(dir.display()))?;
    let beside = if dir.exists() { &dir } else { dir.parent().unwrap_or(&dir) };
    fs::create_dir_all(beside).map_err(at(beside.display()))?;
    let aside = tempfile::Builder::new().prefix(".importing-").tempdir_in(beside);
    let aside = aside.map_err(at(beside.display()))?;
    let home = Home::init_with(aside.path().join("new"), policy)?;
    copy(built, &mut SqliteStore::open(&home.ledger_path())?)?;
    let kept = home.state_dir().join("import.json");
    fs::write(&kept, format!("{:#}\n", report.to_json())).map_err(at(kept.display()))?;
    // This loads the policy from its file, as every later command will.
    home.connect()?.execute(Command::Status(Default::default()))?;

    check_vacant(&dir)?;
    if !dir.exists() {
        return fs::rename(home.dir(), &dir).map_err(at(dir.display()));
    }
    for (moved, part) in PARTS.iter().enumerate() {
        if let Err(error) = fs::rename(home.dir().join(part), dir.join(part)) {
            for file in PARTS.iter().take(moved) {
                let _ = fs::remove_file(dir.join(file));
            }
            return Err(at(dir.display())(error));
        }
    }
    Ok(())
}

/// One transaction, where building on disk would have taken one for each payment.
fn copy(mut from: Box<dyn Store>, to: &mut dyn Store) -> Result<()> {
    let (entries, rows) = transact(&mut *from, Access::Read, |store| {
        let rows = store.scan(Table::State, &[], &[u8::MAX; 1024], usize::MAX)?;
        Ok((store.entries(0, usize::MAX)?, rows))
    })?;
    drop(from);
    let text = |(_, bytes)| String::from_utf8(bytes).map_err(Error::invalid);
    let entries = entries.into_iter().map(text).collect::<Result<Vec<_>>>()?;
    let changes: Vec<_> = rows.into_iter().map(|(key, value)| (key, Some(value))).collect();
    transact(to, Access::Write, |store| {
        store.append(0, &entries)?;
        store.write(Table::State, &changes)
    })
}
