//! `outlay simulate`: scenarios, in memory.

use super::coverage::Untried;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, Tone, plain};
use crate::show::{self, counted};
use clap::Args;
use outlay::ledger::MemoryStore;
use outlay::scenario::{Ran, Scenario};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Example:
  # budget.yaml
  policy: policy.yaml
  steps:
    - {authorize: {amount: 4, counterparty: acme}, expect: {proceed: true}}
    - wait: 1h
    - {authorize: {amount: 4, counterparty: acme}, expect: {verdict: REVIEW}}

  outlay simulate budget.yaml

It touches no ledger, and exits 1 if an `expect` fails.")]
pub(crate) struct Simulate {
    /// Scenario files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Show every step, and not only those that fail or expect nothing
    #[arg(long, short)]
    verbose: bool,
    /// List the rules that decide no step, and the envelopes that stop none
    #[arg(long)]
    coverage: bool,
}

impl Simulate {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let (mut exit, mut untried) = (Exit::DONE, Vec::new());
        for file in &self.files {
            match self.simulate(context, file, &mut untried) {
                Ok(true) => {}
                Ok(false) => exit = Exit::INVALID,
                Err(Failure::OutputClosed) => return Err(Failure::OutputClosed),
                Err(failure) => exit = failure.report(context),
            }
        }
        for policy in &untried {
            context.say(|| policy.to_json(), || policy.describe())?;
        }
        Ok(exit)
    }

    /// Whether every expectation held.
    fn simulate(
        &self,
        context: &Context,
        file: &Path,
        untried: &mut Vec<Untried>,
    ) -> Result<bool, Failure> {
        let scenario = Scenario::read_with(file, &context.engines)?;
        let is_own = |untried: &Untried| untried.policy == *scenario.policy();
        if self.coverage && !untried.iter().any(is_own) {
            untried.push(Untried::new(scenario.policy()));
        }
        let mut untried = untried.iter_mut().find(|untried| is_own(untried));
        let name = plain(&file.display().to_string());
        let (mut commands, mut failed, mut printed) = (0, 0, Ok(()));
        scenario.run(Box::new(MemoryStore::default()), |ran| {
            commands += 1;
            // What follows an `apply` is under another policy.
            untried.take_if(|_| ran.command == "apply");
            untried.iter_mut().zip(&ran.answer).for_each(|(untried, answer)| untried.note(answer));
            failed += u64::from(!ran.failures.is_empty());
            if printed.is_ok() {
                printed = self.print_step(context, &name, &ran);
            }
        })?;
        printed?;
        if !context.global.json {
            let (verdict, how_many) = match failed {
                0 => (Tone::Good.on("ok"), counted(commands, "command")),
                _ => (
                    Tone::Bad.on("FAILED"),
                    format!("{failed} of {}", counted(commands, "command")),
                ),
            };
            let about = scenario
                .about()
                .map(|about| format!(": {}", plain(about.trim())))
                .unwrap_or_default();
            output::print(&format!("{verdict} {name} ({how_many}){about}"))?;
        }
        Ok(failed == 0)
    }

    fn print_step(&self, context: &Context, file: &str, ran: &Ran<'_>) -> Result<(), Failure> {
        if context.global.json {
            output::print(
                &ran.answer
                    .as_ref()
                    .map_or_else(|error| error.to_json(), |outcome| outcome.to_json()),
            )?;
        } else if self.verbose || !ran.expected || !ran.failures.is_empty() {
            output::print(&format!(
                "  {:>3} {:<9} {}",
                ran.step,
                ran.command,
                show::in_one_line(ran.command, &ran.answer)
            ))?;
        }
        for failure in &ran.failures {
            output::note(&format!("{file}, step {}: {}", ran.step, plain(failure)));
        }
        Ok(())
    }
}
