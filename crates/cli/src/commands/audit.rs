//! `outlay audit`.

use super::{anchor, exported, journal::journal_progress};
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{Tone, plain};
use crate::show::counted;
use clap::Args;
use outlay::Json;
use outlay_audit::{Entry, ProblemKind};
use outlay_evidence::{Anchor, AnchorAudit, AnchorReport, AnchorState, Keyring, PublicKey};
use outlay_ledger_sqlite::SqliteStore;
use std::path::PathBuf;

/// A person is shown this many problems, and a program all of them.
pub(super) const PROBLEMS_SHOWN: usize = 50;
const NO_ANCHOR: &str =
    "Without an anchor, truncation cannot be seen: entries cut off the end leave a valid chain.";

#[derive(Args)]
#[command(after_help = "Examples:
  outlay audit --anchor https://witness.example.org
  outlay audit --from journal.jsonl --anchor /mnt/vault/outlay

It exits 3 if it finds a problem, or if the anchor is anything but consistent. A valid chain shows that nothing was edited; only an anchor shows that nothing was cut off.")]
pub(crate) struct Audit {
    /// Also compare the journal with a witness's URL or a folder of checkpoints
    #[arg(long, value_name = "WHERE")]
    anchor: Option<String>,
    /// Accept only an answer that this key has cosigned
    #[arg(long, value_name = "KEY", requires = "anchor")]
    witness_key: Option<PublicKey>,
    /// A public key of the journal; repeat it for each that has signed [default: those in the state directory]
    #[arg(long, value_name = "KEY", requires = "anchor")]
    key: Vec<PublicKey>,
    /// Audit an exported journal, with no state directory; - is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "chain_only")]
    from: Option<PathBuf>,
    /// The folder of the ledger's archive [default: `retention.archive`, or where it was written]
    #[arg(long, value_name = "FOLDER", conflicts_with = "from")]
    archive: Option<PathBuf>,
    /// Check only the hashes and their chain, which is many times quicker
    #[arg(long)]
    chain_only: bool,
    /// Exit 3 unless every decision was derived again
    #[arg(long, conflicts_with = "chain_only")]
    require_rederived: bool,
}

impl Audit {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut comparison = self.read_anchor(context)?;
        let mut visit = |entry: &Entry<'_>| comparison.iter_mut().for_each(|one| one.push(entry));
        let audit = match &self.from {
            Some(file) => exported::audit(file, &context.engines, &mut visit)?,
            None => self.audit_ledger(context, &mut visit)?,
        };
        let anchor = comparison.map(|comparison| comparison.finish(audit.entries));
        if let (Some(file), None, 0) = (&self.from, &anchor, audit.entries) {
            return Err(Failure::invalid(format!("{} holds no entries", file.display())));
        }
        let mut json = Json::encode(&audit).map_err(Failure::invalid)?;
        if let Some(members) = json.as_object_mut() {
            members.insert("anchor".into(), Json::encode(&anchor).map_err(Failure::invalid)?);
            members.extend(anchor.is_none().then(|| ("note".into(), NO_ANCHOR.into())));
        }
        context.say(|| json, || describe(&audit, anchor.as_ref()))?;
        let holds = anchor.is_none_or(|anchor| anchor.state == AnchorState::Consistent);
        Ok(if holds && passes(&audit, self.require_rederived) {
            Exit::DONE
        } else {
            Exit::JOURNAL_FAILS
        })
    }

    fn audit_ledger(
        &self,
        context: &Context,
        visit: &mut dyn FnMut(&Entry<'_>),
    ) -> Result<outlay::Audit, Failure> {
        let mut ledger = context.home()?.connect()?;
        if let Some(folder) = &self.archive {
            ledger = ledger.with_archive_folder(folder.clone());
        }
        let bar = journal_progress("auditing", &mut ledger);
        let mut visit = |entry: &Entry<'_>| {
            visit(entry);
            bar.inc(1);
        };
        Ok(match self.chain_only {
            true => ledger.verify_chain(&mut visit)?,
            false => ledger.audit(&mut SqliteStore::scratch()?, &mut visit)?,
        })
    }

    fn read_anchor(&self, context: &Context) -> Result<Option<AnchorAudit>, Failure> {
        let Some(place) = &self.anchor else { return Ok(None) };
        let home = if self.from.is_some() { context.home().ok() } else { Some(context.home()?) };
        // An export may come from any ledger, so this directory's keys serve only to ask a witness.
        let is_ours = self.from.is_none() || Anchor::parse(place, "".as_ref())?.is_witness();
        let home = home.filter(|_| is_ours);
        let anchor = anchor::named(place, self.witness_key.clone(), home.as_ref())?;
        Ok(Some(match home {
            Some(home) if self.key.is_empty() => {
                anchor.audit(&Keyring::public_keys(&home.state_dir())?)
            }
            _ => anchor.audit(&self.key),
        }))
    }
}

fn describe_anchor(anchor: &AnchorReport) -> String {
    let tone = if anchor.state == AnchorState::Consistent { Tone::Good } else { Tone::Bad };
    format!(
        "Anchor {}: {}; {} unattested.",
        tone.on(&anchor.state.to_string()),
        plain(&anchor.detail),
        counted(anchor.unattested, "entry")
    )
}

fn describe(audit: &outlay::Audit, anchor: Option<&AnchorReport>) -> String {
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
    if audit.erased > 0 {
        lines.push(format!(
            "The journal records the erasure of {}.",
            counted(audit.erased, "action")
        ));
    }
    lines.extend(not_rederived(audit));
    lines.extend(anchor.map(describe_anchor));
    if audit.valid {
        lines.extend(anchor.is_none().then(|| NO_ANCHOR.into()));
    } else if audit.problems.iter().all(|problem| problem.kind == ProblemKind::Projection) {
        lines.push("The entries that are there are sound. `outlay rebuild` repairs what is derived from them.".into());
    }
    lines.join("\n")
}

/// Whether an audit is good enough for exit status 0.
pub(super) fn passes(audit: &outlay::Audit, require_rederived: bool) -> bool {
    audit.valid && !(require_rederived && audit.not_rederived > 0)
}

/// A line for each reason why entries could not be derived again.
pub(super) fn not_rederived(audit: &outlay::Audit) -> impl Iterator<Item = String> {
    audit.not_rederived_because.iter().map(|(why, &entries)| {
        format!("{} could not be derived again: {why}.", counted(entries, "entry"))
    })
}
