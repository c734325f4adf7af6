#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod capability;

use alloc::{format, string::String, vec::Vec};
use outlay_core_types::{
    Agent, AgentStatus, Amount, Case, Engine, FactSpec, Facts, Finding, Findings, Json, Measures,
    Name, Setting, SettingError, Tally, ValueKind, Verdict, control,
};

const REGISTERED: FactSpec = FactSpec::new("identity.registered", ValueKind::Bool);

/// Holds an agent, and each of its ancestors, to its registration.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    required: bool,
}

impl Identity {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["identity"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its key from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let section = root.section("identity");
        section.only_keys(&["required"])?;
        Ok(Self { required: section.optional("required", Setting::bool)?.unwrap_or(false) })
    }

    /// Its key with every default stated.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        [("identity", Json::object([("required", self.required.into())]))].into()
    }
}

/// The narrowest `max_amount` in a chain of delegation, and the agent that sets it; on a tie, the
/// first. `None` when no agent has one.
#[inline]
pub fn clamp(chain: &[Agent]) -> Option<(Amount, &Name)> {
    let limits = chain.iter().filter_map(|agent| Some((agent.max_amount?, &agent.agent)));
    limits.min_by_key(|&(limit, _)| limit)
}

impl Engine for Identity {
    #[inline]
    fn name(&self) -> &'static str {
        control::IDENTITY
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[REGISTERED]
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        out.measured(REGISTERED, !case.standing.lineage.is_empty());
    }

    #[inline]
    fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        let (action, lineage) = (case.action, &case.standing.lineage);
        // A chain that stops short of a parent hides that parent's limits, required or not.
        let unknown = match lineage.last() {
            None => Some(&action.agent).filter(|_| self.required),
            Some(eldest) => eldest.parent.as_ref(),
        };
        if let Some(agent) = unknown {
            out.add(finding(case, agent, Verdict::Reject, "unknown-agent", "is not registered"));
        }
        for agent in lineage {
            judge_agent(case, agent, out);
        }
        if let (Some(amount), Some((limit, agent))) = (action.amount, clamp(lineage))
            && amount > limit
        {
            let fault = format!("may spend at most {limit} in one action, and this is {amount}");
            out.add(finding(case, agent, Verdict::Reject, "over-max-amount", &fault));
        }
    }
}

fn judge_agent(case: &Case<'_>, agent: &Agent, out: &mut Findings) {
    let mut find = |verdict, code, fault: &str| {
        out.add(finding(case, &agent.agent, verdict, code, fault));
    };
    match agent.status {
        AgentStatus::Active => {}
        AgentStatus::Suspended => find(Verdict::Escalate, "suspended", "is suspended"),
        _ => find(Verdict::Reject, "revoked", "has been revoked"),
    }
    if let Some(expires) = agent.expires.filter(|&expires| expires <= case.now) {
        find(Verdict::Reject, "expired", &format!("expired at {expires}"));
    }
    for (name, fixed) in &agent.labels {
        if let Some(sent) = case.action.labels.get(name).filter(|&sent| sent != fixed) {
            let fault = format!("has labels.{name} fixed as {fixed:?}, and this is {sent:?}");
            find(Verdict::Reject, "fixed-label", &fault);
        }
    }
    if let Some(fault) = agent.capabilities.as_ref().and_then(|held| capability::lack(held, case)) {
        find(Verdict::Reject, "outside-capabilities", &fault);
    }
}

#[cold]
fn finding(
    case: &Case<'_>,
    agent: &Name,
    verdict: Verdict,
    code: &'static str,
    fault: &str,
) -> Finding {
    let actor = &case.action.agent;
    let relation = if agent == actor { String::new() } else { format!(", for whom {actor} acts,") };
    Finding::new(verdict, code, format!("the agent {agent}{relation} {fault}")).about(agent)
}
