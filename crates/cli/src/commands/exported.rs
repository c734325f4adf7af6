//! Audits a journal that `outlay export` wrote.

use crate::exit::Failure;
use crate::output;
use outlay::Engine;
use outlay::ledger::{Audit, Auditor};
use outlay::types::{DecodeError, Decoded};
use outlay_audit::{Entry, MAX_ENTRY_BYTES};
use outlay_ledger_sqlite::SqliteStore;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

const GROUP_LINES: usize = 256;
const GROUP_BYTES: usize = 4 << 20;

pub(super) fn audit(
    path: &Path,
    engines: &[Arc<dyn Engine>],
    visit: &mut dyn FnMut(&Entry<'_>),
) -> Result<Audit, Failure> {
    let failed = |error: io::Error| Failure::io(path, &error);
    let (input, bytes): (Box<dyn Read>, _) = if path == "-" {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path).map_err(failed)?;
        let bytes = file.metadata().map_err(failed)?.len();
        (Box::new(file), bytes)
    };
    let bar = output::progress("auditing bytes", bytes);
    let mut input = BufReader::with_capacity(1 << 16, bar.wrap_read(input));
    let mut auditor = Auditor::new(Box::new(SqliteStore::scratch()?), engines.into());
    loop {
        let lines = read_group(&mut input).map_err(failed)?;
        if lines.is_empty() {
            return Ok(auditor.finish());
        }
        auditor.push(&lines, visit)?;
    }
}

/// The next lines that are not blank. None at the end.
fn read_group(input: &mut impl BufRead) -> io::Result<Vec<Vec<u8>>> {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    while lines.len() < GROUP_LINES && bytes < GROUP_BYTES {
        let mut line = Vec::new();
        match input.take(MAX_ENTRY_BYTES as u64 + 1).read_until(b'\n', &mut line)? {
            0 => break,
            length if length > MAX_ENTRY_BYTES => {
                let limit = MAX_ENTRY_BYTES >> 20;
                return Err(io::Error::other(format!("a line is longer than {limit} MiB")));
            }
            _ => line.truncate(line.trim_ascii_end().len()),
        }
        let line = match Decoded::new(&line).utf8() {
            Ok(text) => text.into_owned().into_bytes(),
            Err(DecodeError::Utf16) => {
                return Err(io::Error::other("it is UTF-16: write it with `outlay export --out`"));
            }
            // The auditor reports a line that is not text as damage, with its place.
            Err(_) => line,
        };
        bytes += line.len();
        lines.extend((!line.is_empty()).then_some(line));
    }
    Ok(lines)
}
