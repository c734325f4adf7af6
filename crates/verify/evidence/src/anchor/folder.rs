//! A folder as an anchor: one file for each checkpoint, never changed, so write-once storage suits.

use crate::{
    Checkpoint, Error,
    files::{self, Readers},
};
use std::{
    fs,
    path::{Path, PathBuf},
};

const ENDING: &str = ".checkpoint";

/// The sizes of the folder's checkpoints, in order.
pub(super) fn sizes(folder: &Path) -> Result<Vec<u64>, Error> {
    let mut sizes = Vec::new();
    for file in fs::read_dir(folder).map_err(files::failed_at(folder))? {
        let name = file.map_err(files::failed_at(folder))?.file_name();
        let size = name.to_str().and_then(|name| name.strip_suffix(ENDING)?.parse::<u64>().ok());
        sizes.extend(size);
    }
    sizes.sort_unstable();
    Ok(sizes)
}

pub(super) fn read(folder: &Path, size: u64) -> Result<Checkpoint, Error> {
    let path = file_of(folder, size);
    let text = files::read(&path, Checkpoint::MAX_BYTES)?;
    let text = text.ok_or_else(|| files::invalid(&path, "there is no such file"))?;
    let checkpoint: Checkpoint = format!("{}\n", text.trim())
        .parse()
        .map_err(|error: Error| files::invalid(&path, error))?;
    if checkpoint.head().size != size {
        return Err(files::invalid(&path, "its size is not the one in its name"));
    }
    Ok(checkpoint)
}

/// Says whether it wrote, which it does not if someone else has just published this size.
pub(super) fn write(folder: &Path, checkpoint: &Checkpoint) -> Result<bool, Error> {
    files::create(
        &file_of(folder, checkpoint.head().size),
        &checkpoint.to_string(),
        Readers::Anyone,
    )
}

fn file_of(folder: &Path, size: u64) -> PathBuf {
    folder.join(format!("{size:012}{ENDING}"))
}
