//! `outlay import`.

use crate::context::Context;
use crate::exit::{Ended, Exit};
use crate::output::{Tone, plain};
use crate::show::{counted, money};
use clap::{Args, ValueEnum};
use outlay_import::Report;
use std::path::{Path, PathBuf};

/// A person is shown this many notes of each kind, and a program all of them.
const NOTES_SHOWN: usize = 50;

#[derive(Args)]
#[command(after_help = "Example:
  outlay import tesoro ./agent --dir ./governed

It makes a new state directory, whole or not at all, and exits 3 if the chain has been edited.")]
pub(crate) struct Import {
    tool: Tool,
    /// The directory that has tesoro.yaml or .tesoro/; it is only read
    #[arg(value_name = "FROM")]
    from: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Tool {
    Tesoro,
}

impl Import {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let dir = context.dir()?;
        let report = match self.tool {
            Tool::Tesoro => outlay_import::tesoro(&self.from, &dir)?,
        };
        context.say(|| report.to_json(), || describe(&report, &dir))?;
        Ok(Exit::DONE)
    }
}

fn describe(report: &Report, dir: &Path) -> String {
    let place = plain(&dir.display().to_string());
    let mut lines = vec![
        format!("{} the policy {} into {place}", Tone::Good.on("Imported"), plain(&report.policy)),
        format!("  {} checked; a cut tail would not show", counted(report.lines, "journal line")),
        format!("  {} for {}", counted(report.payments, "payment"), money(report.paid)),
        format!("  {}, {}", counted(report.agents, "agent"), counted(report.intents, "intent")),
    ];
    if report.holds > 0 {
        let (holds, held) = (counted(report.holds, "open approval"), money(report.held));
        lines.push(format!("  {holds} held for {held}: see `outlay holds`, then settle or void"));
    }
    if report.frozen {
        lines.push("  frozen, until `outlay thaw`".into());
    }
    let mut notes: Vec<_> = report.notes.iter().collect();
    notes.sort_by_key(|note| note.kind);
    for group in notes.chunk_by(|left, right| left.kind == right.kind) {
        lines.extend(group.first().map(|note| format!("\n{}", Tone::Wait.on(note.kind.name()))));
        lines.extend(group.iter().take(NOTES_SHOWN).map(|it| format!("  {}", plain(&it.detail))));
        if group.len() > NOTES_SHOWN {
            let more = group.len() - NOTES_SHOWN;
            lines.push(format!("  and {more} more, in .outlay/import.json"));
        }
    }
    lines.join("\n")
}
