//! Reads `outlay.yaml`.

use crate::{Diagnostic, Document};
use outlay_core_types::{Setting, SettingError};
use std::{io::ErrorKind, path::Path};

const VERSION: u64 = 1;
const KEYS: &[&str] = &[
    "version",
    "apply",
    "store",
    "server",
    "gateway",
    "advisor",
    "anchors",
    "mcp",
    "hook",
    "webhooks",
    "retention",
];

/// Reads a settings file, and checks its version and its top-level keys. Each section is left to
/// the crate that uses it. A missing or empty file is an empty mapping.
pub fn read_settings(path: &Path) -> Result<Document, Diagnostic> {
    // A link that leads nowhere is a file that cannot be read, not a missing one.
    let document = match path.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Document::parse(&path.display().to_string(), "")
        }
        _ => Document::read(path),
    }?;
    let root = document.root();
    (root.optional("version", check_version))
        .and_then(|_| root.only_keys(KEYS))
        .map_err(|error| document.explain(&error))?;
    Ok(document.or_empty())
}

fn check_version(version: &Setting<'_>) -> Result<(), SettingError> {
    match version.count()? {
        VERSION => Ok(()),
        other => Err(version.error(format!(
            "these are version {other} settings, and this outlay reads version {VERSION}"
        ))),
    }
}
