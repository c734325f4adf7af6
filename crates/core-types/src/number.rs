//! Exact decimal numbers of any size.

use alloc::{boxed::Box, string::ToString};
use core::{cmp::Ordering, fmt, str::FromStr};

/// Past this many padding zeros a number is written with an exponent.
const MAX_PLAIN_ZEROS: u64 = 40;
/// Exponents are refused beyond this, so that no sum of them overflows.
const MAX_EXPONENT: u64 = 1_000_000_000_000;

/// A JSON number, held exactly: `50` equals `50.0`, and no two values are ever confused.
#[derive(Clone, Debug)]
pub struct Number {
    negative: bool,
    /// The significant digits, and then the text that was read, where that is not the canonical
    /// one. They share an allocation because the size of a number is that of every JSON value.
    text: Box<str>,
    /// How many bytes at the end of `text` are the spelling.
    spelling_bytes: u32,
    /// The value is `digits × 10^exponent`.
    exponent: i64,
}

/// Text that is not a decimal number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NumberError {
    /// It is not a decimal number.
    #[error("not a decimal number")]
    Unreadable,
    /// Its exponent is beyond ±10^12.
    #[error("the exponent is beyond ±10^12")]
    Exponent,
}

impl Number {
    /// Whether it is below zero.
    pub fn is_negative(&self) -> bool {
        self.negative
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// Whether the text that was read is the text that `to_string` gives: true of `1.5`, not `1.50`.
    pub fn was_written_canonically(&self) -> bool {
        self.spelling_bytes == 0
    }

    pub(crate) fn spelling(&self) -> Option<&str> {
        Some(self.digits_and_spelling().1).filter(|spelling| !spelling.is_empty())
    }

    /// The significant digits, with no zero at either end. Empty for zero.
    fn digits(&self) -> &str {
        self.digits_and_spelling().0
    }

    fn digits_and_spelling(&self) -> (&str, &str) {
        let digits = self.text.len().saturating_sub(self.spelling_bytes.try_into().unwrap_or(0));
        self.text.split_at_checked(digits).unwrap_or_default()
    }

    /// The value, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        let magnitude = i128::try_from(self.scaled_exactly(0)?).ok()?;
        i64::try_from(if self.negative { magnitude.checked_neg()? } else { magnitude }).ok()
    }

    /// The value, if it is whole and fits.
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(self.scaled_exactly(0).filter(|_| !self.negative)?).ok()
    }

    /// The magnitude times `10^decimals`, when that is a whole number that fits.
    pub fn scaled_exactly(&self, decimals: u32) -> Option<u128> {
        let whole = self.exponent.saturating_add(decimals.into()) >= 0;
        self.scaled(decimals).filter(|_| whole)
    }

    /// The magnitude times `10^decimals`, rounded half-up. `None` when it does not fit.
    pub fn scaled(&self, decimals: u32) -> Option<u128> {
        let shift = self.exponent.saturating_add(decimals.into());
        let Ok(kept) = usize::try_from(self.length().saturating_add(shift.min(0))) else {
            return Some(0);
        };
        let mut digits = self.digits().bytes().map(|digit| u128::from(digit & 0x0f));
        let whole = (digits.by_ref().take(kept))
            .try_fold(0u128, |sum, digit| sum.checked_mul(10)?.checked_add(digit))?;
        match digits.next() {
            Some(next) => whole.checked_add(u128::from(next >= 5)),
            None if whole == 0 => Some(0),
            None => whole.checked_mul(10u128.checked_pow(u32::try_from(shift).ok()?)?),
        }
    }

    fn length(&self) -> i64 {
        i64::try_from(self.digits().len()).unwrap_or(i64::MAX)
    }

    /// How many digits stand before the decimal point; negative for leading zeros after it.
    fn point(&self) -> i64 {
        self.length().saturating_add(self.exponent)
    }

    fn from_integer(negative: bool, magnitude: u128) -> Self {
        let mut digits = magnitude.to_string();
        let written = digits.len();
        digits.truncate(digits.trim_end_matches('0').len());
        let zeros = if magnitude == 0 { 0 } else { written.saturating_sub(digits.len()) };
        let exponent = i64::try_from(zeros).unwrap_or(0);
        Self { negative, text: digits.into(), spelling_bytes: 0, exponent }
    }
}

impl FromStr for Number {
    type Err = NumberError;

    /// Reads JSON's numbers, and also a leading `+`, leading zeros, `.5` and `5.`.
    fn from_str(text: &str) -> Result<Self, NumberError> {
        let (negative, unsigned) = split_sign(text);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, read_exponent(exponent)?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        if !all_digits(&all) {
            return Err(NumberError::Unreadable);
        }
        let count = |length: usize| i64::try_from(length).map_err(|_| NumberError::Exponent);
        let without_zeros = all.trim_end_matches('0');
        let exponent = exponent
            .saturating_add(count(all.len().saturating_sub(without_zeros.len()))?)
            .saturating_sub(count(fraction.len())?);
        let digits = without_zeros.trim_start_matches('0');
        let mut number = if digits.is_empty() {
            Self::from(0u64)
        } else if exponent.unsigned_abs() > MAX_EXPONENT {
            return Err(NumberError::Exponent);
        } else {
            Self { negative, text: digits.into(), spelling_bytes: 0, exponent }
        };
        if number.to_string() != text {
            number.spelling_bytes = text.len().try_into().map_err(|_| NumberError::Unreadable)?;
            number.text = [digits, text].concat().into();
        }
        Ok(number)
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn all_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn read_exponent(text: &str) -> Result<i64, NumberError> {
    if !all_digits(split_sign(text).1) {
        return Err(NumberError::Unreadable);
    }
    text.parse().map_err(|_| NumberError::Exponent)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zeros =
            |f: &mut fmt::Formatter<'_>, count: u64| (0..count).try_for_each(|_| f.write_str("0"));
        if self.digits().is_empty() {
            return f.write_str("0");
        }
        if self.negative {
            f.write_str("-")?;
        }
        let point = self.point();
        let split = usize::try_from(point).ok().and_then(|at| self.digits().split_at_checked(at));
        if self.exponent >= 0 && self.exponent.unsigned_abs() <= MAX_PLAIN_ZEROS {
            f.write_str(self.digits())?;
            zeros(f, self.exponent.unsigned_abs())
        } else if point <= 0 && point.unsigned_abs() <= MAX_PLAIN_ZEROS {
            f.write_str("0.")?;
            zeros(f, point.unsigned_abs())?;
            f.write_str(self.digits())
        } else if let Some((whole, fraction)) = split {
            write!(f, "{whole}.{fraction}")
        } else {
            write!(f, "{}e{}", self.digits(), self.exponent)
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        fn magnitude(number: &Number) -> (bool, i64, &str) {
            (!number.digits().is_empty(), number.point(), number.digits())
        }
        match (self.negative, other.negative) {
            (false, false) => magnitude(self).cmp(&magnitude(other)),
            (true, true) => magnitude(other).cmp(&magnitude(self)),
            (left, right) => right.cmp(&left),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Number {}

impl From<u128> for Number {
    fn from(value: u128) -> Self {
        Self::from_integer(false, value)
    }
}

impl From<u64> for Number {
    fn from(value: u64) -> Self {
        Self::from_integer(false, value.into())
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Self {
        Self::from_integer(value < 0, value.unsigned_abs().into())
    }
}
