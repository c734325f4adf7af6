//! A backup's own copies of the archive files, which no erasure in the original touches.

use super::{catalog, file, make_folder};
use crate::store::{Access, transact};
use crate::{Error, Ledger, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

impl Ledger {
    /// Reads an archive file from this folder whenever it has a copy.
    #[doc(hidden)]
    #[must_use]
    pub fn with_archive_copies(mut self, folder: PathBuf) -> Self {
        self.store.copies = Some(folder);
        self
    }

    /// Gives a new backup copies, in `folder`, of the files that it lists. `original` says where they
    /// are. Gives the paths of those that are away.
    #[doc(hidden)]
    pub fn copy_archive(&mut self, original: &Self, folder: &Path) -> Result<Vec<PathBuf>> {
        let files = transact(&mut *self.store, Access::Write, |store| {
            // A file that the original was writing just then is not the backup's to delete.
            catalog::forget_loose(store)?;
            catalog::all(store)
        })?;
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let folder = make_folder(folder)?;
        let mut away = Vec::new();
        for listed in files {
            let found = original.store.find(&listed).ok();
            let Some(from) = found.filter(|path| path.ends_with(listed.name())) else {
                away.push(listed.path);
                continue;
            };
            let to = folder.join(listed.name());
            fs::copy(&from, &to)
                .and_then(|_| File::open(&to)?.sync_all())
                .and_then(|()| file::sync_folder_of(&to))
                .map_err(|error| {
                    Error::invalid(format!("cannot copy {}: {error}", from.display()))
                })?;
        }
        Ok(away)
    }
}
