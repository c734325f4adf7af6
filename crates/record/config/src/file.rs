//! Reads a text file as editors and shells save it.

use crate::{Diagnostic, diagnostic::Span};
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
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(&name, rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(&name, rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => utf8(&name, rest),
    }
}

/// Text with no byte order mark, `\n` for every line break, and no control characters.
pub(crate) fn tidy(name: &str, text: &str) -> Result<String, Diagnostic> {
    check_size(name, text.len())?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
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

fn utf8(name: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    match bytes.utf8_chunks().next() {
        None => Ok(String::new()),
        Some(chunk) if chunk.invalid().is_empty() => Ok(chunk.valid().into()),
        Some(chunk) => Err(Diagnostic::new(name, "this is not UTF-8: save the file as UTF-8 text")
            .at(&String::from_utf8_lossy(bytes), Span::after(chunk.valid()))),
    }
}

fn utf16(name: &str, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Diagnostic> {
    let (pairs, odd) = bytes.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
    text.ok().filter(|_| odd.is_empty()).ok_or_else(|| {
        Diagnostic::new(name, "the file begins as UTF-16, but is damaged: save it as UTF-8 text")
    })
}
