//! Finds a call's action again when a later event comes, and records what became of it.
//!
//! Each event starts a new process, and nothing is kept between them. An action's id is made from
//! what both events have, and a number, since a host may propose the same call more than once.

use crate::{Event, event::ToolCall};
use outlay::gate::{Gate, Observation};
use outlay::ledger::command::{Import, Page};
use outlay::ledger::effects::Source;
use outlay::types::{Digest, Domain, Keyword};
use outlay::{ActionOutcome, Code, Command, Error, Outcome, State};

const DOMAIN: Domain = Domain::new("outlay/hook-call/v1");
const ID_PREFIX: &str = "hook-";
const NOT_RUN: &str = "the host did not run it";

/// The ids of the actions for one call.
pub(crate) struct Trail(String);

impl Trail {
    /// `None` for an event with no session, which no later event could refer to.
    pub(crate) fn of(event: &Event, call: &ToolCall) -> Option<Self> {
        match &call.id {
            Some(id) => Self::by_key(event, id),
            None => Self::by_key(event, &format!("{} {}", call.tool, call.input)),
        }
    }

    pub(crate) fn by_key(event: &Event, key: &str) -> Option<Self> {
        let digest =
            Digest::of(DOMAIN, &[event.session.as_ref()?.as_bytes(), b"\0", key.as_bytes()]);
        Some(Self(format!("{ID_PREFIX}{:.20}", digest.to_string())))
    }

    pub(crate) fn id(&self, number: u64) -> String {
        format!("{}-{number}", self.0)
    }

    /// The last action, with its number. The numbers in use have no gaps, so few have to be tried.
    pub(crate) fn last(&self, gate: &Gate) -> Result<Option<(u64, ActionOutcome)>, Error> {
        let find = |number| match gate.ask(Command::show(&self.id(number))) {
            Err(error) if error.code == Code::UnknownId => Ok(None),
            shown => shown.map(|action| Some((number, action))),
        };
        let Some(mut last) = find(0)? else { return Ok(None) };
        let (mut step, mut is_growing) = (1u64, true);
        while step > 0 {
            let found = find(last.0.saturating_add(step))?;
            is_growing &= found.is_some();
            last = found.unwrap_or(last);
            step = if is_growing { step.saturating_mul(2) } else { step / 2 };
        }
        Ok(Some(last))
    }

    /// The host has run the call.
    pub(crate) fn note_run(&self, gate: &Gate, event: &Event) -> Result<(), Error> {
        let Some((_, action)) = self.last(gate)? else { return Ok(()) };
        if action.attempt.as_ref().is_some_and(|attempt| attempt.refusal.is_none()) {
            if action.state != Some(State::Settled) {
                gate.observe(&action.id, Source::Adapter, Observation::applied())?;
            }
            return Ok(());
        }
        // We left it to the host's user, who has allowed it. That is no decision of the ledger's.
        let Some(mut request) = action.request.map(|request| *request) else { return Ok(()) };
        let id = format!("{}-ran", action.id);
        request.asset = action.asset;
        request.upstream.push(action.id);
        gate.ask(Command::Import(Import::new(request.id(&id), event.host.as_str())))?;
        gate.ask(Command::settle(&id, None)).map(drop)
    }

    /// The call is over. If it is still open, it never ran.
    pub(crate) fn note_end(&self, gate: &Gate) -> Result<(), Error> {
        self.last(gate)?.map_or(Ok(()), |(_, action)| close_unrun(gate, &action))
    }
}

/// Closes the session's calls that are still open. One that turns out to have run is counted then.
pub(crate) fn note_end_of_turn(gate: &Gate, event: &Event) -> Result<(), Error> {
    let mut page = Page::default();
    loop {
        let open = match gate.authority().execute(Command::Attempts(page.clone())) {
            Ok(Outcome::Attempts(open)) => open,
            // An agent's token may list nothing, and `outlay reconcile` shows what that leaves.
            Err(error) if error.code == Code::Forbidden => return Ok(()),
            other => return other.map(drop),
        };
        for action in open.open.iter().filter(|action| action.id.starts_with(ID_PREFIX)) {
            if action.request.as_ref().and_then(|it| it.run.as_deref()) == event.session.as_deref()
            {
                close_unrun(gate, action)?;
            }
        }
        page.after = open.next;
        if page.after.is_none() {
            return Ok(());
        }
    }
}

fn close_unrun(gate: &Gate, action: &ActionOutcome) -> Result<(), Error> {
    if action.attempt.as_ref().is_some_and(|attempt| attempt.open) {
        gate.observe(&action.id, Source::Adapter, Observation::absent(NOT_RUN))?;
    }
    Ok(())
}
