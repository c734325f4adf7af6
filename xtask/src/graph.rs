//! `cargo xtask graph`: writes the real crate graph into the marked blocks that state it.

use crate::{
    Result, files,
    layers::{self, CORE_TYPES, LAYERS, short},
    shell,
    workspace::{Package, Workspace},
};
use std::{collections::BTreeSet, fmt::Write};

/// Any line of a file that holds these words opens or closes its block.
const BEGIN: &str = "begin: cargo xtask graph";
const END: &str = "end: cargo xtask graph";

/// It uses every public crate, which a map of the product need not say.
const RELEASE: &str = "outlay-release";

pub(crate) fn run(args: &[String]) -> Result {
    let [] = crate::flags(args, [])?;
    let workspace = Workspace::here()?;
    for (file, text) in stale(&workspace)? {
        files::write(&workspace.root.join(file), &text)?;
        shell::say(format!("rewrote {file}"));
    }
    Ok(())
}

/// The files whose block is out of date, each with the text that it should have.
pub(crate) fn stale(workspace: &Workspace) -> Result<Vec<(&'static str, String)>> {
    let mut stale = Vec::new();
    for (file, block) in [("ARCHITECTURE.md", table(workspace)?), ("deny.toml", bans(workspace)?)] {
        let old = files::read(&workspace.root.join(file))?;
        let new = with_block(&old, &block)
            .ok_or_else(|| format!("{file} needs a line with `{BEGIN}`, then one with `{END}`"))?;
        if new != old {
            stale.push((file, new));
        }
    }
    Ok(stale)
}

fn with_block(text: &str, block: &str) -> Option<String> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let (before, rest) =
        lines.split_at_checked(lines.iter().position(|line| line.contains(BEGIN))? + 1)?;
    let after = rest.get(rest.iter().position(|line| line.contains(END))?..)?;
    Some([before.concat(), block.into(), after.concat()].concat())
}

/// One row for the crates of a layer that use the same crates.
fn table(workspace: &Workspace) -> Result<String> {
    let mut table =
        String::from("\n| folder | crates | use, besides `core-types` |\n|---|---|---|\n");
    for layer in LAYERS {
        let mut rows: Vec<(Vec<String>, String)> = Vec::new();
        for package in workspace.packages.iter().filter(|package| package.name != RELEASE) {
            if layers::of(workspace, &package.name)
                .is_none_or(|(_, own)| own.folder != layer.folder)
            {
                continue;
            }
            let (name, uses) = (format!("`{}`", short(&package.name)), uses(workspace, package));
            match rows.iter_mut().find(|(_, same)| *same == uses) {
                Some((names, _)) => names.push(name),
                None => rows.push((vec![name], uses)),
            }
        }
        let pure = if layer.role.is_some() { " (pure)" } else { "" };
        let folder = layer.folder.trim_start_matches("crates/");
        for (names, uses) in rows {
            writeln!(table, "| {folder}{pure} | {} | {uses} |", names.join(", "))?;
        }
    }
    Ok(table + "\n")
}

fn uses(workspace: &Workspace, package: &Package) -> String {
    let used: BTreeSet<(usize, &str, bool)> = (package.dependencies.iter())
        .filter(|edge| !edge.is_dev() && edge.name != CORE_TYPES)
        .filter_map(|edge| {
            Some((layers::of(workspace, &edge.name)?.0, short(&edge.name), edge.optional))
        })
        .collect();
    let deciding: Vec<&str> = (workspace.packages.iter())
        .filter(|engine| layers::decides(workspace, &engine.name))
        .map(|engine| short(&engine.name))
        .collect();
    let uses_all = deciding.iter().all(|engine| used.iter().any(|(_, name, _)| name == engine));
    let mut words: Vec<String> = (used.iter())
        .map(|(_, name, optional)| match optional {
            _ if uses_all && deciding.contains(name) => "every engine that decides".into(),
            true => format!("`{name}` (optional)"),
            false => format!("`{name}`"),
        })
        .collect();
    words.dedup();
    words.join(", ")
}

/// Bans each crate of ours from all but the users that it has and may have. An edge that the layers
/// forbid is never written, so running this task cannot make one pass.
fn bans(workspace: &Workspace) -> Result<String> {
    let mut bans = String::new();
    for banned in workspace.packages.iter().filter(|package| package.name != CORE_TYPES) {
        let edges = (workspace.packages.iter())
            .flat_map(|user| user.dependencies.iter().map(move |edge| (user, edge)))
            .filter(|(_, edge)| edge.name == banned.name);
        let (allowed, forbidden): (Vec<_>, Vec<_>) =
            edges.partition(|(user, edge)| layers::objection(workspace, user, edge).is_none());
        // cargo-deny refuses a crate with no wrappers for being there at all.
        if !(allowed.is_empty() && forbidden.is_empty()) {
            let users: BTreeSet<&String> =
                allowed.into_iter().map(|(user, _)| &user.name).collect();
            let users = Vec::from_iter(users);
            writeln!(bans, "    {{ crate = {:?}, wrappers = {users:?} }},", banned.name)?;
        }
    }
    Ok(bans)
}
