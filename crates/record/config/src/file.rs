//! Reads a text file as editors and shells save it.

use crate::{Diagnostic, diagnostic::Span};
use outlay_core_types::{Decoded, unmarked};
use std::{fs::File, io::Read, path::Path};

const MAX_MEBIBYTES: usize = 32;
const MAX_BYTES: usize = MAX_MEBIBYTES << 20;

/// Reads UTF-8, or UTF-16 with a byte order mark, up to 32 MiB. The mark is dropped.
pub fn read_text(path: &Path) -> Result<String, Diagnostic> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Diagnostic::new(&name, format!("cannot read the file: {error}")))?;
    check_size(&name, bytes.len())?;
    Decoded::new(&bytes).text().map(Into::into).map_err(|error| {
        let text = Decoded::new(&bytes).lossy();
        let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
        let message = format!("{error}: save the file as UTF-8 text");
        Diagnostic::new(&name, message).at(&text, Span::after(before))
    })
}

/// Text with no byte order mark, `\n` for every line break, and no control characters.
pub(crate) fn tidy(name: &str, text: &str) -> Result<String, Diagnostic> {
    check_size(name, text.len())?;
    let text = unmarked(text).replace("\r\n", "\n").replace('\r', "\n");
    // The YAML parser takes a NUL for the end, and would drop the rest of the file.
    let is_control = |c: char| c < ' ' && !matches!(c, '\n' | '\t');
    let Some((before, _)) = text.split_once(is_control) else { return Ok(text) };
    let message = "a control character: save the file as plain UTF-8 text";
    Err(Diagnostic::new(name, message).at(&text, Span::after(before)))
}

fn check_size(name: &str, bytes: usize) -> Result<(), Diagnostic> {
    if bytes > MAX_BYTES {
        return Err(Diagnostic::new(name, format!("the file is larger than {MAX_MEBIBYTES} MiB")));
    }
    Ok(())
}
