//! Writing a file so that no reader, and no crash, sees half of it.

use crate::exit::Failure;
use std::{fs, io::Write, path::Path};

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
