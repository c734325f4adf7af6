//! Runs one engine with no governor and no ledger.

use crate::{
    Case, Conclusion, Constraints, Decision, Engine, EnvelopeReading, Facts, Finding, Findings,
    Measures, Name, Need, Needs, Review, Tally, Verdict,
};
use alloc::vec::Vec;

/// Takes one engine through its steps. `answer` stands in for the ledger.
pub fn run_alone(
    engine: &dyn Engine,
    case: &Case<'_>,
    answer: impl FnMut(&Need) -> Tally,
) -> Opinion {
    let mut needs = Needs::default();
    engine.needs(case, &mut needs);
    let tallies: Vec<Tally> = needs.as_slice().iter().map(answer).collect();
    Opinion::of(engine, case, &tallies, Verdict::Approve)
}

/// What one engine makes of an action.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Opinion {
    pub facts: Facts,
    pub findings: Vec<Finding>,
    pub constraints: Constraints,
    pub envelopes: Vec<EnvelopeReading>,
    pub binding: Option<Name>,
    pub tightest: Option<Name>,
    pub intents: Vec<Name>,
    pub rule: Option<Name>,
    pub review: Option<Review>,
}

impl Opinion {
    /// Measures, judges and concludes on these tallies, as if the others had reached `others`.
    pub fn of(engine: &dyn Engine, case: &Case<'_>, tallies: &[Tally], others: Verdict) -> Self {
        let mut decision = Decision::new(Name::new(case.asset), Facts::declared(engine.facts()));
        engine.measure(case, tallies, &mut Measures::new(engine, 0, &mut decision));
        Findings::hear(&mut decision, engine, case, tallies);
        let verdict = most_severe(&decision.findings).map_or(others, |own| own.max(others));
        engine.conclude(
            case,
            verdict,
            &mut Conclusion::new(Measures::new(engine, 0, &mut decision)),
        );
        let Decision {
            facts,
            findings,
            constraints,
            envelopes,
            binding,
            tightest,
            intents,
            rule,
            review,
            ..
        } = decision;
        Self { facts, findings, constraints, envelopes, binding, tightest, intents, rule, review }
    }

    /// Its most severe finding. `None` is no opinion, which is not APPROVE.
    pub fn verdict(&self) -> Option<Verdict> {
        most_severe(&self.findings)
    }
}

fn most_severe(findings: &[Finding]) -> Option<Verdict> {
    findings.iter().filter_map(|finding| finding.verdict).max()
}
