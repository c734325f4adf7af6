//! A period, as people name it.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

pub(crate) const MAX_DAYS: u32 = 3660;

/// Whole calendar days in the policy's time zone. As text it is `all`, `30`, `2026-11` or
/// `2026-11-03..2026-11-09`, where either date may be left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Span {
    /// The whole journal.
    #[default]
    All,
    /// So many days, with today.
    Latest(u32),
    /// From the first day to the last, both included.
    Between(Option<Date>, Option<Date>),
}

impl Span {
    /// Reads a number of days, or `all`.
    pub fn days(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(days @ 1..=MAX_DAYS) => Ok(Self::Latest(days)),
            _ if text.trim().eq_ignore_ascii_case("all") => Ok(Self::All),
            _ => Err(format!("expected a number of days from 1 to {MAX_DAYS}, or `all`")),
        }
    }

    /// Reads a month such as `2026-11`.
    pub fn month(text: &str) -> Result<Self, String> {
        let first = date(&format!("{}-01", text.trim()))
            .map_err(|_| format!("{text:?} is not a month such as 2026-11"))?;
        Ok(Self::Between(Some(first), Some(first.last_of_month())))
    }

    /// Reads the first and the last day, such as `2026-11-03`.
    pub fn between(from: Option<&str>, to: Option<&str>) -> Result<Self, String> {
        match (from.map(date).transpose()?, to.map(date).transpose()?) {
            (Some(from), Some(to)) if to < from => {
                Err(format!("the period ends on {to}, before it begins on {from}"))
            }
            (from, to) => Ok(Self::Between(from, to)),
        }
    }
}

/// The library also reads a time after the date, which would be dropped unseen.
fn date(text: &str) -> Result<Date, String> {
    let is_plain = |date: &Date| date.to_string() == text.trim();
    let is_in_range = |date: &Date| (1970..9000).contains(&date.year());
    (text.trim().parse().ok().filter(is_plain).filter(is_in_range))
        .ok_or_else(|| format!("{text:?} is not a date such as 2026-11-03, from 1970 on"))
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let given = |date: &&str| !date.is_empty();
        match text.split_once("..") {
            Some((from, to)) => Self::between(Some(from).filter(given), Some(to).filter(given)),
            None if text.contains('-') => Self::month(text),
            None => Self::days(text),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |date: &Option<Date>| date.map(|date| date.to_string()).unwrap_or_default();
        match self {
            Self::All => f.write_str("all"),
            Self::Latest(days) => write!(f, "{days}"),
            Self::Between(from, to) => write!(f, "{}..{}", text(from), text(to)),
        }
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}
