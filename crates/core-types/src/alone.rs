//! Runs one engine on tallies that the caller supplies.

use crate::engine::usual_asset;
use crate::{
    Case, Constraints, Decision, Engine, EnvelopeReading, Facts, Finding, Name, Need, Needs, Panel,
    Review, Role, Steps, Tally, Verdict, panel,
};
use alloc::vec::Vec;

/// Takes one engine through its steps, with the refusals of a governor. `answer` stands in for the
/// ledger; [`Standalone`](crate::Standalone) keeps the counters itself.
pub fn run_alone(
    engine: &dyn Engine,
    case: &Case<'_>,
    answer: impl FnMut(&Need) -> Tally,
) -> Opinion {
    let mut needs = Needs::default();
    if case.action.bad_amount.is_none() {
        engine.needs(&in_default_asset(engine, case), &mut needs);
    }
    let tallies: Vec<Tally> = needs.as_slice().iter().map(answer).collect();
    Opinion::of(engine, case, &tallies, Verdict::Approve)
}

/// [`Case::new`] cannot know the default asset that the engine's own settings give.
fn in_default_asset<'a>(engine: &'a dyn Engine, case: &Case<'a>) -> Case<'a> {
    let action = case.action;
    let is_unnamed = action.asset.is_none() && case.asset == usual_asset(action.channel);
    match engine.default_asset(action.channel).filter(|_| is_unnamed) {
        Some(asset) => Case { asset, ..*case },
        None => *case,
    }
}

/// What engines that run without a governor make of an action.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Opinion {
    /// What they measured.
    pub facts: Facts,
    /// Their objections and remarks.
    pub findings: Vec<Finding>,
    /// The limits that whoever runs the action must enforce.
    pub constraints: Constraints,
    /// How each envelope that the action touches stands.
    pub envelopes: Vec<EnvelopeReading>,
    /// The envelope that stopped the action.
    pub binding: Option<Name>,
    /// The envelope with the least room.
    pub tightest: Option<Name>,
    /// The intents whose totals the action counts in.
    pub intents: Vec<Name>,
    /// The policy rule that matched.
    pub rule: Option<Name>,
    /// Who must answer, and by when.
    pub review: Option<Review>,
}

impl Opinion {
    /// Measures, judges and concludes on these tallies, as if the others had reached `others`.
    pub fn of(engine: &dyn Engine, case: &Case<'_>, tallies: &[Tally], others: Verdict) -> Self {
        let case = in_default_asset(engine, case);
        let steps = [Steps::new(engine, Role::of_built_in(engine.name()), 0, tallies)];
        let mut decision = Decision::new(Name::new(case.asset), Facts::declared(engine.facts()));
        panel::run(&steps, &case, &Panel::DISPOSITIVE, others, &mut decision);
        Self::from_decision(decision)
    }

    pub(crate) fn from_decision(decision: Decision) -> Self {
        Self {
            facts: decision.facts,
            findings: decision.findings,
            constraints: decision.constraints,
            envelopes: decision.envelopes,
            binding: decision.binding,
            tightest: decision.tightest,
            intents: decision.intents,
            rule: decision.rule,
            review: decision.review,
        }
    }

    /// Its most severe finding. `None` is no opinion, which is not APPROVE.
    pub fn verdict(&self) -> Option<Verdict> {
        self.findings.iter().filter_map(|finding| finding.verdict).max()
    }

    /// The first of its most severe findings, unless nothing speaks against the action.
    pub fn objection(&self) -> Option<&Finding> {
        let worst = self.verdict().filter(|&verdict| verdict != Verdict::Approve)?;
        self.findings.iter().find(|finding| finding.verdict == Some(worst))
    }
}
