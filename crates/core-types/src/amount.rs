//! Money: whole atomic units, read once from exact text.

use crate::{Fixed, Number, NumberError};
use alloc::{borrow::Cow, string::String};
use core::{fmt, str::FromStr};
use serde::{Deserialize, Serialize};

/// An amount of money in millionths. There is no way to make one from a float.
///
/// What is read is at most [`Amount::MAX`]; a sum of amounts may be more.
///
/// ```
/// use outlay_core_types::Amount;
/// let price: Amount = "$1,000.50".parse()?;
/// assert_eq!(price.to_string(), "1000.500000");
/// assert!("2,50".parse::<Amount>().is_err());
/// # Ok::<(), outlay_core_types::AmountError>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Amount(Fixed);

/// Why text or an integer is not an amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AmountError {
    /// It is below zero.
    #[error("an amount cannot be negative")]
    Negative,
    /// It is above [`Amount::MAX`].
    #[error("an amount is at most 1000000000000000000 (10^24 atomic units)")]
    TooLarge,
    /// It is infinite, or not a number.
    #[error("an amount must be a finite number")]
    NotFinite,
    /// It has a comma that could stand for a decimal point.
    #[error("the comma is ambiguous: write the decimals after a point, as in 2.50 or 1,000.00")]
    AmbiguousComma,
    /// It is not a decimal number.
    #[error("an amount is a decimal number, such as 2.50")]
    Unreadable,
    /// It is given in atomic units, and is not whole.
    #[error("an amount in atomic units is a whole number")]
    Fractional,
}

impl AmountError {
    /// The stable code under which a refusal is recorded.
    pub fn code(self) -> &'static str {
        match self {
            Self::Negative => "negative",
            Self::TooLarge => "too-large",
            Self::NotFinite => "not-finite",
            Self::AmbiguousComma => "ambiguous-comma",
            Self::Unreadable | Self::Fractional => "unreadable",
        }
    }
}

impl Amount {
    /// How many decimal places an amount has.
    pub const DECIMALS: u32 = 6;
    /// No money.
    pub const ZERO: Self = Self(Fixed::ZERO);
    /// The largest amount: 10^18 whole units.
    pub const MAX: Self = Self(Fixed::from_millionths(10u128.pow(24)));

    /// The amount of this many millionths.
    pub const fn from_atomic(atomic: u128) -> Result<Self, AmountError> {
        if atomic > Self::MAX.atomic() {
            return Err(AmountError::TooLarge);
        }
        Ok(Self::total(atomic))
    }

    /// A sum of amounts, which [`Amount::MAX`] does not bound.
    pub const fn total(atomic: u128) -> Self {
        Self(Fixed::from_millionths(atomic))
    }

    /// Rounds a number of whole units half-up to six decimals.
    pub(crate) fn from_number(number: &Number) -> Result<Self, AmountError> {
        atomic_units(number, Self::DECIMALS).map(Self::total)
    }

    /// Reads a number of atomic units.
    pub fn from_atomic_number(number: &Number) -> Result<Self, AmountError> {
        let atomic = atomic_units(number, 0)?;
        number.is_integer().then_some(Self::total(atomic)).ok_or(AmountError::Fractional)
    }

    /// Reads text as atomic units of an asset with `decimals` places, by the rules of `parse`.
    pub fn parse_atomic(text: &str, decimals: u32) -> Result<u128, AmountError> {
        atomic_units(&read_number(text)?, decimals)
    }

    /// The amount in millionths.
    #[inline]
    pub const fn atomic(self) -> u128 {
        self.0.millionths()
    }

    /// Its exact value for people to read, with no zeros beyond the cents.
    pub fn brief(self) -> alloc::string::String {
        let mut text = alloc::format!("{self}");
        text.truncate(text.trim_end_matches('0').len().max(text.len().saturating_sub(4)));
        text
    }

    /// The sum, or [`Amount::MAX`] if that is less.
    #[inline]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, or zero if `other` is larger.
    #[inline]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// This amount times a factor, rounded down.
    #[inline]
    pub fn times(self, factor: Fixed) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    /// This amount over another, or `None` when the other is zero.
    #[inline]
    pub fn over(self, other: Self) -> Option<Fixed> {
        Fixed::ratio(self.atomic(), other.atomic())
    }
}

fn atomic_units(number: &Number, decimals: u32) -> Result<u128, AmountError> {
    if number.is_negative() {
        return Err(AmountError::Negative);
    }
    number.scaled(decimals).filter(|&n| n <= Amount::MAX.atomic()).ok_or(AmountError::TooLarge)
}

fn read_number(text: &str) -> Result<Number, AmountError> {
    let text = text.trim();
    let text: Cow<'_, str> = match (text.strip_prefix('$'), text.strip_prefix("-$")) {
        (Some(rest), _) => rest.trim_start().into(),
        (_, Some(rest)) => ["-", rest].concat().into(),
        _ => text.into(),
    };
    let unsigned = text.trim_start_matches(['-', '+']);
    if ["nan", "snan", "inf", "infinity"].iter().any(|word| unsigned.eq_ignore_ascii_case(word)) {
        return Err(AmountError::NotFinite);
    }
    let plain: Cow<'_, str> =
        if text.contains(',') { without_thousands(&text)?.into() } else { (&*text).into() };
    plain.parse().map_err(|error| match error {
        NumberError::Exponent if text.starts_with('-') => AmountError::Negative,
        NumberError::Exponent if !text.contains('-') => AmountError::TooLarge,
        _ => AmountError::Unreadable,
    })
}

/// A comma separates thousands only where it cannot be a decimal comma: in groups of three,
/// with a decimal point or a second comma after it.
fn without_thousands(text: &str) -> Result<String, AmountError> {
    let unsigned = text.trim_start_matches(['-', '+']);
    if !unsigned.chars().all(|c| c.is_ascii_digit() || matches!(c, ',' | '.')) {
        return Err(AmountError::Unreadable);
    }
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut groups = whole.split(',');
    let leads = groups.next().is_some_and(|g| (1..=3).contains(&g.len()) && !g.starts_with('0'));
    let certain = !fraction.is_empty() || groups.clone().count() > 1;
    if leads && certain && groups.all(|group| group.len() == 3) && !fraction.contains(',') {
        Ok(text.replace(',', ""))
    } else {
        Err(AmountError::AmbiguousComma)
    }
}

impl FromStr for Amount {
    type Err = AmountError;

    fn from_str(text: &str) -> Result<Self, AmountError> {
        Self::from_number(&read_number(text)?)
    }
}

impl From<Amount> for Fixed {
    #[inline]
    fn from(amount: Amount) -> Self {
        amount.0
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
