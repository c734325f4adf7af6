//! `outlay report`.

use super::journal::journal_progress;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::counted;
use clap::{Args, ValueEnum};
use outlay::Json;
use outlay_report::{Anchors, Span};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Examples:
  outlay report --out spend.html --days 30
  outlay report --out decisions.csv
  outlay report --out budgets.csv --table budgets

It replaces an earlier report, and no other file. It exits 3 if the journal's chain is broken.")]
pub(crate) struct Report {
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// [default: csv if the file ends in .csv or a table is named, else html]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// What a CSV file lists [default: decisions]
    #[arg(long, ignore_case = true)]
    table: Option<Table>,
    /// Cover this many calendar days, today included
    #[arg(long, value_name = "COUNT", default_value = "all")]
    days: Span,
    /// How many of the latest decisions the HTML lists; its totals cover all
    #[arg(long, value_name = "COUNT", default_value = "500", value_parser = clap::value_parser!(u16).range(..=20_000))]
    decisions: u16,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Html,
    Csv,
}

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    Decisions,
    Budgets,
}

impl Report {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (table, home) = (self.table()?, context.home()?);
        let mut ledger = home.connect()?;
        let mut draft = (self.out != Path::new("-")).then(|| draft_of(&self.out)).transpose()?;
        let bar = journal_progress("reading", &mut ledger);
        let mut report =
            outlay_report::Report::read(ledger, self.days, &mut |read| bar.set_position(read))?;
        drop(bar);

        let mut write = |text: String| {
            match &mut draft {
                Some(draft) => draft.write_all(text.as_bytes()),
                None => io::stdout().write_all(text.as_bytes()),
            }
            .map_err(output::write_failed)
        };
        match table {
            None => write(report.html(&Anchors::ask(&home), self.decisions.into())?)?,
            Some(Table::Budgets) => write(report.budgets_csv())?,
            Some(Table::Decisions) => report.decisions_csv().try_for_each(|piece| write(piece?))?,
        }
        let (entries, valid) = (report.entries(), report.chain_is_valid());
        if let Some(draft) = draft {
            draft.persist(&self.out).map_err(|refused| Failure::io(&self.out, &refused.error))?;
            let out = self.out.display().to_string();
            context.say(
                || {
                    Json::object([
                        ("out", out.as_str().into()),
                        ("entries", entries.into()),
                        ("valid", valid.into()),
                    ])
                },
                || format!("Wrote {} from {}.", plain(&out), counted(entries, "entry")),
            )?;
        }
        if !valid {
            output::note(
                "The journal's chain is broken, so these figures may be wrong: run `outlay audit`.",
            );
        }
        Ok(if valid { Exit::DONE } else { Exit::JOURNAL_FAILS })
    }

    /// The table to write as CSV, or `None` for HTML.
    fn table(&self) -> Result<Option<Table>, Failure> {
        let ends =
            |ending: &str| self.out.extension().is_some_and(|e| e.eq_ignore_ascii_case(ending));
        let named_csv = ends("csv");
        match (self.format, self.table) {
            (None, _) if ["xlsx", "xls", "ods", "pdf", "json"].into_iter().any(ends) => {
                Err(Failure::invalid("a report is HTML or CSV: end its name in .html or .csv"))
            }
            (Some(Format::Html), Some(_)) => {
                Err(Failure::invalid("--table is for CSV; the HTML has everything"))
            }
            (Some(Format::Html), None) => Ok(None),
            (format, table) => {
                Ok(table.or((format.is_some() || named_csv).then_some(Table::Decisions)))
            }
        }
    }
}

/// A file beside `out` that takes its name once it is whole.
fn draft_of(out: &Path) -> Result<tempfile::NamedTempFile, Failure> {
    let failed = |error: io::Error| Failure::io(out, &error);
    if out.exists() {
        let mut start = Vec::new();
        if out.is_file() {
            File::open(out)
                .and_then(|file| file.take(1024).read_to_end(&mut start))
                .map_err(failed)?;
        }
        if !(out.is_file() && (start.is_empty() || outlay_report::Report::recognizes(&start))) {
            return Err(Failure::invalid(format!(
                "{} exists and is not a report, so it is left alone",
                out.display()
            )));
        }
    }
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let folder =
        out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    builder.prefix(".report-").tempfile_in(folder).map_err(|error| failed(error.kind().into()))
}
