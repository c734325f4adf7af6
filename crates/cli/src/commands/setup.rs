//! Setting up: a state directory, and shell completions.

use crate::cli::Cli;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use crate::show::analysis::figure;
use clap::{Args, CommandFactory, ValueEnum};
use outlay::config::{STARTER_POLICY, STRICT_POLICY, load_policy};
use outlay::types::Duration;
use outlay::{Command, Home, Json};
use outlay_analysis::{Policy, WorstCase};

#[derive(Args)]
#[command(after_help = "Examples:\n  outlay init\n  outlay init --dir team --policy strict")]
pub(crate) struct Init {
    /// The policy to start with
    #[arg(long, value_enum, ignore_case = true, default_value = "starter")]
    policy: Template,
}

#[derive(Clone, Copy, ValueEnum)]
enum Template {
    /// Small payments and ordinary model calls pass
    #[value(alias = "default")]
    Starter,
    /// Little passes without a person
    Strict,
    /// For a coding agent, with `outlay hook`
    Hook,
}

impl Init {
    pub(crate) fn run(self, context: &Context) -> Ended {
        // Unlike other commands, it means here, and not a state directory further up.
        let dir = context.named_dir().unwrap_or_else(|| ".".into());
        let existed = Home::at(&dir).is_ok();
        let policy = match self.policy {
            Template::Starter => STARTER_POLICY,
            Template::Strict => STRICT_POLICY,
            Template::Hook => outlay_hook::STARTER_POLICY,
        };
        let next = match self.policy {
            Template::Hook => {
                "outlay hook install --host claude, with the same --dir; or --host codex, gemini or copilot"
            }
            _ => "outlay authorize --amount 0.25 --counterparty acme --resource /data/quote",
        };
        let home = Home::init_with_engines(&dir, policy, &context.engines)?;
        let mut ledger = home.connect()?;
        let is_empty = ledger.head()?.entries == 0;
        let applies_edits = home.applies_edits()?;
        // Under a policy that is refused nothing can be decided, so the directory is not ready.
        let mut worst_day = String::new();
        if is_empty || applies_edits {
            let (governor, _) = load_policy(&home.policy_path(), home.engines())?;
            if !existed && !context.global.json {
                worst_day = describe_worst_day(&Policy::new(&governor, home.engines()))?;
            }
            if !applies_edits {
                ledger.execute(Command::apply(governor.document().clone()))?;
            }
        }
        let dir = home.dir().display().to_string();
        let json = || Json::object([("dir", dir.as_str().into()), ("created", (!existed).into())]);
        context.say(json, || match existed {
            true => format!("{} is a state directory already. Nothing was changed.", plain(&dir)),
            false => format!(
                "Made a state directory in {}
  policy.yaml  budgets and rules: edit it, then run `outlay check`
  outlay.yaml  the store, the server and the other ways in
  .outlay/     the ledger and its signing key
{worst_day}Next: {next}",
                plain(&dir)
            ),
        })?;
        Ok(Exit::DONE)
    }
}

fn describe_worst_day(policy: &Policy<'_>) -> Result<String, Failure> {
    let question =
        WorstCase { with_witness: false, ..WorstCase::within(Duration::from_seconds(86_400)) };
    let bounds = question.of(policy)?.bounds;
    let figures = Vec::from_iter(bounds.iter().map(|(channel, bound)| figure(*channel, bound)));
    Ok(format!(
        "Its worst 24 hours with no person: {}. `outlay analyze` says why.\n",
        figures.join(", and ")
    ))
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  outlay completions bash > ~/.local/share/bash-completion/completions/outlay"
)]
pub(crate) struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Ended {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "outlay", &mut script);
        output::print(&String::from_utf8_lossy(&script))?;
        Ok(Exit::DONE)
    }
}
