//! The workspace around the working directory, as its manifests declare it.

use crate::{Result, shell};
use serde::Deserialize;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// A Cargo workspace, as `cargo metadata` describes it.
#[derive(Deserialize)]
pub struct Workspace {
    /// The folder of its manifest.
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    /// The folder that builds go to.
    #[serde(rename = "target_directory")]
    pub target: PathBuf,
    /// Its members.
    pub packages: Vec<Package>,
}

/// One crate of a workspace.
#[derive(Deserialize)]
pub struct Package {
    /// The crate's name.
    pub name: String,
    /// Its manifest's `description`.
    pub description: Option<String>,
    /// Its manifest's `license`.
    pub license: Option<String>,
    /// Its manifest's `rust-version`.
    pub rust_version: Option<String>,
    /// Its manifest's `keywords`.
    pub keywords: Vec<String>,
    /// Its manifest's `categories`.
    pub categories: Vec<String>,
    /// Where its manifest is.
    pub manifest_path: PathBuf,
    /// What it depends on.
    pub dependencies: Vec<Dependency>,
    /// The table `[package.metadata]`, or null.
    pub metadata: serde_json::Value,
    /// The registries that it may go to. `None` is any.
    publish: Option<Vec<String>>,
    targets: Vec<Target>,
}

/// An edge as declared, whichever features are on and whatever the platform.
#[derive(Deserialize)]
pub struct Dependency {
    /// The package's own name, even where the edge renames it.
    pub name: String,
    /// The other name that the manifest gives it.
    pub rename: Option<String>,
    /// Whether only a feature brings it in.
    pub optional: bool,
    /// The versions that are accepted.
    pub req: String,
    kind: Option<String>,
    target: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: PathBuf,
}

impl Workspace {
    /// The workspace around the current folder.
    pub fn here() -> Result<Self> {
        let text = shell::output(&mut shell::cargo("metadata --no-deps --format-version 1"))?;
        let mut workspace: Self = serde_json::from_str(&text)?;
        workspace.packages.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(workspace)
    }

    /// The member with this name.
    pub fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// A package, and all that it links by way of this workspace's crates.
    pub fn linked_by<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let mut linked = BTreeSet::new();
        let mut waiting = vec![name];
        while let Some(name) = waiting.pop() {
            if linked.insert(name)
                && let Some(package) = self.package(name)
            {
                let edges = package.dependencies.iter().filter(|edge| !edge.is_dev());
                waiting.extend(edges.map(|edge| edge.name.as_str()));
            }
        }
        linked
    }

    /// A path as a message shows it: from the root.
    pub fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

impl Package {
    /// The folder of its manifest.
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    /// Whether it may be published.
    pub fn is_published(&self) -> bool {
        self.publish.as_ref().is_none_or(|registries| !registries.is_empty())
    }

    /// The root file of its library, whichever kinds of library are made from it.
    pub fn library(&self) -> Option<&Path> {
        ["lib", "rlib", "cdylib", "staticlib", "dylib"].iter().find_map(|kind| self.root_of(kind))
    }

    /// The root file of its first target of a kind: `lib`, `bin`, `custom-build`.
    pub fn root_of(&self, kind: &str) -> Option<&Path> {
        let target = self.targets.iter().find(|target| target.kind.iter().any(|own| own == kind));
        target.map(|target| target.src_path.as_path())
    }
}

impl Dependency {
    /// Whether only tests and examples use it.
    pub fn is_dev(&self) -> bool {
        self.kind.as_deref() == Some("dev")
    }

    /// Its name, with whatever makes the edge easy to miss.
    pub fn described(&self) -> String {
        let notes = [
            self.kind.as_ref().map(|kind| format!("{kind} dependency")),
            self.rename.as_ref().map(|name| format!("renamed {name}")),
            self.optional.then(|| "optional".into()),
            self.target.as_ref().map(|target| format!("on {target}")),
        ];
        match notes.into_iter().flatten().collect::<Vec<_>>().join(", ") {
            notes if notes.is_empty() => self.name.clone(),
            notes => format!("{} ({notes})", self.name),
        }
    }
}
