//! `outlay verify`.

use super::audit::PROBLEMS_SHOWN;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{Tone, plain};
use crate::show::{counted, money};
use clap::Args;
use outlay::Json;
use outlay::config::read_text;
use outlay_verifier::{ActionReport, Judgement, Report, Status, TrustPolicy, Verifier};
use std::path::PathBuf;

#[derive(Args)]
#[command(after_help = "Example:
  outlay verify a1.json --policy four-eyes.json

It needs no state directory and no network. Exit codes, by precedence:
  4 tampered    2 does not re-derive    5 the policy is violated or unusable
  3 degraded    0 pass                  1 usage, or a file that cannot be read")]
pub(crate) struct Verify {
    /// The bundle
    file: PathBuf,
    /// Your trust policy, in JSON
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

impl Verify {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let unreadable = |error| Failure::invalid(format!("{}: {error}", self.file.display()));
        let mut report = Verifier::with_engines(context.engines.clone())
            .verify(&read_text(&self.file)?)
            .map_err(unreadable)?;
        if let Some(path) = &self.policy {
            report = report.under(TrustPolicy::read(path));
        }
        let json = Json::encode(&report).map_err(Failure::invalid)?;
        context.say(|| json, || describe(&report))?;
        Ok(Exit(report.status().exit_code()))
    }
}

fn describe(report: &Report) -> String {
    let headline = match report.status() {
        Status::Pass => Tone::Good.on("PASS"),
        Status::Degraded => Tone::Wait.on("DEGRADED"),
        Status::PolicyViolated => Tone::Bad.on("POLICY NOT MET"),
        Status::DoesNotRederive => Tone::Bad.on("DOES NOT RE-DERIVE"),
        Status::Tampered => Tone::Bad.on("TAMPERED"),
    };
    let mut lines = Vec::new();
    // What a tampered bundle says of its action is not worth repeating.
    if let Some(action) = report.action.as_ref().filter(|_| report.status() != Status::Tampered) {
        lines.extend(facts(action, report.upstream.len() as u64));
    }
    for problem in report.problems.iter().take(PROBLEMS_SHOWN) {
        let place = problem.id.as_ref().map(|id| format!("{id:?}: ")).unwrap_or_default();
        lines.push(format!("  {}: {place}{}", problem.status, problem.detail));
    }
    if let Some(more @ 1..) = report.problems.len().checked_sub(PROBLEMS_SHOWN) {
        lines.push(format!("  and {more} more; --json lists them"));
    }
    match &report.policy {
        Some(judgement) => lines.extend(judged(judgement)),
        None => lines.push(
            "Anyone can make a key: a trust policy's allowed_signers says whose counts.".into(),
        ),
    }
    lines.push(Report::SCOPE.into());
    [headline]
        .into_iter()
        .chain(lines.iter().map(|line| plain(line)))
        .collect::<Vec<_>>()
        .join("\n")
}

fn facts(action: &ActionReport, upstream: u64) -> Vec<String> {
    let asked = [
        Some(format!("{:?}", action.id)),
        action.agent.as_ref().map(|agent| format!("by {agent:?}")),
        action.tool.as_ref().map(|tool| format!("using {tool:?}")),
        action.amount.map(|amount| format!("for {}", money(amount))),
        action.counterparty.as_ref().map(|counterparty| format!("to {counterparty:?}")),
    ];
    let decided = action.verdict.zip(action.control.as_ref());
    let decided =
        decided.map(|(verdict, control)| format!("{verdict} by {control}, ")).unwrap_or_default();
    let settled =
        action.settled.map(|amount| format!(" for {}", money(amount))).unwrap_or_default();
    let rows = [
        ("action", Some(asked.into_iter().flatten().collect::<Vec<_>>().join(" "))),
        ("decision", Some(format!("{decided}{}", action.derivation))),
        ("approved", (!action.approvers.is_empty()).then(|| format!("{:?}", action.approvers))),
        ("effect", action.effect.map(|effect| effect.to_string())),
        ("state", action.state.map(|state| format!("{state}{settled}"))),
        (
            "upstream",
            (upstream > 0)
                .then(|| format!("{}, {} deep", counted(upstream, "action"), action.depth)),
        ),
        ("signer", action.signer.as_ref().map(ToString::to_string)),
    ];
    rows.into_iter().filter_map(|(label, value)| Some(format!("  {label:9}{}", value?))).collect()
}

fn judged(judgement: &Judgement) -> Vec<String> {
    let Judgement { name: Some(name), version: Some(version), sha256: Some(sha256), state, .. } =
        judgement
    else {
        return vec![format!(
            "The trust policy is unusable: {}",
            judgement.error.as_deref().unwrap_or_default()
        )];
    };
    let heading = [
        format!("Trust policy {name:?}, version {version}: {state}"),
        format!("  sha256   {sha256}"),
    ];
    let violations =
        judgement.violations.iter().map(|one| format!("  {}: {}", one.rule, one.detail));
    heading.into_iter().chain(violations).chain([judgement.meaning.into()]).collect()
}
