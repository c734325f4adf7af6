//! `cargo xtask api`: fails when a crate's public API loses something that `api/` lists.
//!
//! It reads the source, so it builds nothing and gives the same answer on every toolchain.

mod items;
mod listing;
mod macros;
mod modules;
mod spelling;

use crate::{
    Result, files,
    shell::{self, say},
    tiers::{self, Tier},
    workspace::Workspace,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

/// One promise to a line. A breaking change takes a line away.
type Listing = BTreeSet<String>;

pub(crate) fn run(args: &[String]) -> Result {
    let [bless, force] = shell::flags(args, ["--bless", "--force"])?;
    if force && !bless {
        return Err("--force goes with --bless".into());
    }
    let workspace = Workspace::here()?;
    let (promised, present) = (promised(&workspace)?, present(&workspace)?);
    let (lost, new) = (missing(&promised, &present), missing(&present, &promised));
    for (file, line) in &lost {
        say(format!("{}: lost: {line}", workspace.shown(file)));
    }
    if !lost.is_empty() && !force {
        let advice = "put them back, or break the promise with `cargo xtask api --bless --force`";
        return Err(format!("the public API lost the lines above: {advice}").into());
    }
    if bless {
        for file in promised.keys().filter(|file| !present.contains_key(*file)) {
            fs::remove_file(file).map_err(files::naming(file))?;
        }
        for (file, listing) in &present {
            files::write(
                file,
                &listing.iter().map(|line| format!("{line}\n")).collect::<String>(),
            )?;
        }
        say(format!("lines added: {}; removed: {}", new.len(), lost.len()));
    } else if let Some(file) = unlisted(&promised, &present) {
        let file = workspace.shown(file);
        return Err(
            format!("{file} is missing or empty: `cargo xtask api --bless` writes it").into()
        );
    } else {
        say(format!("nothing is lost of {} lines", promised.values().flatten().count()));
        if !new.is_empty() {
            say(format!("not promised yet: {}; `cargo xtask api --bless` adds them", new.len()));
        }
    }
    Ok(())
}

fn promised(workspace: &Workspace) -> Result<BTreeMap<PathBuf, Listing>> {
    let listings = files::below(&workspace.root.join("api"), "txt")?.into_iter().map(|file| {
        let text = files::read(&file)?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        Ok((file, lines.map(Into::into).collect()))
    });
    listings.collect()
}

fn present(workspace: &Workspace) -> Result<BTreeMap<PathBuf, Listing>> {
    let tiers = tiers::read(workspace)?;
    let mut listings = BTreeMap::new();
    for package in &workspace.packages {
        if let Some(root) = package.root_of("lib")
            && tiers.get(&package.name) != Some(&Tier::Internal)
        {
            let file = workspace.root.join("api").join(format!("{}.txt", package.name));
            listings.insert(file, listing::of(&modules::Crate::read(root)?));
        }
    }
    Ok(listings)
}

/// A crate's listing that is gone or blank, and so could never fail.
fn unlisted<'a>(
    promised: &BTreeMap<PathBuf, Listing>,
    present: &'a BTreeMap<PathBuf, Listing>,
) -> Option<&'a PathBuf> {
    let mut with_items =
        present.iter().filter(|(_, lines)| !lines.is_empty()).map(|(file, _)| file);
    with_items.find(|file| promised.get(*file).is_none_or(Listing::is_empty))
}

/// The lines of `these` that `those` lack.
fn missing<'a>(
    these: &'a BTreeMap<PathBuf, Listing>,
    those: &BTreeMap<PathBuf, Listing>,
) -> Vec<(&'a PathBuf, &'a String)> {
    let lines = these.iter().flat_map(|(file, lines)| lines.iter().map(move |line| (file, line)));
    lines.filter(|(file, line)| those.get(*file).is_none_or(|own| !own.contains(*line))).collect()
}
