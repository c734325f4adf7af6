//! A `PreToolUse` hook for coding agents: each tool call is decided, and recorded, before it runs.
//!
//! The host runs the tool and asks the person, and tells us of neither. So as soon as an action
//! is decided, it is claimed and settled, or withdrawn if the ledger lets this caller void it.

mod answer;
mod event;
#[cfg(test)]
mod tests;
mod tools;

pub use answer::Answer;
pub use event::Event;

use outlay::gate::{Admission, Gate, Objection, Observation, Reason, Runner};
use outlay::types::{Name, Setting, SettingError};
use outlay::{ActionOutcome, Error, Json, Request, Verdict};
use outlay_toolcall::{Places, Proposal, ToolMap, explain, is_inside};
use std::path::PathBuf;

/// The commented policy that `outlay init --policy hook` writes.
pub const STARTER_POLICY: &str = include_str!("../starter.yaml");

const OUTSIDE: &str = "outside_project";

/// How calls become actions, and what an approval means.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hook {
    /// The agent that calls are made as.
    pub agent: Option<Name>,
    /// An approval allows the call, where it would otherwise leave it to the host.
    pub grant: bool,
    /// What `~` means.
    pub home: Option<PathBuf>,
    /// The project's folder. Without it, the call's working folder.
    pub project: Option<PathBuf>,
    tools: ToolMap,
}

impl Hook {
    /// Reads the `hook` section of `outlay.yaml`.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        setting.only_keys(&["agent", "tools"])?;
        let tools = ToolMap::read(&setting.section("tools"))?;
        if tools.servers().next().is_some() {
            let advice = "server has no meaning here: match the name mcp__SERVER__TOOL";
            return Err(setting.section("tools").key_error(advice));
        }
        Ok(Self { agent: setting.optional("agent", Setting::name)?, tools, ..Self::default() })
    }

    /// Decides and records one call. After an error, the call must be blocked.
    pub fn answer(&self, gate: &Gate, event: &Event) -> Result<Answer, Error> {
        let mapping = self.tools.find(None, &event.tool).or(tools::mapping(event));
        let places = Places::new(event.cwd.clone(), self.home.clone());
        let mut obstacle = None;
        let proposal = mapping.propose(&event.tool, &event.input, &places, |request| {
            let request = self.completed(request, event, &places)?;
            let doubt = mapping.doubt(&request).map(|doubt| format!("the line has {doubt}"));
            let (outcome, found) = record(gate, request, doubt)?;
            obstacle = found;
            Ok(outcome)
        })?;
        Ok(self.answer_to(&proposal, event, obstacle))
    }

    fn completed(
        &self,
        mut request: Request,
        event: &Event,
        places: &Places,
    ) -> Result<Request, Error> {
        let mut args = request.args.take().unwrap_or_default();
        for target in places.targets(&tools::searched(&event.tool, &args))? {
            if !request.targets.contains(&target) {
                request.targets.push(target);
            }
        }
        let project = self.project.as_ref().or(event.cwd.as_ref());
        let mut paths = request.targets.iter().filter(|target| target.kind == "path");
        if paths.any(|path| !project.is_some_and(|project| is_inside(&path.value, project))) {
            args.as_object_mut().map(|args| args.insert(OUTSIDE.into(), Json::Bool(true)));
        }
        request.agent = self.agent.clone();
        request.run = event.session.as_deref().map(Name::new);
        request.purpose = event.call_id.as_ref().map(|id| format!("tool use {id}"));
        Ok(request.args(args))
    }

    fn answer_to(&self, proposal: &Proposal, event: &Event, obstacle: Option<Obstacle>) -> Answer {
        let Proposal { outcome, arguments, .. } = proposal;
        let input = Some(arguments.clone()).filter(|input| *input != event.input);
        let reason = explain(outcome);
        let about = |why: &str| format!("{why} (action {})", outcome.id);
        match (outcome.verdict, obstacle) {
            (Verdict::Reject, _) => Answer::Deny { reason },
            (_, Some(Obstacle::Bar(why))) => Answer::Deny { reason: about(&why) },
            (Verdict::Review | Verdict::Escalate, _) => Answer::Ask { reason, input },
            (_, Some(Obstacle::Doubt(why))) => Answer::Ask { reason: about(&why), input },
            _ if self.grant => Answer::Allow { reason, input },
            // Silence would run the call as it was, and allowing it would skip the host's own prompt.
            _ if input.is_some() => {
                Answer::Ask { reason: about("the policy changed the arguments"), input }
            }
            _ => Answer::Silent,
        }
    }
}

/// What stands in a call's way, beside its verdict.
enum Obstacle {
    /// Nobody at the host can let it through.
    Bar(String),
    /// The host's user can.
    Doubt(String),
}

/// Takes the action through the gate, and leaves nothing open.
fn record(
    gate: &Gate,
    request: Request,
    doubt: Option<String>,
) -> Result<(ActionOutcome, Option<Obstacle>), Error> {
    let runner = Runner::new("a hook").objecting(doubt).one_off();
    Ok(match gate.admit(request, &runner)? {
        Admission::Running(running) => (running.close(Observation::applied())?, None),
        Admission::Pending(outcome) => {
            // A token that may not release leaves the review to expire.
            drop(gate.withdraw(&outcome.id));
            let bar = why_the_host_cannot_ask(&outcome).map(|why| Obstacle::Bar(why.into()));
            (*outcome, bar)
        }
        Admission::Refused(refused) => {
            let obstacle = match &refused.reason {
                Reason::NotAllowed => None,
                Reason::Objection(Objection::Runner(doubt)) => Some(Obstacle::Doubt(doubt.clone())),
                _ => Some(Obstacle::Bar(refused.to_string())),
            };
            (refused.outcome, obstacle)
        }
    })
}

/// The host's user answers outside the ledger, where nothing is enforced and nobody else has a say.
fn why_the_host_cannot_ask(pending: &ActionOutcome) -> Option<&'static str> {
    let mut constraints = pending.constraints.clone();
    constraints.audit_required = false;
    if !constraints.is_empty() {
        Some("the call is allowed only under constraints that a hook cannot enforce")
    } else if pending.quorum.is_some_and(|quorum| quorum > 1) || !pending.approvers.is_empty() {
        Some("the call needs several or named approvers, and the host can ask only its user")
    } else {
        None
    }
}
