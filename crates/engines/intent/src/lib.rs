#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod fault;

use alloc::{boxed::Box, format};
use fault::Fault;
use outlay_core_types::{
    Case, Engine, Event, FactSpec, Facts, Finding, Findings, Intent, Measures, Meter, Name, Needs,
    Per, Tally, Timestamp, ValueKind, Verdict, control,
};

const DECLARED: FactSpec = FactSpec::new("intent.declared", ValueKind::Bool);

/// Judges an action under one intent of the agent, and one of each ancestor that has any.
#[derive(Clone, Debug)]
pub struct Intents {
    totals: [Meter; 1],
}

impl Default for Intents {
    fn default() -> Self {
        Self { totals: [Meter::new(Event::Allowed, None, Per::Intent)] }
    }
}

impl Engine for Intents {
    #[inline]
    fn name(&self) -> &'static str {
        control::INTENT
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[DECLARED]
    }

    fn meters(&self) -> &[Meter] {
        &self.totals
    }

    #[inline]
    fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
        let [totals] = &self.totals;
        for intent in case.standing.intents.iter().filter(|intent| needs_total(intent, case)) {
            needs.bucket(totals, &intent.intent, Timestamp::EPOCH);
        }
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        let binds = |intent: &Intent| {
            intent.channel == case.action.channel && acts_for(case, &intent.agent)
        };
        out.measured(DECLARED, case.standing.intents.iter().any(binds));
    }

    #[inline]
    fn judge(&self, case: &Case<'_>, tallies: &[Tally], _: &Facts, out: &mut Findings) {
        match case.action.intent.as_ref().map(|name| find_named(name, case)).transpose() {
            Err(refusal) => out.add(*refusal),
            Ok(_) if case.standing.intents.is_empty() => {}
            Ok(named) => {
                chain(case).for_each(|agent| judge_agent(agent, named, case, tallies, out))
            }
        }
    }
}

/// Chooses the named intent if it is this agent's, or else its most lenient, oldest first.
fn judge_agent(
    agent: &Name,
    named: Option<&Intent>,
    case: &Case<'_>,
    tallies: &[Tally],
    out: &mut Findings,
) {
    let named = named.filter(|named| named.agent == *agent);
    let mut tallies = tallies.iter();
    let chosen = (case.standing.intents.iter())
        .map(|intent| (intent, needs_total(intent, case).then(|| tallies.next()).flatten()))
        .filter(|(intent, _)| intent.agent == *agent && intent.channel == case.action.channel)
        .filter(|(intent, _)| named.is_none_or(|named| named.intent == intent.intent))
        .map(|(intent, spent)| (intent, Fault::of(intent, case, spent)))
        .min_by_key(|(_, fault)| fault.map(Fault::rank));
    if let Some((intent, fault)) = chosen {
        out.charge(&intent.intent);
        if let Some(fault) = fault {
            out.add(fault.finding(intent, case));
        }
    }
}

fn find_named<'a>(name: &Name, case: &Case<'a>) -> Result<&'a Intent, Box<Finding>> {
    let (agent, channel) = (&case.action.agent, case.action.channel);
    let (code, fault) = match case.standing.intents.iter().find(|intent| intent.intent == *name) {
        None => ("unknown-intent", "has not been declared".into()),
        Some(intent) if !acts_for(case, &intent.agent) => (
            "not-own-intent",
            format!("belongs neither to {agent} nor to an agent that it acts for"),
        ),
        Some(intent) if intent.channel != channel => {
            ("wrong-channel", format!("is for the {} channel, not the {channel}", intent.channel))
        }
        Some(intent) => return Ok(intent),
    };
    Err(Finding::new(Verdict::Reject, code, format!("the intent {name} {fault}"))
        .about(name)
        .into())
}

fn needs_total(intent: &Intent, case: &Case<'_>) -> bool {
    intent.total.is_some() && case.action.amount.is_some() && Fault::lapse(intent, case).is_none()
}

fn acts_for(case: &Case<'_>, agent: &Name) -> bool {
    chain(case).any(|link| link == agent)
}

fn chain<'a>(case: &Case<'a>) -> impl Iterator<Item = &'a Name> {
    [&case.action.agent].into_iter().chain(case.standing.ancestors())
}
