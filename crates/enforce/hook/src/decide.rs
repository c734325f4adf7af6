//! Has one call decided, and chooses an answer that its host will honour.

use crate::{
    Answer, Event, Hook,
    event::{Abilities, ToolCall},
    tools,
    trail::Trail,
};
use outlay::gate::{Admission, Gate, Objection, Observation, Reason, Runner};
use outlay::types::Name;
use outlay::{ActionOutcome, Code, Error, Json, Request};
use outlay_toolcall::{Places, Proposal, explain, is_inside};

const OUTSIDE: &str = "outside_project";
/// How many calls that look alike may be under way at once.
const MAX_TWINS: usize = 64;

/// One call that a host has proposed.
pub(crate) struct Decision<'a> {
    pub(crate) hook: &'a Hook,
    pub(crate) gate: &'a Gate,
    pub(crate) event: &'a Event,
    pub(crate) call: ToolCall,
    pub(crate) abilities: Abilities,
}

/// How an action has come through the gate.
enum Passage {
    Allowed,
    /// The host's user can let it through.
    ForTheUser(String),
    Barred(String),
}

impl Decision<'_> {
    pub(crate) fn answer(&self) -> Result<Answer, Error> {
        let (Self { hook, event, .. }, call) = (self, self.call.normalized());
        let mapping = hook.tools.find(None, &call.tool).or(call.mapping(event.cwd.as_deref()));
        let places = Places::new(event.cwd.clone(), hook.home.clone());
        let (mut passage, mut rewritten) = (None, None);
        let proposal = mapping.propose(&call.tool, &call.input, &places, |request| {
            // The arguments that a rule has rewritten would be ignored, so they must not be held for.
            if !self.abilities.rewrites && passage.is_some() {
                rewritten = request.args.clone();
                return Err(Error::invalid("rewritten"));
            }
            let request = self.completed(request, &places)?;
            let doubt = mapping.doubt(&request).map(|doubt| format!("the line has {doubt}"));
            let (outcome, passed) = self.record(&request, doubt)?;
            passage = Some(passed);
            Ok(outcome)
        });
        if let Some(arguments) = rewritten {
            return Ok(Answer::Deny {
                reason: format!("the policy wants other arguments: call it again with {arguments}"),
            });
        }
        let Proposal { outcome, arguments, .. } = proposal?;
        let input = Some(arguments).filter(|arguments| *arguments != call.input);
        Ok(match passage {
            Some(Passage::Allowed) if hook.grant => {
                Answer::Allow { reason: explain(&outcome), input }
            }
            Some(Passage::Allowed) if input.is_none() => Answer::Silent,
            // Silence would run the call as it was, and where a host can ask, `allow` skips its prompt.
            Some(Passage::Allowed) => {
                let reason = about("the policy changed the arguments", &outcome);
                if self.abilities.asks {
                    Answer::Ask { reason, input }
                } else {
                    Answer::Allow { reason, input }
                }
            }
            Some(Passage::ForTheUser(reason)) => Answer::Ask { reason, input },
            Some(Passage::Barred(reason)) => Answer::Deny { reason },
            None => Answer::Deny { reason: explain(&outcome) },
        })
    }

    fn completed(&self, mut request: Request, places: &Places) -> Result<Request, Error> {
        let mut args = request.args.take().unwrap_or_default();
        for target in places.targets(&tools::paths(&self.call.tool, &args, places)?)? {
            if !request.targets.contains(&target) {
                request.targets.push(target);
            }
        }
        let project = self.hook.project.as_ref().or(self.event.cwd.as_ref());
        let mut paths = request.targets.iter().filter(|target| target.kind == "path");
        if paths.any(|path| !project.is_some_and(|project| is_inside(&path.value, project))) {
            args.as_object_mut().map(|args| args.insert(OUTSIDE.into(), Json::Bool(true)));
        }
        request.agent = self.hook.agent.clone();
        request.run = self.event.session.as_deref().map(Name::new);
        request.purpose = self.call.id.as_ref().map(|id| format!("tool use {id}"));
        Ok(request.args(args))
    }

    /// Takes the action through the gate. It stays open only if a later event will close it.
    fn record(
        &self,
        request: &Request,
        doubt: Option<String>,
    ) -> Result<(ActionOutcome, Passage), Error> {
        let (gate, runner) = (self.gate, Runner::new("a hook").one_off());
        let trail = Trail::of(self.event, &self.call);
        let asks = self.abilities.asks && self.hook.wait.is_none();
        let admission =
            match self.admit(request, trail.as_ref(), &runner.clone().objecting(doubt))? {
                Admission::Pending(review) if !asks => {
                    // A person who approves has seen the line, so our doubt about it no longer counts.
                    let answered = gate.wait(*review, Some(self.hook.patience(self.event.host)));
                    gate.start(answered?, &runner)?
                }
                admission => admission,
            };
        Ok(match admission {
            Admission::Running(running)
                if self.hook.follows && self.abilities.follows_up && trail.is_some() =>
            {
                (running.outcome().clone(), Passage::Allowed)
            }
            Admission::Running(running) => {
                (running.close(Observation::applied())?, Passage::Allowed)
            }
            Admission::Pending(outcome) => {
                // A token that may not release leaves the review to expire.
                drop(gate.withdraw(&outcome.id));
                let passage = match why_the_host_cannot_ask(&outcome) {
                    _ if !asks => Passage::Barred(format!(
                        "nobody approved it in outlay's inbox in time: {}",
                        explain(&outcome)
                    )),
                    Some(why) => Passage::Barred(about(why, &outcome)),
                    None => Passage::ForTheUser(explain(&outcome)),
                };
                (*outcome, passage)
            }
            Admission::Refused(refused) => {
                let passage = match &refused.reason {
                    Reason::Objection(Objection::Runner(doubt)) if self.abilities.asks => {
                        Passage::ForTheUser(about(doubt, &refused.outcome))
                    }
                    Reason::NotAllowed => Passage::Barred(explain(&refused.outcome)),
                    _ => Passage::Barred(about(&refused.to_string(), &refused.outcome)),
                };
                (refused.outcome, passage)
            }
        })
    }

    /// Decides the request under the first id of its trail that is free.
    fn admit(
        &self,
        request: &Request,
        trail: Option<&Trail>,
        runner: &Runner,
    ) -> Result<Admission, Error> {
        let Some(trail) = trail else { return self.gate.admit(request.clone(), runner) };
        let mut number = 0;
        for _ in 0..MAX_TWINS {
            match self.gate.ask(request.clone().id(&trail.id(number))) {
                Err(error) if error.code == Code::IdConflict => {}
                Ok(earlier) if earlier.repeat => {}
                decided => return self.gate.start(decided?, runner),
            }
            number = trail.last(self.gate)?.map_or(number, |(last, _)| last) + 1;
        }
        Err(Error::unavailable("too many calls like this one are under way"))
    }
}

fn about(why: &str, outcome: &ActionOutcome) -> String {
    format!("{why} (action {})", outcome.id)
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
