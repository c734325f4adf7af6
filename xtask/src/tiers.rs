//! Reads each crate's stability tier from the table that users read.

use crate::{Result, files, workspace::Workspace};
use std::collections::BTreeMap;

pub(crate) const PAGE: &str = "docs/stability.md";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tier {
    Stable,
    Supporting,
    Internal,
}

/// A row is `| tier | ... | crates |`, with each crate in backticks.
pub(crate) fn read(workspace: &Workspace) -> Result<BTreeMap<String, Tier>> {
    let mut tiers = BTreeMap::new();
    for row in files::read(&workspace.root.join(PAGE))?.lines() {
        let cells: Vec<&str> = row.trim().trim_matches('|').split('|').map(str::trim).collect();
        let [tier, .., crates] = cells.as_slice() else { continue };
        let tier = match tier.to_lowercase().as_str() {
            "stable" => Tier::Stable,
            "supporting" => Tier::Supporting,
            "internal" => Tier::Internal,
            _ => continue,
        };
        for name in crates.split('`').skip(1).step_by(2) {
            if workspace.package(name).is_none() {
                return Err(format!("{PAGE}: {name} is not a crate of this workspace").into());
            }
            if tiers.insert(name.into(), tier).is_some() {
                return Err(format!("{PAGE}: {name} has two tiers").into());
            }
        }
    }
    Ok(tiers)
}
