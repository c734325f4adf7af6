//! Instants and lengths of time. Nothing here reads a clock.

use alloc::string::String;
use core::{fmt, str::FromStr};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SECOND: i64 = 1_000_000;
const UNITS: [(&str, i64); 6] = [
    ("d", 86_400 * SECOND),
    ("h", 3_600 * SECOND),
    ("m", 60 * SECOND),
    ("s", SECOND),
    ("ms", 1_000),
    ("us", 1),
];

/// An instant from 1970 to 9999, to the microsecond. Written in RFC 3339, in UTC.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// A length of time, written as `90s`, `15m`, `24h` or `30d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Duration(i64);

/// Text that is not an instant or a length of time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TimeError {
    /// This text is not a time.
    #[error("{0:?} is not a time: write it with its offset, as in 2026-03-02T09:00:00Z")]
    Timestamp(String),
    /// This text is not a length of time.
    #[error(
        "{0:?} is not a length of time: write a whole number and a unit, as in 90s, 15m, 24h or 30d"
    )]
    Duration(String),
}

impl Timestamp {
    /// The start of 1970, in UTC.
    pub const EPOCH: Self = Self(0);
    /// 9999-01-01, which leaves room for calendar arithmetic in any zone.
    pub const MAX: Self = Self(253_370_764_800 * SECOND);

    /// Microseconds since 1970, clamped to the range.
    #[inline]
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(0, Self::MAX.0))
    }

    /// Microseconds since the start of 1970.
    #[inline]
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// The instant this much later.
    #[inline]
    pub fn plus(self, length: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(length.0))
    }

    /// The instant this much earlier.
    #[inline]
    pub fn minus(self, length: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(length.0))
    }

    /// How long ago `earlier` was; zero when it is not earlier.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The first instant inside a rolling window that ends now. Spend leaves the window exactly
    /// `length` after it was allowed.
    #[inline]
    pub fn window_start(self, length: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(length.0).saturating_add(1))
    }
}

impl Duration {
    /// This many microseconds.
    pub const fn from_micros(micros: i64) -> Self {
        Self(if micros < 0 { 0 } else { micros })
    }

    /// This many seconds.
    pub const fn from_seconds(seconds: i64) -> Self {
        Self::from_micros(seconds.saturating_mul(SECOND))
    }

    /// The length in microseconds.
    pub const fn micros(self) -> i64 {
        self.0
    }

    /// Whole seconds, rounded down.
    pub const fn seconds(self) -> i64 {
        self.0 / SECOND
    }
}

impl From<Duration> for core::time::Duration {
    fn from(length: Duration) -> Self {
        Self::from_micros(length.0.unsigned_abs())
    }
}

impl FromStr for Timestamp {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let instant = text.trim().parse::<jiff::Timestamp>();
        let instant = instant.map_err(|_| TimeError::Timestamp(text.into()))?;
        Ok(Self::from_micros(instant.as_microsecond()))
    }
}

/// Always six decimals, so that text order is time order.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.6}", jiff::Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Duration {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        let read = || {
            let text = text.trim();
            let (count, unit) = text.split_at_checked(text.find(|c: char| !c.is_ascii_digit())?)?;
            // A capital M is months to some and minutes to others.
            let unit = Some(unit.trim_start()).filter(|&unit| unit != "M")?;
            let (_, micros) = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
            count.parse::<i64>().ok()?.checked_mul(*micros).filter(|&n| n <= Timestamp::MAX.0)
        };
        read().map(Self).ok_or_else(|| TimeError::Duration(text.into()))
    }
}

/// In the largest unit that divides it.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fits = |micros: i64| self.0 != 0 && self.0.checked_rem(micros) == Some(0);
        let (unit, micros) = UNITS.into_iter().find(|unit| fits(unit.1)).unwrap_or(("s", SECOND));
        write!(f, "{}{unit}", self.0.checked_div(micros).unwrap_or(0))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a time such as 2026-03-02T09:00:00Z", str::parse)
    }
}

impl Serialize for Duration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Duration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a length of time such as 90s", str::parse)
    }
}
