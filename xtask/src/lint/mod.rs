//! `cargo xtask lint`: the rules of `outlay-lint`, and those of this workspace alone.

mod edges;
mod hashing;
mod house;

use crate::{Result, graph, workspace::Workspace};
use outlay_lint::{
    Build, Report,
    source::{self, Source},
};
use std::path::Path;

pub(crate) fn run(args: &[String]) -> Result {
    let [no_build] = crate::flags(args, ["--no-build"])?;
    let workspace = Workspace::here()?;
    let mut report = Report::new(&workspace);
    outlay_lint::check(&mut report, if no_build { Build::Skip } else { Build::Run })?;
    for package in &workspace.packages {
        let sources = Source::all_in(package.folder())?;
        edges::check(package, &mut report)?;
        hashing::check(package, &sources, &mut report);
        house::check_package(package, &sources, &mut report)?;
    }
    house::check_tiers(&mut report)?;
    for (file, _) in graph::stale(&workspace)? {
        let problem = "the crate graph has changed: run `cargo xtask graph`";
        report.add("graph", Path::new(file), problem);
    }
    report.finish(workspace.packages.len())
}
