//! A decision as an agent loop reads it: allow, confirm, rewrite or deny.

use super::{Extra, ToolCall};
use crate::{Action, AmountError, Decision, Edit, Finding, Json, Name, Request, Verdict};
use alloc::{string::ToString, vec::Vec};

/// What to do with a proposed action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directive {
    /// Run the action as proposed.
    Allow,
    /// Wait for a person.
    Confirm {
        /// Why a person must confirm it.
        reason: Name,
    },
    /// This proposal is refused. With the edits it is a new one, to be decided afresh.
    Rewrite {
        /// Why the arguments were changed.
        reason: Name,
        /// The changes to the arguments.
        edits: Vec<Edit>,
    },
    /// Do not run the action.
    Deny {
        /// Why it may not run.
        reason: Name,
    },
}

impl Directive {
    /// The code of a finding that refuses an action only because its arguments must change.
    pub const REWRITE: &'static str = "rewrite";

    /// Reads the parts of a decision. It is a rewrite only when nothing else refuses the action.
    pub fn new(verdict: Verdict, findings: &[Finding], edits: &[Edit]) -> Self {
        let deciding = || findings.iter().filter(|finding| finding.verdict == Some(verdict));
        let objection = deciding().find(|finding| finding.code != Self::REWRITE);
        let reason = objection.or(deciding().next()).map(|finding| finding.detail.clone());
        let reason = reason.unwrap_or_default();
        match verdict {
            Verdict::Approve => Self::Allow,
            Verdict::Review | Verdict::Escalate => Self::Confirm { reason },
            Verdict::Reject if objection.is_none() && !edits.is_empty() => {
                Self::Rewrite { reason, edits: edits.into() }
            }
            Verdict::Reject => Self::Deny { reason },
        }
    }
}

impl From<&Decision> for Directive {
    fn from(decision: &Decision) -> Self {
        Self::new(decision.verdict, &decision.findings, &decision.rewrite)
    }
}

/// An edit whose path runs through something that cannot hold it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot set the argument {path}: on the way to it is {found} with no such member")]
pub struct RewriteError {
    path: Name,
    found: &'static str,
}

impl ToolCall {
    /// The same call with a rewrite's edits. Describe it again, and decide it under a new id.
    pub fn rewritten(&self, edits: &[Edit]) -> Result<Self, RewriteError> {
        let mut call = self.clone();
        for edit in edits {
            let error = |found| RewriteError { path: edit.path.clone(), found };
            let slot = edit.path.split('.').try_fold(&mut call.arguments, member).map_err(error)?;
            *slot = edit.value.clone();
        }
        Ok(call)
    }
}

/// A member to write to, made if a mapping lacks it.
fn member<'a>(value: &'a mut Json, key: &str) -> Result<&'a mut Json, &'static str> {
    if value.is_null() {
        *value = Json::Object(Extra::new());
    }
    let kind = value.kind();
    match value {
        Json::Object(members) => Ok(members.entry(key.into()).or_default()),
        Json::Array(items) => key.parse().ok().and_then(|at: usize| items.get_mut(at)).ok_or(kind),
        _ => Err(kind),
    }
}

/// The request that asks for exactly this action. An unreadable amount has none.
impl TryFrom<&Action> for Request {
    type Error = AmountError;

    fn try_from(action: &Action) -> Result<Self, AmountError> {
        action.bad_amount.map_or(Ok(()), Err)?;
        Ok(Self {
            agent: Some(action.agent.clone()),
            amount: action.amount.map(|amount| amount.to_string()),
            args: Some(action.args.clone()).filter(|args| !args.is_null()),
            asset: action.asset.clone(),
            channel: Some(action.channel),
            counterparty: action.counterparty.clone(),
            intent: action.intent.clone(),
            risk: action.risk,
            run: action.run.clone(),
            sanctioned: action.sanctioned,
            targets: action.targets.clone(),
            tool: action.tool.clone(),
            ..Self::default()
        })
    }
}
