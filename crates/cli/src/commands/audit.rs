//! `outlay audit`.

use super::journal::journal_progress;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{Tone, plain};
use crate::show::counted;
use clap::Args;
use outlay::Json;
use outlay_audit::ProblemKind;
use outlay_ledger_sqlite::SqliteStore;

/// A person is shown this many problems, and a program all of them.
const PROBLEMS_SHOWN: usize = 50;

#[derive(Args)]
#[command(
    after_help = "It exits 3 if it finds a problem. A valid chain shows that nothing was edited; only an anchor shows that nothing was cut off."
)]
pub(crate) struct Audit {
    /// Check only the hashes and their chain, which is many times quicker
    #[arg(long)]
    chain_only: bool,
}

impl Audit {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut ledger = context.home()?.connect()?;
        let bar = journal_progress("auditing", &mut ledger);
        let audit = match self.chain_only {
            true => ledger.verify_chain(&mut |_| bar.inc(1))?,
            false => ledger.audit(&mut SqliteStore::scratch()?, &mut |_| bar.inc(1))?,
        };
        drop(bar);
        let json = Json::encode(&audit).map_err(Failure::invalid)?;
        context.say(|| json, || describe(&audit))?;
        Ok(if audit.valid { Exit::DONE } else { Exit::JOURNAL_FAILS })
    }
}

fn describe(audit: &outlay::Audit) -> String {
    let entries = counted(audit.entries, "entry");
    let problems = audit.problems.len() as u64 + audit.unlisted;
    let mut lines = vec![match audit.valid {
        true => format!("{} The chain of {entries} is unbroken.", Tone::Good.on("Valid.")),
        false => {
            format!("{} {} in {entries}:", Tone::Bad.on("Not valid."), counted(problems, "problem"))
        }
    }];
    for problem in audit.problems.iter().take(PROBLEMS_SHOWN) {
        let place = problem.seq.map(|seq| format!("entry {seq}: ")).unwrap_or_default();
        lines.push(format!("  {place}{}", plain(&problem.detail)));
    }
    if audit.problems.len() > PROBLEMS_SHOWN {
        lines.push(format!("  and {} more; --json lists them", problems - PROBLEMS_SHOWN as u64));
    }
    if audit.rederived > 0 {
        lines.push(format!(
            "{} came out the same when derived again from the history.",
            counted(audit.rederived, "decision")
        ));
    }
    if audit.not_rederived > 0 {
        let entries = counted(audit.not_rederived, "entry");
        lines.push(format!("{entries} could not be derived again: arguments are withheld, or a custom engine is missing."));
    }
    if audit.valid {
        lines.push("Without an anchor, truncation cannot be seen: entries cut off the end leave a valid chain.".into());
    } else if audit.problems.iter().all(|problem| problem.kind == ProblemKind::Projection) {
        lines.push("The entries that are there are sound. `outlay rebuild` repairs what is derived from them.".into());
    }
    lines.join("\n")
}
