//! Days and hours in the policy's time zone.

use crate::span::{MAX_DAYS, Span};
use jiff::civil::Date;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use outlay::types::{Duration, Timestamp};
use outlay::{Error, Json};
use std::ops::Range;

const HOUR: Duration = Duration::from_seconds(3600);
/// Longer than any day, and shorter than any two.
const INTO_TOMORROW: Duration = Duration::from_seconds(30 * 3600);
const INSTANT: Duration = Duration::from_micros(1);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Calendar(TimeZone);

/// A stretch of time, cut into hours or days.
pub(crate) struct Steps {
    /// Where each step begins. It ends where the next begins.
    pub(crate) starts: Vec<Timestamp>,
    pub(crate) length: Duration,
    /// The last instant of the last step.
    pub(crate) last: Timestamp,
}

impl Calendar {
    pub(crate) const UTC: Self = Self(TimeZone::UTC);

    /// From the bundled database, as the envelopes' own days are.
    pub(crate) fn of(policy: &Json) -> Result<Self, Error> {
        Self::named(policy.get("timezone").and_then(Json::as_str).unwrap_or("UTC"))
    }

    pub(crate) fn named(name: &str) -> Result<Self, Error> {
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

    /// As in `2026-11-03`.
    pub(crate) fn date_of(&self, at: Timestamp) -> String {
        let at = jiff::Timestamp::from_microsecond(at.micros());
        at.map(|at| at.to_zoned_datetime(self.0.clone()).date().to_string()).unwrap_or_default()
    }

    /// The instants of a span.
    pub(crate) fn range(&self, span: Span, now: Timestamp) -> Range<Timestamp> {
        let (start, end) = match span {
            Span::All => (None, None),
            Span::Latest(days) => {
                let day_before = |day: Timestamp, _| self.day_of(day.minus(INSTANT));
                (Some((1..days).fold(self.day_of(now), day_before)), None)
            }
            Span::Between(from, to) => (
                from.and_then(|from| self.start_of(from)),
                to.and_then(|to| self.start_of(to.tomorrow().ok()?)),
            ),
        };
        start.unwrap_or(Timestamp::EPOCH)..end.unwrap_or(Timestamp::from_micros(i64::MAX))
    }

    fn start_of(&self, date: Date) -> Option<Timestamp> {
        let start = date.to_zoned_datetime(self.0.clone()).ok()?.start_of_day().ok()?;
        Some(Timestamp::from_micros(start.timestamp().as_microsecond()))
    }

    /// The steps of a span up to now, over a journal that began at `first`: hours if it is one day.
    pub(crate) fn steps(&self, span: Span, first: Timestamp, now: Timestamp) -> Steps {
        let range = self.range(span, now);
        let last = now.min(range.end.minus(INSTANT)).max(range.start);
        let from = match span {
            Span::All | Span::Between(None, _) => self.day_of(first.min(last)),
            _ => range.start,
        };
        let from = from.max(self.range(Span::Latest(MAX_DAYS), last).start);
        let hourly = from == self.day_of(last);
        let next = |&at: &Timestamp| {
            let next = if hourly { at.plus(HOUR) } else { self.day_of(at.plus(INTO_TOMORROW)) };
            Some(next).filter(|&next| at < next && next <= last)
        };
        let length = if hourly { HOUR } else { Duration::from_seconds(24 * 3600) };
        Steps { starts: std::iter::successors(Some(from), next).collect(), length, last }
    }
}

impl Steps {
    /// The last `count` stretches of this length.
    pub(crate) fn latest(count: usize, length: Duration, now: Timestamp) -> Self {
        let earlier = |at: &Timestamp| Some(at.minus(length));
        let mut starts: Vec<_> =
            std::iter::successors(Some(now.window_start(length)), earlier).take(count).collect();
        starts.reverse();
        Self { starts, length, last: now }
    }

    /// The last instant of each step.
    pub(crate) fn ends(&self) -> Vec<Timestamp> {
        let before = |next: &Timestamp| next.minus(INSTANT);
        self.starts.iter().skip(1).map(before).chain([self.last]).collect()
    }
}
