//! Prices for one token of each kind, and the sum over a call.

use outlay_core_types::{Amount, Fixed, Number};
use std::collections::BTreeMap;

/// A rate and a cost count in 10^-18 USD, of which this many make one atomic unit.
const PER_ATOMIC_UNIT: u128 = 10u128.pow(12);

/// The price of one token, or of one use of a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rate(u128);

impl Rate {
    const MAX: u128 = 10u128.pow(24);

    /// From USD for a million tokens, with at most twelve decimals.
    pub(crate) fn per_million(usd: &Number) -> Option<Self> {
        Self::checked(usd, usd.scaled_exactly(12)?)
    }

    /// The same, rounded to twelve decimals.
    pub(crate) fn about_per_million(usd: &Number) -> Option<Self> {
        Self::checked(usd, usd.scaled(12)?)
    }

    /// From USD for a thousand uses.
    pub(crate) fn per_thousand(usd: &Number) -> Option<Self> {
        Self::checked(usd, usd.scaled_exactly(15)?)
    }

    /// From USD for one token. Digits past the eighteenth are a float's noise, and are rounded.
    pub(crate) fn per_token(usd: &Number) -> Option<Self> {
        Self::checked(usd, usd.scaled(18)?)
    }

    fn checked(usd: &Number, units: u128) -> Option<Self> {
        let vanished = units == 0 && *usd != Number::from(0u64);
        (!usd.is_negative() && !vanished && units <= Self::MAX).then_some(Self(units))
    }

    pub(crate) fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// In USD for so many, as exact decimal text.
    pub(crate) fn text_for(self, count: u64) -> String {
        let (units, one) = (self.0.saturating_mul(count.into()), 10u128.pow(18));
        let text = format!("{}.{:018}", units / one, units % one);
        text.trim_end_matches('0').trim_end_matches('.').into()
    }

    /// How many times `base` this is, rounded up.
    pub(crate) fn over(self, base: Self) -> Option<Fixed> {
        let millionths = self.0.checked_mul(Fixed::ONE.millionths())?;
        Fixed::ratio(millionths.div_ceil(base.0.max(1)), Fixed::ONE.millionths())
    }

    /// This rate, grown as `from` grew into `to`.
    fn scaled(self, from: Self, to: Self) -> Self {
        match self.0.checked_mul(to.0) {
            Some(product) if from.0 != 0 => Self(product.div_ceil(from.0)),
            _ => self.max(to),
        }
    }
}

/// The rates that apply together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Rates {
    pub(crate) input: Rate,
    pub(crate) output: Rate,
    pub(crate) cached_input: Option<Rate>,
    pub(crate) cache_write: Option<Rate>,
    pub(crate) cache_write_long: Option<Rate>,
    pub(crate) reasoning: Option<Rate>,
}

/// Tokens by kind. No token is in two of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub(crate) input: u64,
    pub(crate) cached_input: u64,
    pub(crate) cache_write: u64,
    pub(crate) cache_write_long: u64,
    pub(crate) output: u64,
    pub(crate) reasoning: u64,
}

impl Tokens {
    pub(crate) fn prompt(&self) -> u64 {
        [self.cached_input, self.cache_write, self.cache_write_long]
            .into_iter()
            .fold(self.input, u64::saturating_add)
    }

    pub(crate) fn generated(&self) -> u64 {
        self.output.saturating_add(self.reasoning)
    }
}

impl Rates {
    /// Fills in what a long-context step or a tier leaves out, in the proportions of `base`.
    pub(crate) fn completed_from(self, base: &Self) -> Self {
        let like_input = |rate: Option<Rate>| rate.map(|rate| rate.scaled(base.input, self.input));
        Self {
            cached_input: self.cached_input.or(like_input(base.cached_input)),
            cache_write: self.cache_write.or(like_input(base.cache_write)),
            cache_write_long: self.cache_write_long.or(like_input(base.cache_write_long)),
            reasoning: self
                .reasoning
                .or(base.reasoning.map(|r| r.scaled(base.output, self.output))),
            ..self
        }
    }

    /// A kind with no rate of its own costs what the nearest plainer kind does.
    pub(crate) fn cost(&self, tokens: &Tokens) -> Cost {
        let cache_write = self.cache_write.unwrap_or(self.input);
        Cost::of([
            (tokens.input, self.input),
            (tokens.cached_input, self.cached_input.unwrap_or(self.input)),
            (tokens.cache_write, cache_write),
            (tokens.cache_write_long, self.cache_write_long.unwrap_or(cache_write)),
            (tokens.output, self.output),
            (tokens.reasoning, self.reasoning.unwrap_or(self.output)),
        ])
    }

    /// The cost if every token turns out to be of the dearest kind.
    pub(crate) fn worst(&self, input: u64, output: u64, long_cache: bool) -> Cost {
        let kinds =
            [self.cached_input, self.cache_write, self.cache_write_long.filter(|_| long_cache)];
        Cost::of([
            (input, kinds.into_iter().flatten().fold(self.input, Rate::max)),
            (output, self.output.max(self.reasoning.unwrap_or_default())),
        ])
    }
}

/// Rates by the length of the prompt. The whole call takes the rates of the step that it reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Schedule {
    pub(crate) base: Rates,
    /// For prompts of more than this many tokens.
    pub(crate) above: BTreeMap<u64, Rates>,
}

impl Schedule {
    /// The rates of every step that a prompt of at most `prompt` tokens can reach, in order.
    pub(crate) fn up_to(&self, prompt: u64) -> impl Iterator<Item = &Rates> {
        std::iter::once(&self.base).chain(self.above.range(..prompt).map(|(_, rates)| rates))
    }

    pub(crate) fn at(&self, prompt: u64) -> &Rates {
        self.up_to(prompt).last().unwrap_or(&self.base)
    }
}

/// A call's cost before its one rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost(u128);

impl Cost {
    /// From a number of USD that a provider reports.
    pub(crate) fn from_usd(usd: &Number) -> Option<Self> {
        // It was a float, so digits past the twelfth are noise that must not round the bill up.
        usd.scaled(12).filter(|_| !usd.is_negative())?.checked_mul(1_000_000).map(Self)
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub(crate) fn of<const N: usize>(parts: [(u64, Rate); N]) -> Self {
        let each = parts.into_iter().map(|(count, rate)| rate.0.saturating_mul(count.into()));
        Self(each.fold(0, u128::saturating_add))
    }

    pub(crate) fn times(self, factor: Fixed) -> Self {
        let product = self.0.checked_mul(factor.millionths());
        Self(product.map_or(u128::MAX, |product| product.div_ceil(Fixed::ONE.millionths())))
    }

    pub(crate) fn rounded_up(self) -> Amount {
        Amount::from_atomic(self.0.div_ceil(PER_ATOMIC_UNIT)).unwrap_or(Amount::MAX)
    }
}
