//! Checks any [`Engine`] for the laws that a governor, a ledger and an auditor rely on.
//!
//! ```
//! use outlay_core_types::{Case, Engine, Facts, Finding, Findings, Tally, Verdict};
//!
//! struct NamedPayee;
//!
//! impl Engine for NamedPayee {
//!     fn name(&self) -> &'static str {
//!         "named-payee"
//!     }
//!
//!     fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
//!         if case.action.amount.is_some() && case.action.counterparty.is_none() {
//!             out.add(Finding::new(Verdict::Review, "no-payee", "nobody is named"));
//!         }
//!     }
//! }
//!
//! outlay_testkit::check(&NamedPayee).assert_passed();
//! ```
//!
//! [`Law`] lists what is checked. [`Check`] aims the cases at what your engine cares about.

mod buckets;
mod dice;
mod generate;
mod laws;
mod report;
mod trial;

pub use laws::Law;
pub use report::{Failure, Report};

use dice::Dice;
use outlay_core_types::{Engine, FactSpec, Request};
use trial::Trial;

/// Checks an engine on a thousand generated cases, the same ones each time.
pub fn check(engine: &dyn Engine) -> Report {
    Check::new(engine).run()
}

/// A [`check`] with choices.
#[must_use = "nothing is checked until `run`"]
pub struct Check<'a> {
    engine: &'a dyn Engine,
    cases: usize,
    seed: u64,
    examples: Vec<Request>,
    others: Vec<FactSpec>,
}

impl<'a> Check<'a> {
    /// The choices of [`check`].
    pub fn new(engine: &'a dyn Engine) -> Self {
        Self { engine, cases: 1000, seed: 0, examples: Vec::new(), others: Vec::new() }
    }

    /// How many cases to generate. At least one is.
    pub fn cases(self, cases: usize) -> Self {
        Self { cases: cases.max(1), ..self }
    }

    /// Another seed gives other cases.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Makes half of the cases variations on requests like this one. Chance alone will not find
    /// the tool, the argument or the resource that your engine looks for.
    pub fn example(mut self, request: Request) -> Self {
        self.examples.push(request);
        self
    }

    /// Other engines' facts that this one reads. Each is generated in all four states. They stand
    /// before the engine's own, in the order given; any other fact is absent.
    pub fn reading(mut self, facts: &[FactSpec]) -> Self {
        self.others.extend(facts);
        self
    }

    /// Tries every law on every case, and reports the first failure of each, made small.
    pub fn run(self) -> Report {
        let mut dice = Dice::new(self.seed);
        let trials: Vec<Trial> = (0..self.cases)
            .map(|_| generate::trial(&mut dice, &self.examples, &self.others))
            .collect();
        let failures = laws::ALL.iter().filter_map(|&law| {
            let mut trials = trials.iter();
            let (trial, problem) =
                trials.find_map(|trial| Some((trial, law.breach(self.engine, trial)?)))?;
            Some(self.shrink(law, trial.clone(), problem))
        });
        let mut failures: Vec<Failure> = failures.collect();
        failures.sort_by_key(|failure| failure.law as usize);
        Report { engine: self.engine.name(), cases: self.cases, seed: self.seed, failures }
    }

    /// Takes away each part of the case that the failure can do without.
    fn shrink(&self, law: Law, mut trial: Trial, mut problem: String) -> Failure {
        // Twice, since one part may matter only while a later one is there.
        for simplify in trial::SIMPLIFICATIONS.iter().chain(trial::SIMPLIFICATIONS) {
            let mut simpler = trial.clone();
            simplify(&mut simpler);
            if let Some(still) = law.breach(self.engine, &simpler) {
                (trial, problem) = (simpler, still);
            }
        }
        Failure::new(law, problem, self.engine, trial)
    }
}
