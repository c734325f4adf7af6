//! Exporting the journal, and rebuilding what is derived from it.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output;
use crate::show::counted;
use clap::Args;
use indicatif::ProgressBar;
use outlay::Json;
use outlay::ledger::{Ledger, Shorter};
use outlay::types::{Duration, Timestamp};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const ENTRIES_AT_A_TIME: usize = 256;

/// A bar as long as the journal, as far as a ledger that may be damaged can tell.
pub(crate) fn journal_progress(doing: &'static str, ledger: &mut Ledger) -> ProgressBar {
    output::progress(doing, ledger.head().map_or(0, |head| head.entries))
}

#[derive(Args)]
#[command(after_help = "Example:\n  outlay export > journal.jsonl")]
pub(crate) struct Export {
    /// A new file to write, which only you can read [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Begin with this entry
    #[arg(long, value_name = "SEQ", default_value = "0")]
    since: u64,
}

impl Export {
    pub(crate) fn run(self, context: &Context) -> Ended {
        type Entries<'a> = Box<dyn FnMut(u64) -> Result<Vec<(u64, String)>, outlay::Error> + 'a>;
        let (length, mut entries_from): (_, Entries<'_>) = match context.client()? {
            Some(client) => (
                Ok(client.journal_length()?),
                Box::new(|from| client.entries(from, ENTRIES_AT_A_TIME)),
            ),
            None => {
                let mut ledger = context.home()?.connect()?;
                let length = ledger.head().map(|head| head.entries);
                (length, Box::new(move |from| ledger.page(from, ENTRIES_AT_A_TIME)))
            }
        };
        // A damaged journal is exported as far as it goes, and the damage reported after.
        let end = *length.as_ref().unwrap_or(&u64::MAX);
        let progress = || output::progress("exporting", *length.as_ref().unwrap_or(&0));
        let mut draft = self.out.as_deref().map(private_draft).transpose()?;
        let (out, bar): (Box<dyn Write>, _) = match &mut draft {
            None if io::stdout().is_terminal() => {
                (Box::new(io::stdout().lock()), ProgressBar::hidden())
            }
            None => (Box::new(io::stdout().lock()), progress()),
            Some(draft) => (Box::new(draft.as_file_mut()), progress()),
        };
        let (mut out, mut next) = (BufWriter::with_capacity(1 << 20, out), self.since);
        while next < end {
            let entries = entries_from(next)?;
            next = entries.last().map_or(end, |(seq, _)| seq.saturating_add(1));
            for (_, line) in entries.iter().take_while(|(seq, _)| *seq < end) {
                writeln!(out, "{line}").map_err(output::write_failed)?;
            }
            bar.set_position(next);
        }
        out.flush().map_err(output::write_failed)?;
        drop(out);
        if let Some((draft, path)) = draft.zip(self.out) {
            let failed = |error: io::Error| Failure::io(&path, &error);
            draft.as_file().sync_all().map_err(failed)?;
            draft.persist_noclobber(&path).map_err(|refused| failed(refused.error))?;
        }
        length?;
        Ok(Exit::DONE)
    }
}

/// A file beside `out` that only its owner can read, and that is removed unless it is given its name.
fn private_draft(out: &Path) -> Result<NamedTempFile, Failure> {
    if out.symlink_metadata().is_ok() {
        return Err(Failure::invalid(format!(
            "{} exists, and an export overwrites nothing",
            out.display()
        )));
    }
    let draft = NamedTempFile::with_prefix_in(".export-", out.parent().unwrap_or(out));
    draft.map_err(|error| Failure::io(out, &error.kind().into()))
}

#[derive(Args)]
#[command(
    after_help = "Other commands wait while it runs. It changes nothing if the journal itself has a problem."
)]
pub(crate) struct Rebuild {
    /// Go on although entries are missing from the journal's end, and forget what they spent
    #[arg(long)]
    accept_lost_entries: bool,
}

impl Rebuild {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut ledger = context.home()?.connect()?;
        let bar = journal_progress("rebuilding", &mut ledger);
        let shorter = if self.accept_lost_entries { Shorter::Accept } else { Shorter::Refuse };
        let entries = ledger.rebuild(shorter, &mut |_| bar.inc(1))?;
        drop(bar);
        let json = || Json::object([("ok", true.into()), ("entries", entries.into())]);
        context.say(json, || {
            format!("Rebuilt every total, hold and queue from {}.", counted(entries, "entry"))
        })?;
        Ok(Exit::DONE)
    }
}

/// A place in the journal's past: a time, a date in UTC, or a length of time before now.
pub(super) fn instant(text: &str, now: Timestamp) -> Result<Timestamp, String> {
    (text.parse().or_else(|_| format!("{}T00:00:00Z", text.trim()).parse()))
        .or_else(|_| text.parse().map(|length: Duration| now.minus(length)))
        .map_err(|_| format!("{text:?} is not like 2026-03-02T09:00:00Z, 2026-03-02 or 30d"))
}
