//! Ceilings on a run, and the check that enforces them.

use super::{
    Extra, RunStateError,
    members::{Members, expected, joined},
};
use crate::{Amount, Duration, Json, Keyword, Number, text::keywords};
use alloc::{collections::BTreeMap, format};
use serde::{Deserialize, Serialize};

keywords! {
    /// What a [`Budget`] can limit, by its name in a saved run.
    pub enum Ceiling {
        /// The steps of the run.
        Iterations = "max_iterations",
        /// The time that it takes.
        Seconds = "max_execution_seconds",
        /// The tokens that it uses.
        Tokens = "max_tokens",
        /// The money that it spends.
        Cost = "max_cost",
        /// The effects that it causes.
        Effects = "max_effects",
    }
}

/// Ceilings that a run may reach and never pass. One that is not set is no limit.
///
/// ```
/// use outlay_core_types::{Budget, agent::{Ceiling, Usage}};
/// let budget = Budget::new().max_tokens(1000).max_cost("0.30".parse()?);
/// assert!(budget.check(Usage::model(1000, "0.30".parse()?)).is_ok());
/// let over = budget.check(Usage::model(10, "0.300001".parse()?)).unwrap_err();
/// assert_eq!(over.ceiling, Ceiling::Cost);
/// # Ok::<(), outlay_core_types::AmountError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    ceilings: BTreeMap<Ceiling, Number>,
    extra: Extra,
}

/// What a run, or one step of it, uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Usage {
    /// The money spent.
    pub cost: Amount,
    /// How many effects were caused.
    pub effects: u64,
    /// Time spent running. A pause does not count.
    pub elapsed: Duration,
    /// Calls to a model.
    pub iterations: u64,
    /// How many tokens were used.
    pub tokens: u64,
}

/// A step that would take a run past a ceiling.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the run's {ceiling} is {limit}, and going on needs {needed}")]
#[non_exhaustive]
pub struct Exceeded {
    /// The ceiling that would be passed.
    pub ceiling: Ceiling,
    /// What that ceiling allows.
    pub limit: Number,
    /// What the run would have used in all.
    pub needed: Number,
}

impl Budget {
    /// A budget with no ceilings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the steps of the run.
    #[must_use]
    pub fn max_iterations(self, iterations: u64) -> Self {
        self.with(Ceiling::Iterations, iterations.into())
    }

    /// Limits the time that the run takes.
    #[must_use]
    pub fn max_time(self, time: Duration) -> Self {
        self.with(Ceiling::Seconds, seconds(time))
    }

    /// Limits the tokens that the run uses.
    #[must_use]
    pub fn max_tokens(self, tokens: u64) -> Self {
        self.with(Ceiling::Tokens, tokens.into())
    }

    /// Limits the money that the run spends.
    #[must_use]
    pub fn max_cost(self, cost: Amount) -> Self {
        self.with(Ceiling::Cost, millionths(cost.atomic()))
    }

    /// Limits the effects that the run causes.
    #[must_use]
    pub fn max_effects(self, effects: u64) -> Self {
        self.with(Ceiling::Effects, effects.into())
    }

    /// A ceiling, exactly as it was set or read.
    pub fn limit(&self, ceiling: Ceiling) -> Option<&Number> {
        self.ceilings.get(&ceiling)
    }

    /// Whether a run may use this much in all. Equality is admitted.
    pub fn check(&self, total: Usage) -> Result<(), Exceeded> {
        self.ceilings.iter().try_for_each(|(&ceiling, limit)| match total.of(ceiling) {
            needed if needed > *limit => Err(Exceeded { ceiling, limit: limit.clone(), needed }),
            _ => Ok(()),
        })
    }

    fn with(mut self, ceiling: Ceiling, limit: Number) -> Self {
        self.ceilings.insert(ceiling, limit);
        self
    }

    pub(super) fn read(mut members: Members) -> Result<Self, RunStateError> {
        let mut budget = Self::new();
        for &ceiling in Ceiling::ALL {
            match members.take(ceiling.as_str()) {
                None | Some(Json::Null) => {}
                Some(Json::Number(limit)) if !limit.is_negative() => {
                    budget = budget.with(ceiling, limit);
                }
                Some(other) => {
                    let place = members.place_of(ceiling.as_str());
                    return Err(expected(&place, "null, or a number that is not negative", &other));
                }
            }
        }
        Ok(Self { extra: members.rest(), ..budget })
    }
}

impl From<&Budget> for Json {
    fn from(budget: &Budget) -> Self {
        let member = |&ceiling: &Ceiling| (ceiling.as_str(), budget.limit(ceiling).cloned().into());
        joined(&budget.extra, Ceiling::ALL.iter().map(member))
    }
}

impl Usage {
    /// One call to a model.
    pub fn model(tokens: u64, cost: Amount) -> Self {
        Self { iterations: 1, tokens, cost, ..Self::default() }
    }

    /// One effect.
    pub fn effect(cost: Amount) -> Self {
        Self { effects: 1, cost, ..Self::default() }
    }

    /// A use of time and nothing else.
    pub fn time(elapsed: Duration) -> Self {
        Self { elapsed, ..Self::default() }
    }

    /// Both uses added together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        let elapsed = self.elapsed.micros().saturating_add(other.elapsed.micros());
        Self {
            cost: self.cost.saturating_add(other.cost),
            effects: self.effects.saturating_add(other.effects),
            elapsed: Duration::from_micros(elapsed),
            iterations: self.iterations.saturating_add(other.iterations),
            tokens: self.tokens.saturating_add(other.tokens),
        }
    }

    fn of(self, ceiling: Ceiling) -> Number {
        match ceiling {
            Ceiling::Iterations => self.iterations.into(),
            Ceiling::Seconds => seconds(self.elapsed),
            Ceiling::Tokens => self.tokens.into(),
            Ceiling::Cost => millionths(self.cost.atomic()),
            Ceiling::Effects => self.effects.into(),
        }
    }
}

fn seconds(time: Duration) -> Number {
    millionths(time.micros().unsigned_abs().into())
}

fn millionths(count: u128) -> Number {
    // Through the canonical text, so that a saved ceiling reads `0.3` and not `300000e-6`.
    let exact = format!("{count}e-6").parse::<Number>();
    exact.and_then(|number| format!("{number}").parse()).unwrap_or_else(|_| count.into())
}
