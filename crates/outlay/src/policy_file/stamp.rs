//! Tells whether a file has changed, without reading it.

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
