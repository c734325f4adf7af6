//! The ledger's list of its archive files, in the side table.

use crate::random::Random;
use crate::store::{Store, Table, end_of};
use crate::{Error, Result};
use outlay_core_types::Digest;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs, io};

const FORMAT: u32 = 1;
/// A row for each file, under the number of its last entry.
const FILES: &str = "archive/file/";
/// A row for each file that is to be deleted, unless it is listed first: one that is being
/// written, or that an erasure has replaced.
const LOOSE: &str = "archive/loose/";
const EXTENSION: &str = ".outlay.zst";

/// One archive file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Listed {
    format: u32,
    pub(crate) first: u64,
    pub(crate) last: u64,
    /// The hash of its last entry.
    pub(crate) hash: Digest,
    /// Where it was written.
    pub(super) path: PathBuf,
}

/// The [origin](Error::origin) of the error for an archive file that is away.
#[derive(Debug)]
pub(super) struct Away;

impl Listed {
    /// A file with a name that no other has had.
    pub(super) fn new(folder: &Path, first: u64, last: u64, hash: Digest) -> Result<Self> {
        let mut new = Self { format: FORMAT, first, last, hash, path: PathBuf::new() };
        let [a, b, c, d, ..] = Random::default().salt()?;
        let mark = u32::from_be_bytes([a, b, c, d]);
        new.path = folder.join(format!("{}{mark:08x}{EXTENSION}", new.stem()));
        Ok(new)
    }

    /// How the name of every file with these entries begins, whatever has been erased from it.
    fn stem(&self) -> String {
        format!("{:012}-{:012}-{:.16}.", self.first, self.last, self.hash.to_string())
    }

    pub(super) fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    /// Every file in a folder that holds these entries.
    pub(super) fn versions_in(&self, folder: &Path) -> Vec<PathBuf> {
        let stem = self.stem();
        let is_one = |name: &str| name.starts_with(&stem) && name.ends_with(EXTENSION);
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        files.filter(|it| it.file_name().to_str().is_some_and(is_one)).map(|it| it.path()).collect()
    }

    /// Finds the file in `folder`, or without one where it was written. A dump of the ledger may list a
    /// file that an erasure has replaced since, so another with the same entries will do.
    pub(super) fn find(&self, folder: Option<&Path>) -> Result<PathBuf> {
        let folder = folder.or(self.path.parent()).unwrap_or(&self.path);
        let path = folder.join(self.name());
        if path.is_file() {
            return Ok(path);
        }
        let other = self.versions_in(folder).into_iter().max_by_key(|path| modified(path));
        other.ok_or_else(|| self.away(&path, "it is not there"))
    }

    pub(super) fn away(&self, path: &Path, cause: impl std::fmt::Display) -> Error {
        let (first, last, path) = (self.first, self.last, path.display());
        Error::wrong_state(format!(
            "this needs the archive {path}, with entries {first} to {last}, and {cause}: put it back, or name its folder in outlay.yaml as `retention.archive`"
        ))
        .with_origin(Away)
    }

    pub(super) fn list(&self, store: &mut dyn Store) -> Result<()> {
        let row = serde_json::to_vec(self).map_err(Error::invalid)?;
        store.write(Table::Side, &[(file_key(self.last), Some(row))])
    }
}

/// The file that holds this entry, if it is archived.
pub(super) fn holding(store: &mut dyn Store, seq: u64) -> Result<Option<Listed>> {
    let row = store.scan(Table::Side, &file_key(seq), &end_of(FILES.as_bytes()), 1)?.pop();
    row.map(|(_, row)| listed(&row)).transpose()
}

/// Every file, in order.
pub(crate) fn all(store: &mut dyn Store) -> Result<Vec<Listed>> {
    let rows = store.scan(Table::Side, FILES.as_bytes(), &end_of(FILES.as_bytes()), usize::MAX)?;
    rows.iter().map(|(_, row)| listed(row)).collect()
}

/// Has the next [`sweep`] delete this file.
pub(super) fn loosen(store: &mut dyn Store, path: &Path) -> Result<()> {
    let row = serde_json::to_vec(path).map_err(Error::invalid)?;
    store.write(Table::Side, &[(loose_key(path), Some(row))])
}

/// Undoes [`loosen`]. Gives `false` if a sweep has come in between.
pub(super) fn keep(store: &mut dyn Store, path: &Path) -> Result<bool> {
    let is_there = store.get(Table::Side, &loose_key(path))?.is_some();
    store.write(Table::Side, &[(loose_key(path), None)]).map(|()| is_there)
}

/// Has the next [`sweep`] delete nothing.
pub(super) fn forget_loose(store: &mut dyn Store) -> Result<()> {
    store.clear(Table::Side, LOOSE.as_bytes(), &end_of(LOOSE.as_bytes()))
}

/// Deletes the loose files. It holds the write lock, so that none is listed meanwhile.
pub(super) fn sweep(store: &mut dyn Store) -> Result<()> {
    for (key, row) in
        store.scan(Table::Side, LOOSE.as_bytes(), &end_of(LOOSE.as_bytes()), usize::MAX)?
    {
        let path: PathBuf = read(&row)?;
        match fs::remove_file(&path).and_then(|()| super::file::sync_folder_of(&path)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::invalid(format!(
                    "cannot delete {}, which is no longer needed and may hold erased text: {error}",
                    path.display()
                )));
            }
            _ => store.write(Table::Side, &[(key, None)])?,
        }
    }
    Ok(())
}

fn modified(path: &Path) -> Option<std::time::SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

fn listed(row: &[u8]) -> Result<Listed> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    match read::<Version>(row)?.format {
        FORMAT => read(row),
        other => Err(Error::invalid(format!(
            "the list of archives is in format {other}, and this outlay reads format {FORMAT}: upgrade outlay"
        ))),
    }
}

fn read<T: DeserializeOwned>(row: &[u8]) -> Result<T> {
    serde_json::from_slice(row).map_err(|_| Error::damaged("its list of archives cannot be read"))
}

fn file_key(last: u64) -> Vec<u8> {
    format!("{FILES}{last:020}").into()
}

fn loose_key(path: &Path) -> Vec<u8> {
    format!("{LOOSE}{}", Digest::untagged(&[path.as_os_str().as_encoded_bytes()])).into()
}
