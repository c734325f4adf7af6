//! The hook for coding agents. Their hosts let a tool call go ahead after almost any failure of a
//! hook, so each failure of ours is turned into the one signal that blocks it.

mod setup;

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output::{self, plain};
use clap::Args;
use outlay::Home;
use outlay::types::{Duration as Length, Name};
use outlay_hook::{Event, Host, STARTER_POLICY};
use std::{env, io::Read, process, thread, time::Duration};

/// How long a decision may take, beyond any wait for a review that the user has asked for.
const PATIENCE: Duration = Duration::from_secs(50);

#[derive(Args)]
#[command(after_help = "\
With no command, it reads one event on standard input, and finds its directory by --dir or
$OUTLAY_DIR alone; with --server it needs none. Any failure blocks the call.

Examples:
  outlay init --dir ~/guard --policy hook
  outlay hook install --dir ~/guard --host claude
  outlay hook --dir ~/guard < event.json")]
pub(crate) struct Hook {
    /// claude, codex, gemini or copilot [default: told from the event, or claude]
    #[arg(long, global = true)]
    host: Option<Host>,
    /// Allow what the policy approves, without the host's own prompt
    #[arg(long, global = true)]
    grant: bool,
    /// Who is acting [default: hook.agent in outlay.yaml, or "default"]
    #[arg(long, global = true)]
    agent: Option<String>,
    /// Have reviews wait this long in outlay's inbox, even if the host could ask its user
    #[arg(long, global = true, value_name = "DURATION")]
    wait: Option<Length>,
    /// Keep an allowed call open until the host says whether it ran; `install` sets this
    #[arg(long)]
    follow: bool,
    #[command(subcommand)]
    setup: Option<setup::Setup>,
}

impl Hook {
    pub(crate) fn run(self, context: &Context) -> Ended {
        if let Some(setup) = &self.setup {
            return setup.run(&self, context);
        }
        let mut input = Vec::new();
        let read = std::io::stdin().take(Event::MAX_BYTES as u64 + 1).read_to_end(&mut input);
        let event =
            read.map_err(outlay::Error::invalid).and_then(|_| Event::parse(&input, self.host));
        let event =
            event.unwrap_or_else(|error| block(Host::of_input(&input, self.host), &error.message));
        if !event.awaits_decision() {
            return self.answer(&event, context).map(|()| Exit::DONE);
        }
        let host = event.host();
        let patience = match self.wait {
            Some(wait) => PATIENCE + Duration::from(wait),
            None => PATIENCE.min(host.usual_timeout() * 5 / 6),
        };
        std::panic::set_hook(Box::new(move |panic| block(host, &panic.to_string())));
        thread::spawn(move || {
            thread::sleep(patience);
            block(host, "no decision came in time");
        });
        match self.answer(&event, context) {
            Ok(()) => Ok(Exit::DONE),
            Err(Failure::Error(error)) => block(host, &error.message),
            Err(Failure::File(diagnostic)) => block(host, &diagnostic.to_string()),
            Err(Failure::OutputClosed) => block(host, "the answer could not be written"),
        }
    }

    fn answer(self, event: &Event, context: &Context) -> Result<(), Failure> {
        let mut hook = configured(context)?;
        hook.grant = self.grant;
        hook.follows = self.follow;
        hook.wait = self.wait.map(Into::into);
        hook.agent = self.agent.map(Name::from).or(hook.agent);
        hook.home = env::home_dir();
        hook.project = (["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"].into_iter())
            .find_map(|variable| env::var_os(variable).filter(|dir| !dir.is_empty()))
            .map(Into::into);
        let backend = context.backend()?;
        if event.awaits_decision() {
            backend.check_token(hook.agent.as_deref())?;
        }
        let answer = hook.answer(&backend.gate(), event)?;
        answer.to_json(event).map_or(Ok(()), |answer| output::print(&answer.to_string()))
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

fn block(host: Host, why: &str) -> ! {
    output::note(&format!("outlay blocked this call: {}", plain(why)));
    let is_denied = host
        .denial_after_failure(why)
        .is_some_and(|denial| output::print(&denial.to_string()).is_ok());
    process::exit(if is_denied { Exit::DONE } else { Exit::MAY_NOT_PROCEED }.0.into())
}
