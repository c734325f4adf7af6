//! Replacing a file safely: never one of another kind, and never so that half of it is seen.

use crate::exit::Failure;
use std::io::{Read, Write};
use std::{fs, path::Path};

/// Puts a whole file in the place of any that is there, and keeps that one's permissions. A link
/// stays a link, as it must for a file that is kept in a repository of dotfiles.
pub(super) fn replace(path: &Path, content: &[u8]) -> Result<(), Failure> {
    let write = || {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder =
            path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.prefix(".new-").tempfile_in(folder)?;
        if let Ok(earlier) = path.metadata() {
            file.as_file().set_permissions(earlier.permissions())?;
        }
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist(&path).map(drop).map_err(|refused| refused.error)
    };
    write().map_err(|error| Failure::invalid(format!("{}: {error}", path.display())))
}

/// Fails if something is there but an empty file, or one that `recognizes` knows by its start.
pub(super) fn check_replaceable(
    path: &Path,
    kind: &str,
    recognizes: impl Fn(&[u8]) -> bool,
) -> Result<(), Failure> {
    let mut start = Vec::new();
    if path.is_file() {
        fs::File::open(path)
            .and_then(|file| file.take(1024).read_to_end(&mut start))
            .map_err(|error| Failure::io(path, &error))?;
    }
    if !path.exists() || (path.is_file() && (start.is_empty() || recognizes(&start))) {
        return Ok(());
    }
    let path = path.display();
    Err(Failure::invalid(format!("{path} exists and is not {kind}, so it is left alone")))
}
