//! `policy.yaml` and its lists, read again whenever one of them has changed.

use outlay_core_types::Engine;
use outlay_governor::Governor;
use outlay_ledger::{Error, PolicySource};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) struct PolicyFile {
    path: PathBuf,
    engines: Vec<Arc<dyn Engine>>,
    loaded: Option<(Arc<Governor>, Stamps)>,
}

type Stamps = Vec<(PathBuf, Stamp)>;

impl PolicyFile {
    pub(crate) fn new(path: PathBuf, engines: Vec<Arc<dyn Engine>>) -> Self {
        Self { path, engines, loaded: None }
    }
}

impl PolicySource for PolicyFile {
    fn current(&mut self) -> Result<Arc<Governor>, Error> {
        if let Some((governor, stamps)) = &self.loaded
            && stamps.iter().all(|(path, stamp)| Stamp::of(path).as_ref() == Some(stamp))
        {
            return Ok(governor.clone());
        }
        self.loaded = None;
        let read_at = SystemTime::now();
        let (governor, lists) =
            outlay_config::load_policy(&self.path, &self.engines).map_err(Error::invalid)?;
        let governor = Arc::new(governor);
        let stamp = |path: PathBuf| {
            Stamp::of(&path).filter(|stamp| stamp.is_settled_by(read_at)).map(|stamp| (path, stamp))
        };
        let stamps: Option<Vec<_>> =
            [self.path.clone()].into_iter().chain(lists).map(stamp).collect();
        self.loaded = stamps.map(|stamps| (governor.clone(), stamps));
        Ok(governor)
    }
}

/// Changes whenever a file's content does.
#[derive(PartialEq)]
struct Stamp {
    changed: SystemTime,
    length: u64,
    inode: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = std::fs::metadata(path).ok()?;
        // The status time, unlike the modification time, cannot be set back by `cp -p` or `touch`.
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
        let (changed, inode) = (metadata.modified().ok()?, 0);
        Some(Self { changed, length: metadata.len(), inode })
    }

    /// A file system's clock moves in ticks, and a second edit within one leaves the same stamp.
    /// So a stamp is relied on only if its tick was over when the file was read.
    fn is_settled_by(&self, read_at: SystemTime) -> bool {
        let whole_seconds = self
            .changed
            .duration_since(SystemTime::UNIX_EPOCH)
            .is_ok_and(|t| t.subsec_nanos() == 0);
        let tick = Duration::from_millis(if whole_seconds { 2000 } else { 20 });
        read_at.duration_since(self.changed).is_ok_and(|age| age > tick)
    }
}
