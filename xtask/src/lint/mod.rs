//! `cargo xtask lint`: the rules of the architecture that the compiler cannot see.

mod edges;
mod hashing;
mod house;
mod no_std;
mod pure;
mod source;

use crate::{Result, graph, shell, workspace::Workspace};
use source::Source;
use std::{collections::BTreeSet, fmt::Display, path::Path};

pub(crate) fn run(args: &[String]) -> Result {
    let [no_build] = shell::flags(args, ["--no-build"])?;
    let workspace = Workspace::here()?;
    let mut report = Report { workspace: &workspace, problems: BTreeSet::new() };
    for package in &workspace.packages {
        let sources = Source::all_in(package.folder())?;
        edges::check(package, &mut report);
        pure::check(package, &sources, &mut report);
        hashing::check(package, &sources, &mut report);
        house::check_package(package, &sources, &mut report)?;
    }
    house::check_tiers(&mut report)?;
    for (file, _) in graph::stale(&workspace)? {
        report.add(
            "graph",
            Path::new(file),
            "the crate graph has changed: run `cargo xtask graph`",
        );
    }
    if !no_build {
        no_std::check(&mut report)?;
    }

    report.problems.iter().for_each(shell::say);
    match report.problems.len() {
        0 => shell::say(format!("{} crates keep the rules", workspace.packages.len())),
        1 => return Err("1 problem".into()),
        count => return Err(format!("{count} problems").into()),
    }
    Ok(())
}

/// Every problem found, each as `place: [rule] what is wrong`.
struct Report<'a> {
    workspace: &'a Workspace,
    problems: BTreeSet<String>,
}

impl Report<'_> {
    fn add(&mut self, rule: &str, file: &Path, problem: impl Display) {
        self.problems.insert(format!("{}: [{rule}] {problem}", self.workspace.shown(file)));
    }

    fn add_at(&mut self, rule: &str, file: &Path, line: usize, problem: impl Display) {
        self.problems.insert(format!("{}:{line}: [{rule}] {problem}", self.workspace.shown(file)));
    }
}
