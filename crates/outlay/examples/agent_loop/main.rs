//! An agent that refunds an order. It pauses for a review, and resumes from its saved state.
//!
//! ```text
//! cargo run -p outlay --example agent_loop -- desk     # pauses, and says what to approve
//! outlay --dir desk approve ID --by olga
//! cargo run -p outlay --example agent_loop -- desk     # finishes
//! ```

mod desk;
mod model;
mod run;
#[cfg(test)]
mod tests;

use outlay::boundary::{Scope, adapters::Refunds};
use outlay::types::agent::{ArtifactRef, Failure, Message, RunEvent, RunState};
use outlay::types::{Budget, Duration};
use std::{fs, io::ErrorKind, io::Write, path::Path};

const POLICY: &str = "\
version: 1
name: support-desk
envelopes:
  external:
    - {name: daily, limit: 500, window: day}
rules:
  - id: short-lists
    when: {tool: orders}
    then: APPROVE
    rewrite: {cap: {args.limit: 2}}
  - id: small-refunds
    when: {tool: refund, amount: {lte: 20}}
    then: APPROVE
default: REVIEW
";

fn main() -> Result<(), Failure> {
    let folder = std::env::args_os().nth(1).ok_or("give a folder to work in")?;
    let budget = Budget::new().max_iterations(5).max_time(Duration::from_seconds(300));
    let budget = budget.max_tokens(5000).max_cost("100".parse()?).max_effects(1);
    let state = start_or_resume(Path::new(&folder), budget, &mut std::io::stdout())?;
    Ok(writeln!(std::io::stdout(), "the run is {}", state.status)?)
}

/// A resumed run keeps the budget that it was saved with.
fn start_or_resume(
    folder: &Path,
    budget: Budget,
    log: &mut dyn Write,
) -> Result<RunState, Failure> {
    let outlay = outlay::Home::init_with(folder, POLICY)?.open()?;
    let (saved, database) = (folder.join("run.json"), folder.join("refunds.db"));
    let mut state = match fs::read_to_string(&saved) {
        Ok(text) => text.parse()?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let mut state = RunState::new("ticket-7", "Refund Ada's latest order.", budget);
            state.messages.push(Message::new("user", &state.goal));
            state.artifacts.push(ArtifactRef::new("refunds", "sqlite", "refunds.db"));
            state
        }
        Err(error) => return Err(error.into()),
    };
    let desk = desk::Desk {
        run: state.run_id.clone(),
        outlay: outlay.clone(),
        boundary: outlay.boundary(Scope::new("acme", "support")),
        refunds: Refunds::create(&database)?,
    };
    let mut agent = run::Agent {
        model: &mut model::Scripted,
        capability: &desk,
        policy: &outlay,
        middleware: &mut |event: &RunEvent<'_>| drop(narrate(event, log)),
    };
    while agent.step(&mut state)? {
        save(&state, &saved)?;
    }
    save(&state, &saved)?;
    Ok(state)
}

fn narrate(event: &RunEvent<'_>, log: &mut dyn Write) -> std::io::Result<()> {
    match event {
        RunEvent::Responded(response) => {
            response.text.iter().try_for_each(|text| writeln!(log, "model: {text:?}"))
        }
        RunEvent::Decided { id, directive, .. } => writeln!(log, "{id}: {directive:?}"),
        RunEvent::Effected(effect) => writeln!(log, "effect: {:?}", effect.result),
        _ => Ok(()),
    }
}

/// Through a rename, so that a crash leaves the old state or the new.
fn save(state: &RunState, path: &Path) -> std::io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, state.to_string())?;
    fs::rename(draft, path)
}
