//! `outlay report`.

use super::journal::journal_progress;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::counted;
use clap::{Args, ValueEnum};
use outlay::Json;
use outlay_client::Client;
use outlay_report::{Anchors, Index, Keys, Piece, Span};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_PAGE: &str = "report.html";
/// How long to leave a server that is still reading its journal, before asking again.
const PAUSE: Duration = Duration::from_millis(500);

#[derive(Args)]
#[command(after_help = "Examples:
  outlay report --out spend.html --days 30
  outlay report --month 2026-11 --table spend --by team,labels.customer
  outlay report --from 2026-11-03 --to 2026-11-09 --out decisions.csv
  outlay report --out budgets.csv --table budgets

It replaces an earlier report, and no other file. It exits 3 if the journal's chain is broken.")]
pub(crate) struct Report {
    /// The file to write, or - for standard output [default: - for CSV, else report.html]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// [default: csv if the file ends in .csv or a table is named, else html]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// What a CSV file lists [default: spend with --by, else decisions]
    #[arg(long, ignore_case = true)]
    table: Option<Table>,
    /// Group spend by team, agent, model, counterparty, tool, run, date or labels.NAME, with commas between
    #[arg(long, value_name = "KEYS")]
    by: Option<Keys>,
    /// Cover this many calendar days, today included [default: all]
    #[arg(long, value_name = "COUNT", value_parser = Span::days, conflicts_with_all = ["month", "from", "to"])]
    days: Option<Span>,
    /// Cover this month, in the policy's time zone
    #[arg(long, value_name = "YYYY-MM", value_parser = Span::month, conflicts_with_all = ["from", "to"])]
    month: Option<Span>,
    /// The first day to cover, in the policy's time zone
    #[arg(long, value_name = "YYYY-MM-DD")]
    from: Option<String>,
    /// The last day to cover
    #[arg(long, value_name = "YYYY-MM-DD")]
    to: Option<String>,
    /// How many of the latest decisions the HTML lists; its totals cover all
    #[arg(long, value_name = "COUNT", default_value = "500", value_parser = clap::value_parser!(u16).range(..=i64::from(outlay_report::Report::MAX_DECISIONS)))]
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
    Spend,
}

impl Report {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let table = self.table()?;
        let default = Path::new(if table.is_some() { "-" } else { DEFAULT_PAGE });
        let (mut report, out) = (self.report(table)?, self.out.as_deref().unwrap_or(default));
        let mut draft = (out != Path::new("-")).then(|| draft_of(out)).transpose()?;
        let mut make: Maker<'_> = match context.client()? {
            Some(client) => Box::new(move |report| ask(client, report, table)),
            None => read_journal(context, table.is_none())?,
        };
        let (entries, valid) = loop {
            let Piece { text, next, entries, valid } = make(&report)?;
            let text = text.unwrap_or_default();
            match &mut draft {
                Some(draft) => draft.write_all(text.as_bytes()),
                None => io::stdout().write_all(text.as_bytes()),
            }
            .map_err(output::write_failed)?;
            report.before = next;
            if next.is_none() {
                break (entries, valid);
            }
        };
        if let Some(draft) = draft {
            draft.persist(out).map_err(|refused| Failure::io(out, &refused.error))?;
            let out = out.display().to_string();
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

    fn report(&self, table: Option<Table>) -> Result<outlay_report::Report, Failure> {
        let dates =
            Span::between(self.from.as_deref(), self.to.as_deref()).map_err(Failure::invalid)?;
        let table = match table {
            None => None,
            Some(Table::Spend) => Some(outlay_report::Table::Spend),
            Some(_) if self.by.is_some() => {
                return Err(Failure::invalid("--by is for --table spend, or the HTML"));
            }
            Some(Table::Decisions) => Some(outlay_report::Table::Decisions),
            Some(Table::Budgets) if self.month.is_some() || self.to.is_some() => {
                return Err(Failure::invalid(
                    "--table budgets is how they stand now, so it takes no --month or --to; for a period use --table spend",
                ));
            }
            Some(Table::Budgets) => Some(outlay_report::Table::Budgets),
        };
        Ok(outlay_report::Report {
            table,
            period: self.days.or(self.month).unwrap_or(dates),
            by: self.by.clone().unwrap_or_default(),
            decisions: self.decisions,
            before: None,
        })
    }

    /// The table to write as CSV, or `None` for HTML.
    fn table(&self) -> Result<Option<Table>, Failure> {
        let extension = self.out.as_deref().and_then(Path::extension);
        let ends = |ending: &str| extension.is_some_and(|e| e.eq_ignore_ascii_case(ending));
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
                let is_csv =
                    format.is_some() || named_csv || (self.by.is_some() && extension.is_none());
                let usual = if self.by.is_some() { Table::Spend } else { Table::Decisions };
                Ok(table.or(is_csv.then_some(usual)))
            }
        }
    }
}

/// Makes the piece of a report that is asked for.
type Maker<'a> = Box<dyn FnMut(&outlay_report::Report) -> Result<Piece, Failure> + 'a>;

fn read_journal(context: &Context, with_anchors: bool) -> Result<Maker<'static>, Failure> {
    let home = context.home()?;
    let mut ledger = home.connect()?;
    let bar = journal_progress("reading", &mut ledger);
    let index = Index::whole(&mut ledger, &mut |read| bar.set_position(read))?;
    let anchors = with_anchors.then(|| Anchors::ask(&home));
    Ok(Box::new(move |report| Ok(report.piece(&index, &mut ledger, anchors.as_ref())?)))
}

/// Waits for as long as the server is reading its journal.
fn ask(
    client: &Client,
    report: &outlay_report::Report,
    table: Option<Table>,
) -> Result<Piece, Failure> {
    let mut query = vec![
        ("period", report.period.to_string()),
        ("by", report.by.to_string()),
        ("decisions", report.decisions.to_string()),
    ];
    let table = table.and_then(|table| table.to_possible_value());
    query.extend(table.map(|table| ("table", table.get_name().into())));
    query.extend(report.before.map(|before| ("before", before.to_string())));
    let mut bar = None;
    loop {
        let piece: Piece = client.get("pages/report", &query)?;
        if piece.text.is_some() {
            return Ok(piece);
        }
        let length = client.journal_length()?;
        bar.get_or_insert_with(|| output::progress("reading", length)).set_position(piece.entries);
        std::thread::sleep(PAUSE);
    }
}

/// A file beside `out` that takes its name once it is whole.
fn draft_of(out: &Path) -> Result<tempfile::NamedTempFile, Failure> {
    let failed = |error: io::Error| Failure::io(out, &error);
    super::files::check_replaceable(out, "a report", outlay_report::Report::recognizes)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let folder =
        out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    builder.prefix(".report-").tempfile_in(folder).map_err(|error| failed(error.kind().into()))
}
