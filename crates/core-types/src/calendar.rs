//! The calendar: time zones, the local time, and where a window of time starts.

use crate::{Duration, Setting, SettingError, Timestamp, text::keywords};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::fmt;
use jiff::{
    civil::Date,
    tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase},
};

/// The stretch of time, ending now, whose actions a limit or a rule counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Window {
    /// No time at all: each action stands alone.
    Action,
    /// This long before now.
    Rolling(Duration),
    /// Since local midnight.
    Day,
    /// Since local midnight at the start of Monday.
    Week,
    /// Since local midnight on the first of the month.
    Month,
    /// All time.
    Lifetime,
}

const WORDS: [(&str, Window); 5] = [
    ("action", Window::Action),
    ("day", Window::Day),
    ("week", Window::Week),
    ("month", Window::Month),
    ("lifetime", Window::Lifetime),
];

impl Window {
    /// Reads `action`, `day`, `week`, `month`, `lifetime`, or a length such as `15m`.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let text = setting.text()?;
        let text = text.trim();
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            return setting.duration().map(Self::Rolling);
        }
        let known = WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        known.map(|&(_, window)| window).ok_or_else(|| {
            let words = WORDS.iter().map(|&(word, _)| word);
            setting.unknown("window", text, words.chain(["90s", "15m", "24h", "30d"]))
        })
    }

    /// The first instant whose spend still counts.
    pub fn start(self, now: Timestamp, zone: &Zone) -> Timestamp {
        match self {
            Self::Action => now,
            Self::Rolling(length) => now.window_start(length),
            Self::Day => zone.start(now, Some),
            Self::Week => zone.start(now, |today| {
                (0..today.weekday().to_monday_zero_offset())
                    .try_fold(today, |day, _| day.yesterday().ok())
            }),
            Self::Month => zone.start(now, |today| Some(today.first_of_month())),
            Self::Lifetime => Timestamp::EPOCH,
        }
    }

    /// When the day, week or month that holds `now` ends. Other windows have no such moment.
    pub fn end(self, now: Timestamp, zone: &Zone) -> Option<Timestamp> {
        // So many hours from its start lie in the next one, whatever the clocks do.
        let hours: i64 = match self {
            Self::Day => 36,
            Self::Week => 8 * 24,
            Self::Month => 33 * 24,
            Self::Action | Self::Rolling(_) | Self::Lifetime => return None,
        };
        let later =
            self.start(now, zone).plus(Duration::from_micros(hours.saturating_mul(3_600_000_000)));
        Some(self.start(later, zone))
    }

    /// The words that end a sentence about a limit, such as "a day" or "in any 15m".
    pub fn phrase(self) -> String {
        match self {
            Self::Action => "for one action".into(),
            Self::Rolling(length) => format!("in any {length}"),
            Self::Day | Self::Week | Self::Month => format!("a {self}"),
            Self::Lifetime => "in all".into(),
        }
    }
}

impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rolling(length) => length.fmt(f),
            _ => f.write_str(WORDS.iter().find(|word| word.1 == *self).map_or("", |word| word.0)),
        }
    }
}

keywords! {
    /// A day of the week, from Monday on.
    pub enum Weekday {
        /// The first day of the week.
        Monday = "monday",
        /// The second day.
        Tuesday = "tuesday",
        /// The third day.
        Wednesday = "wednesday",
        /// The fourth day.
        Thursday = "thursday",
        /// The fifth day.
        Friday = "friday",
        /// The sixth day.
        Saturday = "saturday",
        /// The seventh day.
        Sunday = "sunday",
    }
}

/// What a calendar and a clock on the wall show at some instant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocalTime {
    /// The year, such as 2026.
    pub year: u16,
    /// The month, from 1 to 12.
    pub month: u8,
    /// The day of the month, from 1.
    pub day: u8,
    /// The day of the week.
    pub weekday: Weekday,
    /// The hour, from 0 to 23.
    pub hour: u8,
    /// The minute, from 0 to 59.
    pub minute: u8,
}

/// A time zone. Its rules come from the bundled database, never the host's, so that all machines
/// agree on midnight.
///
/// ```
/// use outlay_core_types::{Json, Setting, Weekday, Zone};
///
/// let zone = Zone::read(&Setting::root(&Json::from("Asia/Tokyo")))?;
/// let local = zone.local("2026-03-01T23:30:00Z".parse()?);
/// assert_eq!((local.weekday, local.hour, local.minute), (Weekday::Monday, 8, 30));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Zone(TimeZone);

impl Zone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self(TimeZone::UTC);

    /// The `timezone` at the top of a policy, or else UTC.
    pub fn of_policy(root: &Setting<'_>) -> Result<Self, SettingError> {
        Ok(root.optional("timezone", Self::read)?.unwrap_or(Self::UTC))
    }

    /// Reads an IANA name, such as `Europe/Berlin`.
    pub fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let (name, database) = (setting.text()?, TimeZoneDatabase::bundled());
        let zone = database.get(name.trim()).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| {
            let names: Vec<String> = database.available().map(|name| name.to_string()).collect();
            setting.unknown("time zone", &name, names.iter().map(String::as_str))
        })
    }

    /// Its IANA name.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// The date and time in this zone at an instant.
    pub fn local(&self, now: Timestamp) -> LocalTime {
        use jiff::civil::Weekday as Day;
        // Every `Timestamp` is within the calendar's range.
        let now = jiff::Timestamp::from_microsecond(now.micros()).unwrap_or_default();
        let local = self.0.to_datetime(now);
        LocalTime {
            year: local.year().unsigned_abs(),
            month: local.month().unsigned_abs(),
            day: local.day().unsigned_abs(),
            weekday: match local.weekday() {
                Day::Monday => Weekday::Monday,
                Day::Tuesday => Weekday::Tuesday,
                Day::Wednesday => Weekday::Wednesday,
                Day::Thursday => Weekday::Thursday,
                Day::Friday => Weekday::Friday,
                Day::Saturday => Weekday::Saturday,
                Day::Sunday => Weekday::Sunday,
            },
            hour: local.hour().unsigned_abs(),
            minute: local.minute().unsigned_abs(),
        }
    }

    /// Should the calendar fail, all spend counts.
    fn start(&self, now: Timestamp, first_day: impl FnOnce(Date) -> Option<Date>) -> Timestamp {
        let now = jiff::Timestamp::from_microsecond(now.micros()).ok();
        let day = now.and_then(|now| first_day(self.0.to_datetime(now).date()));
        let start = day.and_then(|day| self.first_instant(day));
        start.map_or(Timestamp::EPOCH, |start| Timestamp::from_micros(start.as_microsecond()))
    }

    /// A midnight that comes twice counts the first time; one that is skipped, when clocks jump.
    fn first_instant(&self, day: Date) -> Option<jiff::Timestamp> {
        let midnight = self.0.to_ambiguous_timestamp(day.into());
        let skipped = matches!(midnight.offset(), AmbiguousOffset::Gap { .. });
        let earlier = midnight.earlier().ok()?;
        if skipped { Some(self.0.following(earlier).next()?.timestamp()) } else { Some(earlier) }
    }
}
