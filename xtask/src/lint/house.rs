//! House rules: module docs, package metadata, the licence and stability tiers.

use super::{
    Report,
    source::{Source, starts},
};
use crate::{Result, files, tiers, workspace::Package};

const LICENCE: &str = "Apache-2.0";

pub(super) fn check_package(
    package: &Package,
    sources: &[Source],
    report: &mut Report<'_>,
) -> Result {
    for source in sources.iter().filter(|source| !starts(&source.tokens, "# ! [ doc")) {
        report.add("docs", &source.path, "a module starts with a `//!` line that says its job");
    }

    let manifest = &package.manifest_path;
    let unlisted = !package.is_published();
    let stated = [
        ("a description", package.description.as_ref().is_some_and(|text| !text.trim().is_empty())),
        ("`license.workspace = true`", package.license.as_deref() == Some(LICENCE)),
        ("`rust-version.workspace = true`", package.rust_version.is_some()),
        ("`keywords.workspace = true`", unlisted || !package.keywords.is_empty()),
        ("`categories.workspace = true`", unlisted || !package.categories.is_empty()),
        (
            "a `[lints]` table",
            files::read(manifest)?.lines().any(|line| line.starts_with("[lints")),
        ),
    ];
    for (what, _) in stated.iter().filter(|(_, is_stated)| !is_stated) {
        report.add("metadata", manifest, format!("{} needs {what}", package.name));
    }

    for edge in package.dependencies.iter().filter(|edge| !unlisted && !edge.is_dev()) {
        let Some(ours) = report.workspace.package(&edge.name) else { continue };
        if !ours.is_published() || edge.req == "*" {
            let problem = format!("to be published, it needs a published version of {}", ours.name);
            report.add("metadata", manifest, problem);
        }
    }
    Ok(())
}

pub(super) fn check_tiers(report: &mut Report<'_>) -> Result {
    let workspace = report.workspace;
    let tiers = tiers::read(workspace)?;
    for package in workspace.packages.iter().filter(|package| !tiers.contains_key(&package.name)) {
        report.add("tier", tiers::PAGE.as_ref(), format!("{} has no stability tier", package.name));
    }
    Ok(())
}
