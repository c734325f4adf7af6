//! The workspace around the working directory, as its manifests declare it.

use crate::{Result, shell};
use serde::Deserialize;
use std::path::{Path, PathBuf};

#[derive(Deserialize)]
pub(crate) struct Workspace {
    #[serde(rename = "workspace_root")]
    pub(crate) root: PathBuf,
    #[serde(rename = "target_directory")]
    pub(crate) target: PathBuf,
    pub(crate) packages: Vec<Package>,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) license: Option<String>,
    pub(crate) rust_version: Option<String>,
    pub(crate) keywords: Vec<String>,
    pub(crate) categories: Vec<String>,
    pub(crate) manifest_path: PathBuf,
    pub(crate) dependencies: Vec<Dependency>,
    /// The registries that it may go to. `None` is any.
    publish: Option<Vec<String>>,
    targets: Vec<Target>,
}

/// An edge as declared, whichever features are on and whatever the platform.
#[derive(Deserialize)]
pub(crate) struct Dependency {
    /// The package's own name, even where the edge renames it.
    pub(crate) name: String,
    pub(crate) rename: Option<String>,
    pub(crate) optional: bool,
    pub(crate) req: String,
    kind: Option<String>,
    target: Option<String>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: PathBuf,
}

impl Workspace {
    pub(crate) fn here() -> Result<Self> {
        let text = shell::output(&mut shell::cargo("metadata --no-deps --format-version 1"))?;
        let mut workspace: Self = serde_json::from_str(&text)?;
        workspace.packages.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(workspace)
    }

    pub(crate) fn package(&self, name: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.name == name)
    }

    /// A path as a message shows it: from the root.
    pub(crate) fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }
}

impl Package {
    pub(crate) fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    pub(crate) fn is_published(&self) -> bool {
        self.publish.as_ref().is_none_or(|registries| !registries.is_empty())
    }

    /// The root file of its first target of a kind: `lib`, `bin`, `custom-build`.
    pub(crate) fn root_of(&self, kind: &str) -> Option<&Path> {
        let target = self.targets.iter().find(|target| target.kind.iter().any(|own| own == kind));
        target.map(|target| target.src_path.as_path())
    }
}

impl Dependency {
    pub(crate) fn is_dev(&self) -> bool {
        self.kind.as_deref() == Some("dev")
    }

    /// Its name, with whatever makes the edge easy to miss.
    pub(crate) fn described(&self) -> String {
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
