//! Takes one engine through its steps for one action.

use crate::output::Author;
use crate::{Case, Conclusion, Decision, Engine, Findings, Measures, Tally, Verdict, control};
use alloc::boxed::Box;

/// What an engine may do besides publishing facts and objecting. Whoever composes the engines gives
/// each role but the first to at most one of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// Nothing more. Every custom engine has this role, unless it replaces a built-in one.
    #[default]
    Plain,
    /// It may say APPROVE, name a rule and report sanctions, as `policy` does.
    Approval,
    /// It reports the envelopes and knows the default asset, as `treasury` does.
    Budgets,
    /// It charges the action to intents, as `intent` does.
    Intents,
    /// It says who must answer a review, as `escalation` does.
    Reviews,
}

impl Role {
    /// The role that goes with the place of the built-in engine of this name.
    pub fn of_built_in(name: &str) -> Self {
        match name {
            control::POLICY => Self::Approval,
            control::TREASURY => Self::Budgets,
            control::INTENT => Self::Intents,
            control::ESCALATION => Self::Reviews,
            _ => Self::Plain,
        }
    }
}

/// One engine's part in one decision. [`Panel`](crate::Panel) is built on it, and so is any other
/// code that runs an engine, such as a test kit.
pub struct Steps<'a> {
    engine: &'a dyn Engine,
    /// What [`Engine::for_one_decision`] gave.
    stand_in: Option<Box<dyn Engine>>,
    author: Author,
    first_fact: usize,
    tallies: &'a [Tally],
}

impl<'a> Steps<'a> {
    /// The engine's facts stand in the decision's from the position `first_fact` on, and `tallies`
    /// answer its needs.
    #[inline]
    pub fn new(
        engine: &'a dyn Engine,
        role: Role,
        first_fact: usize,
        tallies: &'a [Tally],
    ) -> Self {
        let author = Author { name: engine.name(), role };
        Self { engine, stand_in: engine.for_one_decision(), author, first_fact, tallies }
    }

    /// Lets the engine publish its facts.
    #[inline]
    pub fn measure(&self, case: &Case<'_>, decision: &mut Decision) {
        self.acting().measure(case, self.tallies, &mut self.measures(decision));
    }

    /// Lets the engine add its findings.
    #[inline]
    pub fn judge(&self, case: &Case<'_>, decision: &mut Decision) {
        let Decision { facts, findings, constraints, intents, rule, rewrite, .. } = decision;
        let mut out =
            Findings { author: self.author, findings, constraints, intents, rule, rewrite };
        self.acting().judge(case, self.tallies, facts, &mut out);
    }

    /// Lets the engine act on the verdict.
    #[inline]
    pub fn conclude(&self, case: &Case<'_>, verdict: Verdict, decision: &mut Decision) {
        self.acting().conclude(case, verdict, &mut Conclusion(self.measures(decision)));
    }

    #[inline]
    pub(crate) fn role(&self) -> Role {
        self.author.role
    }

    #[inline]
    pub(crate) fn name(&self) -> &'static str {
        self.author.name
    }

    #[inline]
    fn acting(&self) -> &dyn Engine {
        self.stand_in.as_deref().unwrap_or(self.engine)
    }

    #[inline]
    fn measures<'d>(&'d self, decision: &'d mut Decision) -> Measures<'d> {
        let (author, first_position) = (self.author, self.first_fact);
        Measures { author, declared: self.engine.facts(), first_position, next: 0, decision }
    }
}
