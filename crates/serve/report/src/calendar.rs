//! Days and hours in the policy's time zone.

use jiff::tz::{TimeZone, TimeZoneDatabase};
use outlay::types::{Duration, Timestamp};
use outlay::{Error, Json};
use serde::Deserialize;
use std::str::FromStr;

const HOUR: Duration = Duration::from_seconds(3600);
/// Longer than any day, and shorter than any two.
const INTO_TOMORROW: Duration = Duration::from_seconds(30 * 3600);
const MAX_DAYS: u32 = 3660;

/// How far back to look: so many calendar days with today, or the whole journal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Span(Option<u32>);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(days @ 1..=MAX_DAYS) => Ok(Self(Some(days))),
            _ if text.trim().eq_ignore_ascii_case("all") => Ok(Self(None)),
            _ => Err(format!("expected a number of days from 1 to {MAX_DAYS}, or `all`")),
        }
    }
}

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Calendar(TimeZone);

/// A stretch of time that ends now, cut into hours or days.
pub(crate) struct Steps {
    /// Where each step begins. It ends where the next begins.
    pub(crate) starts: Vec<Timestamp>,
    pub(crate) length: Duration,
}

impl Calendar {
    pub(crate) const UTC: Self = Self(TimeZone::UTC);

    /// From the bundled database, as the envelopes' own days are.
    pub(crate) fn of(policy: &Json) -> Result<Self, Error> {
        let name = policy.get("timezone").and_then(Json::as_str).unwrap_or("UTC");
        TimeZoneDatabase::bundled().get(name).map(Self).map_err(Error::invalid)
    }

    pub(crate) fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub(crate) fn day_of(&self, at: Timestamp) -> Timestamp {
        let start = jiff::Timestamp::from_microsecond(at.micros())
            .and_then(|at| at.to_zoned_datetime(self.0.clone()).start_of_day());
        start.map_or(at, |start| Timestamp::from_micros(start.timestamp().as_microsecond()))
    }

    /// Hours are counted from midnight, so that none lies in two days.
    pub(crate) fn hour_of(day: Timestamp, at: Timestamp) -> Timestamp {
        at.minus(Duration::from_micros(at.since(day).micros() % HOUR.micros()))
    }

    /// The first instant of a span.
    pub(crate) fn start(&self, span: Span, now: Timestamp) -> Timestamp {
        let day_before = |day: Timestamp, _| self.day_of(day.minus(Duration::from_micros(1)));
        span.0.map_or(Timestamp::EPOCH, |days| (1..days).fold(self.day_of(now), day_before))
    }

    /// The steps of a span, over a journal that began at `first`: hours if it is all today.
    pub(crate) fn steps(&self, span: Span, first: Timestamp, now: Timestamp) -> Steps {
        let from = match span.0 {
            Some(_) => self.start(span, now),
            None => self.day_of(first.min(now)).max(self.start(Span(Some(MAX_DAYS)), now)),
        };
        let hourly = from == self.day_of(now);
        let next = |&at: &Timestamp| {
            let next = if hourly { at.plus(HOUR) } else { self.day_of(at.plus(INTO_TOMORROW)) };
            Some(next).filter(|&next| at < next && next <= now)
        };
        let length = if hourly { HOUR } else { Duration::from_seconds(24 * 3600) };
        Steps { starts: std::iter::successors(Some(from), next).collect(), length }
    }
}

impl Steps {
    /// The last `count` stretches of this length.
    pub(crate) fn latest(count: usize, length: Duration, now: Timestamp) -> Self {
        let earlier = |at: &Timestamp| Some(at.minus(length));
        let mut starts: Vec<_> =
            std::iter::successors(Some(now.window_start(length)), earlier).take(count).collect();
        starts.reverse();
        Self { starts, length }
    }

    /// The last instant of each step.
    pub(crate) fn ends(&self, now: Timestamp) -> Vec<Timestamp> {
        let before = |next: &Timestamp| next.minus(Duration::from_micros(1));
        self.starts.iter().skip(1).map(before).chain([now]).collect()
    }
}
