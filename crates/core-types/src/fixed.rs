//! Fixed-point arithmetic for scores and ratios.

use core::{fmt, str::FromStr};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) const MILLION: u64 = 1_000_000;

/// A number that is never negative, with six decimals. Arithmetic rounds down and saturates.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
// Aligned as a word is, so that it pads nothing that holds it and needs no aligned allocation.
#[repr(Rust, packed(8))]
pub struct Fixed(u128);

impl Fixed {
    /// Zero.
    pub const ZERO: Self = Self(0);
    /// One.
    pub const ONE: Self = Self(1_000_000);

    /// The number of this many millionths.
    pub const fn from_millionths(millionths: u128) -> Self {
        Self(millionths)
    }

    /// The number in millionths.
    pub const fn millionths(self) -> u128 {
        self.0
    }

    /// A whole number.
    #[inline]
    pub fn from_whole(whole: u64) -> Self {
        Self(u128::from(whole).saturating_mul(MILLION.into()))
    }

    /// `numerator / denominator`, or `None` when the denominator is zero.
    #[inline]
    pub fn ratio(numerator: u128, denominator: u128) -> Option<Self> {
        divide(multiply(numerator, MILLION.into()), denominator).map(Self)
    }

    /// `part / whole`, at most one. Any part, even none, is all of nothing.
    #[inline]
    pub fn share(part: impl Into<u128>, whole: impl Into<u128>) -> Self {
        match (part.into(), whole.into()) {
            (part, whole) if part >= whole => Self::ONE,
            (0, _) => Self::ZERO,
            (part, whole) => Self::ratio(part, whole).unwrap_or(Self::ONE),
        }
    }

    /// The sum of each value times its weight, rounded down once, and at most one.
    #[inline]
    pub fn weighted(terms: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let sum = (terms.into_iter())
            .fold(0u128, |sum, (value, weight)| sum.saturating_add(multiply(value.0, weight.0)));
        divide(sum, MILLION.into()).map_or(Self::ONE, Self).min(Self::ONE)
    }

    /// The sum, or the largest number if it overflows.
    #[inline]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    /// The difference, or zero if `other` is larger.
    #[inline]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The product to six places, or the largest number if it overflows.
    #[inline]
    pub fn saturating_mul(self, other: Self) -> Self {
        match multiply(self.0, other.0) {
            u128::MAX => Self(u128::MAX),
            product => Self(divide(product, MILLION.into()).unwrap_or(u128::MAX)),
        }
    }

    /// The text, written backwards into `buffer`: several times quicker than `write!`.
    fn render(self, buffer: &mut [u8; 41]) -> &str {
        let [whole @ .., point, a, b, c, d, e, f] = buffer;
        let mut rest = divide(self.0, MILLION.into()).unwrap_or(0);
        let mut fraction = self.0.wrapping_sub(rest.wrapping_mul(MILLION.into()));
        for place in [f, e, d, c, b, a] {
            *place = take_digit(&mut fraction);
        }
        *point = b'.';
        let mut start = 0;
        for (index, place) in whole.iter_mut().enumerate().rev() {
            (*place, start) = (take_digit(&mut rest), index);
            if rest == 0 {
                break;
            }
        }
        buffer.get(start..).and_then(|text| core::str::from_utf8(text).ok()).unwrap_or_default()
    }
}

#[inline(always)]
fn take_digit(number: &mut u128) -> u8 {
    let higher = divide(*number, 10).unwrap_or(0);
    let [digit, ..] = number.wrapping_sub(higher.wrapping_mul(10)).to_le_bytes();
    *number = higher;
    b'0' | digit
}

/// Saturates. Two factors of 64 bits cannot overflow, and take one instruction.
#[inline(always)]
fn multiply(left: u128, right: u128) -> u128 {
    match (u64::try_from(left), u64::try_from(right)) {
        (Ok(left), Ok(right)) => u128::from(left).wrapping_mul(right.into()),
        _ => multiply_wide(left, right),
    }
}

#[cold]
fn multiply_wide(left: u128, right: u128) -> u128 {
    left.saturating_mul(right)
}

/// Nearly every value fits 64 bits, where division is far cheaper.
#[inline(always)]
fn divide(numerator: u128, denominator: u128) -> Option<u128> {
    match (u64::try_from(numerator), u64::try_from(denominator)) {
        (Ok(numerator), Ok(denominator)) => numerator.checked_div(denominator).map(u128::from),
        _ => numerator.checked_div(denominator),
    }
}

/// Text that is not a plain number with at most six decimals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a number with six decimals, such as \"2.500000\"")]
#[non_exhaustive]
pub struct FixedError;

impl FromStr for Fixed {
    type Err = FixedError;

    /// Reads a plain number with at most six decimals, such as `0.25`.
    fn from_str(text: &str) -> Result<Self, FixedError> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        if fraction.is_empty() {
            return Err(FixedError);
        }
        Self::from_stored(&alloc::format!("{whole}.{fraction:0<6}"))
    }
}

impl Fixed {
    /// Reads exactly what `Display` writes.
    pub(crate) fn from_stored(text: &str) -> Result<Self, FixedError> {
        let (whole, fraction) = text.as_bytes().split_last_chunk::<6>().ok_or(FixedError)?;
        let whole = whole.strip_suffix(b".").ok_or(FixedError)?;
        if matches!(whole, [] | [b'0', _, ..]) {
            return Err(FixedError);
        }
        (whole.iter().chain(fraction))
            .try_fold(0u128, |sum, &digit| {
                sum.checked_mul(10)?.checked_add(char::from(digit).to_digit(10)?.into())
            })
            .map(Self)
            .ok_or(FixedError)
    }
}

impl fmt::Display for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.render(&mut [0; 41]))
    }
}

impl fmt::Debug for Fixed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Fixed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.render(&mut [0; 41]))
    }
}

impl<'de> Deserialize<'de> for Fixed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a string with six decimals", Self::from_stored)
    }
}
