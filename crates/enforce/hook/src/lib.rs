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

use outlay::boundary::Authority;
use outlay::types::{Constraints, Name, Setting, SettingError};
use outlay::{ActionOutcome, Command, Error, Json, Request, Verdict};
use outlay_toolcall::{Mapping, Places, Proposal, ToolMap, explain, is_inside};
use std::path::PathBuf;

/// The commented policy that `outlay init --policy hook` writes.
pub const STARTER_POLICY: &str = include_str!("../starter.yaml");

const OUTSIDE: &str = "outside_project";

/// How calls become actions, and what an approval means.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Hook {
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
    pub fn answer(&self, ledger: &dyn Authority, event: &Event) -> Result<Answer, Error> {
        let mapping = self.tools.find(None, &event.tool).or(tools::mapping(event));
        let places = Places::new(event.cwd.clone(), self.home.clone());
        let mut taken = Ok(());
        let proposal = mapping.propose(&event.tool, &event.input, &places, |request| {
            let request = self.completed(request, event, &places)?;
            let may_pass = mapping.doubt(&request).is_none();
            let (outcome, result) = record(ledger, request, may_pass)?;
            taken = result;
            Ok(outcome)
        })?;
        Ok(self.answer_to(&proposal, &mapping, event, taken))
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

    fn answer_to(
        &self,
        proposal: &Proposal,
        mapping: &Mapping,
        event: &Event,
        taken: Result<(), Error>,
    ) -> Answer {
        let Proposal { outcome, request, arguments, .. } = proposal;
        let input = Some(arguments.clone()).filter(|input| *input != event.input);
        let reason = explain(outcome);
        let about = |why: &str| format!("{why} (action {})", outcome.id);
        match (outcome.verdict, objection(outcome), mapping.doubt(request), taken) {
            (Verdict::Reject, ..) => Answer::Deny { reason },
            (_, Some(why), ..) => Answer::Deny { reason: about(why) },
            (Verdict::Review | Verdict::Escalate, ..) => Answer::Ask { reason, input },
            (_, _, Some(doubt), _) => {
                Answer::Ask { reason: about(&format!("the line has {doubt}")), input }
            }
            (.., Err(error)) => Answer::Deny { reason: error.message },
            _ if self.grant => Answer::Allow { reason, input },
            // Silence would run the call as it was, and allowing it would skip the host's own prompt.
            _ if input.is_some() => {
                Answer::Ask { reason: about("the policy changed the arguments"), input }
            }
            _ => Answer::Silent,
        }
    }
}

/// Decides and closes the action, with one sync on a local ledger. The second result says whether
/// it was claimed.
fn record(
    ledger: &dyn Authority,
    request: Request,
    may_pass: bool,
) -> Result<(ActionOutcome, Result<(), Error>), Error> {
    let preview = ledger.execute(request.clone().dry_run().into())?.into_action()?;
    let id = &preview.id;
    let passes = may_pass && preview.verdict == Verdict::Approve && objection(&preview).is_none();
    let taking = passes.then(|| [Command::claim(id), Command::settle(id, None)]);
    // Whichever of these does not fit the action's state changes nothing.
    let commands = [request.id(id).into()].into_iter().chain(taking.into_iter().flatten());
    let mut answers = ledger.execute_all(commands.chain([Command::void(id)]).collect()).into_iter();
    let changed = || Error::unavailable("the ledger changed meanwhile: try again");
    let outcome = answers.next().ok_or_else(changed)??.into_action()?;
    let taken = if passes { answers.take(2).try_for_each(|a| a.map(drop)) } else { Err(changed()) };
    Ok((outcome, taken))
}

/// What the decision asks for that the host cannot give.
fn objection(outcome: &ActionOutcome) -> Option<&'static str> {
    let mut kept = Constraints::default();
    kept.audit_required = outcome.constraints.audit_required;
    if outcome.constraints != kept {
        Some("the call is allowed only under constraints that a hook cannot enforce")
    } else if outcome.quorum.is_some_and(|quorum| quorum > 1) || !outcome.approvers.is_empty() {
        Some("the call needs several or named approvers, and the host can ask only its user")
    } else {
        None
    }
}
