//! What a crate says of itself under `[package.metadata.outlay]`.

use crate::{
    Result,
    workspace::{Package, Workspace},
};
use serde::Deserialize;

/// The table `[package.metadata.outlay]` of a crate's manifest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// What the crate is.
    pub role: Role,
    /// Whether the compiler must prove what the scan of the source can only suggest.
    #[serde(default)]
    pub strict: bool,
    /// Outside crates that its author vouches for, beyond those that every pure crate may use.
    #[serde(default)]
    pub libraries: Vec<String>,
}

/// The part that a crate plays in a decision.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// It is pure, and uses no other engine.
    Engine,
    /// It is pure: code that engines share, or code that puts engines together.
    Pure,
}

impl Declaration {
    /// A package's declaration, if it makes one.
    pub fn of(package: &Package) -> Result<Option<Self>> {
        let Some(table) = package.metadata.get("outlay") else { return Ok(None) };
        let declaration = Self::deserialize(table).map_err(|error| {
            format!("{}: [package.metadata.outlay]: {error}", package.manifest_path.display())
        })?;
        Ok(Some(declaration))
    }
}

/// The packages that state a role.
pub(crate) fn all_in(workspace: &Workspace) -> Result<Vec<(&Package, Declaration)>> {
    let mut declared = Vec::new();
    for package in &workspace.packages {
        declared.extend(Declaration::of(package)?.map(|declaration| (package, declaration)));
    }
    Ok(declared)
}
