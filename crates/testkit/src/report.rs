//! What a check found.

use crate::{Law, laws::shown, trial::Trial};
use outlay_core_types::{
    Advice, Engine, Facts, Json, Reading, Request, Standing, Tally, Timestamp, Verdict,
};
use std::fmt;

/// The laws that an engine broke. It prints each with its failing case.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a report fails no test by itself: call `assert_passed`"]
pub struct Report {
    /// The engine's name.
    pub engine: &'static str,
    /// How many cases were generated.
    pub cases: usize,
    /// The seed that gives those cases again.
    pub seed: u64,
    /// At most one for each law.
    pub failures: Vec<Failure>,
}

/// A broken law, and a small case that shows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The law.
    pub law: Law,
    /// What the engine did.
    pub problem: String,
    /// The request.
    pub request: Request,
    /// The agent's records.
    pub standing: Standing,
    /// The time.
    pub now: Timestamp,
    /// The advisor's answer.
    pub advice: Option<Advice>,
    /// The full answer to the engine's needs. The problem says if some were withheld.
    pub tallies: Vec<Tally>,
    /// The other engines' facts.
    pub facts: Facts,
    /// The verdict that the other engines had reached.
    pub verdict: Verdict,
}

impl Report {
    /// Whether every law held on every case.
    pub fn passed(&self) -> bool {
        self.failures.is_empty()
    }

    /// For tests.
    ///
    /// # Panics
    /// With this report as the message, unless it [passed](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }
}

impl Failure {
    pub(crate) fn new(law: Law, problem: String, engine: &dyn Engine, trial: Trial) -> Self {
        let tallies = trial.tallies(&trial.needs(engine).unwrap_or_default());
        let Trial { request, standing, now, advice, others, verdict, .. } = trial;
        let facts = others.into_iter().map(|(fact, own)| (fact.name().into(), own)).collect();
        Self { law, problem, request, standing, now, advice, tallies, facts, verdict }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { engine, cases, seed, failures } = self;
        let outcome = if self.passed() { "keeps every law" } else { "breaks the laws below" };
        write!(f, "{engine} {outcome} ({cases} cases, seed {seed})")?;
        failures.iter().try_for_each(|failure| write!(f, "\n\n{failure}"))
    }
}

/// The parts of the case that hold nothing are left out.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an engine {}, but {}", self.law, self.problem)?;
        write!(f, "\n  request: {}", Json::encode(&self.request).unwrap_or_default())?;
        write!(f, "\n  now: {}", self.now)?;
        if self.standing != Standing::default() {
            write!(f, "\n  standing: {}", Json::encode(&self.standing).unwrap_or_default())?;
        }
        if let Some(advice) = &self.advice {
            write!(f, "\n  advice: {}", Json::encode(advice).unwrap_or_default())?;
        }
        for tally in &self.tallies {
            write!(f, "\n  tally: count {}, amount {}", tally.count, tally.amount)?;
        }
        for (name, reading) in self.facts.iter().filter(|(_, own)| **own != Reading::Absent) {
            write!(f, "\n  {name}: {}", shown(reading))?;
        }
        if self.verdict != Verdict::Approve {
            write!(f, "\n  the others' verdict: {}", self.verdict)?;
        }
        Ok(())
    }
}
