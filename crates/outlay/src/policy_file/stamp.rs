//! Tells whether a file has changed, without reading it.

use outlay_core_types::Json;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Files, each with its stamp, or `None` if it is not there.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Stamps(pub(super) BTreeMap<PathBuf, Option<Stamp>>);

/// Changes whenever a file's content does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Stamp {
    /// The status time, which unlike the other cannot be set back by `cp -p` or `touch`.
    pub(super) changed: SystemTime,
    pub(super) written: SystemTime,
    pub(super) length: u64,
    pub(super) inode: u64,
}

impl Stamps {
    pub(super) fn of<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(paths.into_iter().map(|path| (path.clone(), Stamp::of(path))).collect())
    }

    /// Whether every file is still as it was.
    pub(super) fn hold(&self) -> bool {
        self.0.iter().all(|(path, stamp)| Stamp::of(path) == *stamp)
    }

    /// Each file's path from `base`, with its stamp. `None` if a path is not text.
    pub(super) fn note(&self, base: &Path) -> Option<String> {
        let member = |(path, stamp): (&PathBuf, &Option<Stamp>)| {
            Some((
                path.strip_prefix(base).unwrap_or(path).to_str()?.to_owned(),
                format!("{stamp:?}").into(),
            ))
        };
        self.0
            .iter()
            .map(member)
            .collect::<Option<_>>()
            .map(|members| Json::Object(members).to_string())
    }

    /// Whether the files in a note would give the same note now.
    pub(super) fn are_as_noted(note: &str, base: &Path) -> bool {
        let Ok(Json::Object(noted)) = note.parse() else { return false };
        let paths: Vec<PathBuf> = noted.keys().map(|path| base.join(path)).collect();
        Self::of(&paths).note(base).is_some_and(|now| now == note)
    }
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        let written = metadata.modified().ok()?;
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            let since_epoch = Duration::new(
                metadata.ctime().try_into().ok()?,
                metadata.ctime_nsec().try_into().ok()?,
            );
            (SystemTime::UNIX_EPOCH.checked_add(since_epoch)?, metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (written, 0);
        Some(Self { changed, written, length: metadata.len(), inode })
    }

    /// Whether its file system keeps only whole seconds, and so may hide a change for two.
    pub(super) fn is_coarse(&self) -> bool {
        let since_epoch = self.changed.duration_since(SystemTime::UNIX_EPOCH);
        since_epoch.is_ok_and(|time| time.subsec_nanos() == 0)
    }
}
