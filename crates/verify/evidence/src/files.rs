//! Small files that are read within a limit, and written whole or not at all.

use crate::Error;
use outlay_core_types::Decoded;
use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Read, Write},
    path::Path,
};
use tempfile::NamedTempFile;

/// Who may read a file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    Owner,
    Anyone,
}

/// Reads text with line feeds and no byte order mark. `None` if there is no such file.
pub(crate) fn read(path: &Path, max_bytes: usize) -> Result<Option<String>, Error> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.map_err(failed_at(path))?,
    };
    let mut bytes = Vec::new();
    file.take(max_bytes as u64 + 1).read_to_end(&mut bytes).map_err(failed_at(path))?;
    if bytes.len() > max_bytes {
        return Err(invalid(path, format!("it is longer than {max_bytes} bytes")));
    }
    let text = Decoded::new(&bytes).text().map_err(|error| invalid(path, error))?;
    Ok(Some(text.replace("\r\n", "\n")))
}

/// Writes durably, in place of any file that is there.
pub(crate) fn replace(path: &Path, text: &str, readers: Readers) -> Result<(), Error> {
    let write = || {
        staged(path, text, readers)?.persist(path)?;
        sync_folder(path)
    };
    write().map_err(failed_at(path))
}

/// Writes durably, unless the file is there already. Says whether it wrote.
pub(crate) fn create(path: &Path, text: &str, readers: Readers) -> Result<bool, Error> {
    let write = || {
        staged(path, text, readers)?.persist_noclobber(path)?;
        sync_folder(path)
    };
    match write() {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists && path.exists() => Ok(false),
        written => written.map(|()| true).map_err(failed_at(path)),
    }
}

/// Opens a file that exists only to be locked.
pub(crate) fn lock_file(path: &Path) -> Result<File, Error> {
    File::options().create(true).append(true).open(path).map_err(failed_at(path))
}

/// Refuses a file that anyone but its owner may read or write.
pub(crate) fn require_private(path: &Path) -> Result<(), Error> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        if fs::metadata(path).map_err(failed_at(path))?.permissions().mode() & 0o077 != 0 {
            let advice = "other users can reach this secret key: run `chmod 600` on it";
            return Err(invalid(path, advice));
        }
    }
    Ok(())
}

pub(crate) fn failed_at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::unavailable(format!("{}: {cause}", path.display()))
}

pub(crate) fn invalid(path: &Path, cause: impl Display) -> Error {
    Error::invalid(format!("{}: {cause}", path.display()))
}

fn staged(path: &Path, text: &str, readers: Readers) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(match readers {
        Readers::Owner => 0o600,
        Readers::Anyone => 0o666,
    }));
    let mut file = builder.tempfile_in(folder_of(path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn sync_folder(path: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, Unsupported};
    if !cfg!(unix) {
        return Ok(());
    }
    match File::open(folder_of(path))?.sync_all() {
        // Some network file systems cannot sync a folder.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported) => Ok(()),
        synced => synced,
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
