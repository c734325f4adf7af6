//! Has a call decided, again after each rewrite, and puts the result into words.

use crate::{DescribeError, Mapping, Places};
use outlay_core_types::{
    Json, Request,
    agent::{Directive, ToolCall},
};
use outlay_protocol::{ActionOutcome, Error, State};

/// Rules that undo each other's rewrites would never end.
const MAX_REWRITES: usize = 8;

/// The last form of a call, and what was decided of it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Proposal {
    /// What may run, which after a rewrite is not what was asked for.
    pub arguments: Json,
    /// The request that was decided.
    pub request: Request,
    /// The action as it stands.
    pub outcome: ActionOutcome,
}

impl Mapping {
    /// Describes a call and gives it to `decide`. A rewrite is a new proposal, decided afresh.
    pub fn propose(
        &self,
        tool: &str,
        arguments: &Json,
        places: &Places,
        mut decide: impl FnMut(Request) -> Result<ActionOutcome, Error>,
    ) -> Result<Proposal, Error> {
        let mut call = ToolCall::new("", tool, arguments.clone());
        for _ in 0..=MAX_REWRITES {
            let request = self.describe(tool, &call.arguments, places)?;
            let outcome = decide(request.clone())?;
            match Directive::new(outcome.verdict, &outcome.reasons, &outcome.rewrite) {
                Directive::Rewrite { edits, .. } => {
                    call = call.rewritten(&edits).map_err(Error::invalid)?;
                }
                _ => return Ok(Proposal { arguments: call.arguments, request, outcome }),
            }
        }
        Err(Error::invalid(format!("the policy rewrote the call more than {MAX_REWRITES} times")))
    }
}

impl From<DescribeError> for Error {
    fn from(error: DescribeError) -> Self {
        Self::invalid(error)
    }
}

/// Why an action does not simply run, for the model or the person who is asked.
pub fn explain(outcome: &ActionOutcome) -> String {
    let reason = match Directive::new(outcome.verdict, &outcome.reasons, &[]) {
        Directive::Confirm { reason } | Directive::Deny { reason } => reason.to_string(),
        _ => outcome.reason().into(),
    };
    let why = match (outcome.state, &outcome.denied_by) {
        (Some(State::Denied), Some(person)) => format!("{person} denied it"),
        (Some(State::Expired), _) => "nobody answered its review in time".into(),
        (Some(State::Voided), _) => "it was withdrawn".into(),
        _ => reason,
    };
    let ActionOutcome { verdict, control, id, .. } = outcome;
    let rule = outcome.rule.as_ref().filter(|_| *control == "policy");
    let rule = rule.map(|rule| format!(", rule {rule}")).unwrap_or_default();
    format!("{why} ({verdict} by {control}{rule}; action {id})")
}
