//! Whether an agent's capabilities cover an action.

use alloc::{format, string::String};
use outlay_core_types::{Action, Case, Grant};

/// What is lacking, as the end of a sentence about the agent. One grant must cover the whole
/// action, so that two narrow grants never add up to a copy from one place to the other.
#[inline]
pub(crate) fn lack(grants: &[Grant], case: &Case<'_>) -> Option<String> {
    let live = |grant: &&Grant| grant.expires.is_none_or(|expires| case.now < expires);
    let covered = grants.iter().filter(live).any(|grant| covers(grant, case.action));
    (!covered).then(|| explain(grants, case.action))
}

fn covers(grant: &Grant, action: &Action) -> bool {
    let tool = action.tool.as_deref();
    grant.tool.as_ref().is_none_or(|pattern| tool.is_some_and(|tool| pattern.matches(tool)))
        && grant.targets.as_ref().is_none_or(|patterns| action.stays_within(patterns))
}

#[cold]
fn explain(grants: &[Grant], action: &Action) -> String {
    let tool = action.tool.as_deref().unwrap_or("an action with no tool");
    let what = match action.targets.as_slice() {
        [] => format!("{tool} with no target"),
        [only] => format!("{tool} on {}", only.value),
        [first, rest @ ..] => format!("{tool} on {} and {} more", first.value, rest.len()),
    };
    let covering = grants.iter().filter(|grant| covers(grant, action));
    match covering.filter_map(|grant| grant.expires).max() {
        Some(expires) => format!("had a capability for {what}, which expired at {expires}"),
        None => format!("has no capability for {what}"),
    }
}
