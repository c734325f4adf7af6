//! The hook for coding agents. To their hosts, any exit code but 2 lets the tool call go ahead.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use clap::Args;
use outlay::Home;
use outlay::types::Name;
use outlay_hook::{Event, STARTER_POLICY};
use std::{env, io::Read, process, thread, time::Duration};

/// Shorter than the hosts' own time-outs, after which they go ahead.
const PATIENCE: Duration = Duration::from_secs(50);

#[derive(Args)]
#[command(after_help = "\
It reads one PreToolUse event on standard input, and finds its directory by --dir or $OUTLAY_DIR
alone; with --server it needs none. Any failure exits with 2, which blocks the call.

Example:
  outlay init --dir ~/.config/outlay --policy hook
  outlay hook --dir ~/.config/outlay < event.json")]
pub(crate) struct Hook {
    /// Allow what the policy approves, without the host's own prompt
    #[arg(long)]
    grant: bool,
    /// Who is acting [default: hook.agent in outlay.yaml, or "default"]
    #[arg(long)]
    agent: Option<String>,
}

impl Hook {
    pub(crate) fn run(self, context: &Context) -> Ended {
        std::panic::set_hook(Box::new(|panic| block(&panic.to_string())));
        thread::spawn(|| {
            thread::sleep(PATIENCE);
            block("no decision came in time");
        });
        match self.answer(context) {
            Ok(()) => Ok(Exit::DONE),
            Err(Failure::Error(error)) => block(&error.message),
            Err(Failure::File(diagnostic)) => block(&diagnostic.to_string()),
            Err(Failure::OutputClosed) => block("the answer could not be written"),
        }
    }

    fn answer(self, context: &Context) -> Result<(), Failure> {
        let mut input = Vec::new();
        let read = std::io::stdin().take(Event::MAX_BYTES as u64 + 1).read_to_end(&mut input);
        read.map_err(Failure::invalid)?;
        let event = Event::parse(&input)?;

        let mut hook = configured(context)?;
        hook.grant = self.grant;
        hook.agent = self.agent.map(Name::from).or(hook.agent);
        hook.home = env::home_dir();
        hook.project =
            env::var_os("CLAUDE_PROJECT_DIR").filter(|dir| !dir.is_empty()).map(Into::into);
        let backend = context.backend()?;
        backend.check_token(hook.agent.as_deref())?;
        let answer = hook.answer(&backend.gate(), &event)?;
        answer.to_json().map_or(Ok(()), |answer| output::print(&answer.to_string()))
    }
}

/// The agent chooses the working directory, and could put files of its own there: none is searched.
fn configured(context: &Context) -> Result<outlay_hook::Hook, Failure> {
    match (context.named_dir(), context.has_server()) {
        (None, true) => return Ok(outlay_hook::Hook::default()),
        (None, false) => {
            return Err(Failure::invalid("give the state directory with --dir or OUTLAY_DIR"));
        }
        (Some(dir), false) if context.global.init => {
            drop(Home::init_with_engines(dir, STARTER_POLICY, &context.engines)?)
        }
        (Some(_), _) => {}
    }
    let settings = context.settings()?;
    let hook = outlay_hook::Hook::read(&settings.root().section("hook"));
    Ok(hook.map_err(|error| settings.explain(&error))?)
}

fn block(why: &str) -> ! {
    output::note(&format!("outlay blocked this call: {}", plain(why)));
    process::exit(Exit::MAY_NOT_PROCEED.0.into())
}
