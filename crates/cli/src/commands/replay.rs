//! `outlay replay`.

use super::audit::{PROBLEMS_SHOWN, not_rederived, passes};
use super::journal::{instant, journal_progress};
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{Tone, plain};
use crate::show::{self, counted};
use clap::Args;
use outlay::Json;
use outlay::config::load_policy;
use outlay::ledger::{Ledger, Recorded};
use outlay::types::Name;
use outlay_audit::{Problem, ProblemKind};
use outlay_evidence::WhatIf;
use outlay_ledger_sqlite::SqliteStore;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Examples:
  outlay replay
  outlay replay --policy new.yaml --since 30d

It changes nothing. Without --policy, it exits 3 if a decision differs or the journal is broken.")]
pub(crate) struct Replay {
    /// Ask what this policy would have done, with budgets evolving under it
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Bring it into force then: a time, a UTC date, or a length before now, such as 30d
    #[arg(long, value_name = "WHEN", requires = "policy")]
    since: Option<String>,
    /// Leave out what happened from then on
    #[arg(long, value_name = "WHEN", requires = "policy")]
    until: Option<String>,
    /// Exit 3 unless every decision was derived again
    #[arg(long, conflicts_with = "policy")]
    require_rederived: bool,
}

impl Replay {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut ledger = context.home()?.connect()?;
        match &self.policy {
            Some(policy) => self.what_if(context, &mut ledger, policy),
            None => derive_again(context, &mut ledger, self.require_rederived),
        }
    }

    fn what_if(&self, context: &Context, ledger: &mut Ledger, policy: &Path) -> Ended {
        let mut question = WhatIf::new(load_policy(policy, &context.engines)?.0.document().clone());
        question.engines.clone_from(&context.engines);
        let when = |text: &Option<String>| {
            let instant = text.as_deref().map(|text| instant(text, ledger.now()));
            instant.transpose().map_err(Failure::invalid)
        };
        question.since = when(&self.since)?.unwrap_or(question.since);
        question.until = when(&self.until)?.unwrap_or(question.until);
        if question.since >= question.until {
            return Err(Failure::invalid("--since must be earlier than --until"));
        }
        let bar = journal_progress("replaying", ledger);
        let report = question.run(ledger, Box::new(SqliteStore::scratch()?), &mut || bar.inc(1))?;
        drop(bar);
        let json = Json::encode(&report).map_err(Failure::invalid)?;
        context.say(|| json, || show::what_if(&report))?;
        Ok(Exit::DONE)
    }
}

fn derive_again(context: &Context, ledger: &mut Ledger, require_rederived: bool) -> Ended {
    let bar = journal_progress("replaying", ledger);
    let audit = ledger.audit(&mut SqliteStore::scratch()?, &mut |_| bar.inc(1))?;
    drop(bar);
    let (differing, others): (Vec<_>, Vec<_>) =
        audit.problems.iter().partition(|problem| problem.kind == ProblemKind::History);
    let differing: Vec<_> =
        differing.into_iter().map(|problem| (action_of(ledger, problem), problem)).collect();
    let other_problems = others.len() as u64 + audit.unlisted;
    let because = Json::encode(&audit.not_rederived_because).map_err(Failure::invalid)?;
    let json = || {
        let difference = |(id, problem): &(Option<Name>, &Problem)| {
            let (id, detail) = (id.as_ref().into(), problem.detail.as_str().into());
            Json::object([("id", id), ("seq", problem.seq.into()), ("detail", detail)])
        };
        Json::object([
            ("valid", audit.valid.into()),
            ("entries", audit.entries.into()),
            ("rederived", audit.rederived.into()),
            ("not_rederived", audit.not_rederived.into()),
            ("not_rederived_because", because),
            ("differences", Json::array(differing.iter().map(difference))),
            ("other_problems", other_problems.into()),
        ])
    };
    context.say(json, || describe(&audit, &differing, other_problems))?;
    Ok(if passes(&audit, require_rederived) { Exit::DONE } else { Exit::JOURNAL_FAILS })
}

fn action_of(ledger: &mut Ledger, problem: &Problem) -> Option<Name> {
    let (_, line) =
        ledger.entries(problem.seq?, 1).ok()?.pop().filter(|(seq, _)| Some(*seq) == problem.seq)?;
    line.parse::<Recorded>().ok()?.body.id().cloned()
}

fn describe(
    audit: &outlay::Audit,
    differing: &[(Option<Name>, &Problem)],
    other_problems: u64,
) -> String {
    let same = counted(audit.rederived, "decision");
    let mut lines = vec![match differing.len() {
        0 => format!("{same} re-derived, and none differs."),
        count => format!(
            "{same} re-derived. {} {}:",
            Tone::Bad.on("Different:"),
            counted(count as u64, "entry")
        ),
    }];
    for (id, problem) in differing.iter().take(PROBLEMS_SHOWN) {
        let id = id.as_ref().map(|id| format!(" ({id:?})")).unwrap_or_default();
        lines.push(plain(&format!(
            "  entry {}{id}: {}",
            problem.seq.unwrap_or_default(),
            problem.detail
        )));
    }
    if let Some(more @ 1..) = differing.len().checked_sub(PROBLEMS_SHOWN) {
        lines.push(format!("  and {more} more; --json lists them"));
    }
    lines.extend(not_rederived(audit));
    if other_problems > 0 {
        lines.push(format!(
            "The journal has {}: `outlay audit` lists them.",
            counted(other_problems, "other problem")
        ));
    }
    lines.join("\n")
}
