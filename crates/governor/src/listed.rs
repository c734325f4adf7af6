//! An entry of a policy's `engines`, as the journal keeps it.

use alloc::{string::ToString, vec::Vec};
use core::fmt;
use outlay_core_types::{Digest, Json, Name};

/// What a loaded policy says of one engine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    /// The engine's name.
    pub name: Name,
    /// Its [version](outlay_core_types::Engine::version). `None` for a built-in engine, whose
    /// version is that of the semantics, and for one that is not enabled.
    pub version: Option<u32>,
    /// The SHA-256 of its file, if it is a WebAssembly module.
    pub sha256: Option<Digest>,
    /// The built-in engine whose place and role it takes.
    pub replaces: Option<Name>,
    /// Whether it takes the attribution whenever it has an opinion.
    pub dispositive: bool,
    /// Whether it runs.
    pub enabled: bool,
}

impl Listed {
    /// The entries of a policy as [`crate::Governor::document`] gives it, without loading it.
    pub fn all_in(document: &Json) -> Vec<Self> {
        let entries = document.get("engines").and_then(Json::as_array).unwrap_or_default();
        let read = |entry: &Json| {
            let text = |key| entry.get(key).and_then(Json::as_str);
            let flag = |key| entry.get(key).and_then(Json::as_bool);
            Self {
                name: Name::new(text("name").unwrap_or_default()),
                version: entry.get("version").and_then(|version| version.decode().ok()),
                sha256: text("sha256").and_then(|digest| digest.parse().ok()),
                replaces: text("replaces").map(Name::new),
                dispositive: flag("dispositive").unwrap_or(false),
                enabled: flag("enabled").unwrap_or(true),
            }
        };
        entries.iter().map(read).collect()
    }

    pub(crate) fn named(name: &str) -> Self {
        Self {
            name: Name::new(name),
            version: None,
            sha256: None,
            replaces: None,
            dispositive: false,
            enabled: true,
        }
    }

    /// Its members in normal form. Those that say nothing are null.
    pub(crate) fn members(&self) -> [(&'static str, Json); 6] {
        [
            ("name", (&self.name).into()),
            ("version", self.version.map(u64::from).into()),
            ("sha256", self.sha256.map(|digest| digest.to_string()).into()),
            ("replaces", self.replaces.as_ref().into()),
            ("dispositive", self.dispositive.then_some(true).into()),
            ("enabled", (!self.enabled).then_some(false).into()),
        ]
    }
}

/// Names the engine and its version, as in `"flow" (version 2)`.
impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.name)?;
        match (self.sha256, self.version) {
            (Some(_), _) => f.write_str(" (a WebAssembly module)"),
            (None, Some(version @ 1..)) => write!(f, " (version {version})"),
            _ => Ok(()),
        }
    }
}
