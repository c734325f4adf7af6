//! Reads and writes files, with errors that name them.

use crate::Result;
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// A file's text, with no byte-order mark and with Unix line ends.
pub fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(naming(path))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// Writes a file, and makes its folder.
pub fn write(path: &Path, text: &str) -> Result {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(naming(folder))?;
    }
    Ok(fs::write(path, text).map_err(naming(path))?)
}

/// What a folder holds, in order. A missing folder holds nothing.
pub fn children(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(folder).map_err(naming(folder))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The files with this extension at any depth, outside hidden and generated folders.
pub fn below(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in children(folder)? {
        if path.is_dir() {
            let generated =
                ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|tag| path.join(tag).exists())
                    || matches!(name(&path), "node_modules" | "target") && !folder.ends_with("src");
            if !generated && !path.is_symlink() && !name(&path).starts_with('.') {
                found.extend(below(&path, extension)?);
            }
        } else if path.extension().is_some_and(|own| own == extension) {
            found.push(path);
        }
    }
    Ok(found)
}

/// The last part of a path.
pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or("")
}

/// The folder in which `mod x;` in this file looks for `x`.
pub fn module_folder(file: &Path) -> PathBuf {
    match (name(file), file.parent()) {
        ("lib.rs" | "main.rs" | "mod.rs", Some(folder)) => folder.into(),
        _ => file.with_extension(""),
    }
}

/// Turns an error into a message that names the path.
pub fn naming(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}
