//! Where a window starts: rolling, by the calendar of a time zone, or never.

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
use outlay_core_types::{Duration, Setting, SettingError, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Window {
    Action,
    Rolling(Duration),
    Day,
    Week,
    Month,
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
    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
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
    pub(crate) fn start(self, now: Timestamp, zone: &Zone) -> Timestamp {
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

    /// As it ends a sentence about a limit.
    pub(crate) fn phrase(self) -> String {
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

/// A zone from the bundled database, never the host's, so that all machines agree on midnight.
#[derive(Clone, Debug)]
pub(crate) struct Zone(TimeZone);

impl Zone {
    pub(crate) const UTC: Self = Self(TimeZone::UTC);

    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let (name, database) = (setting.text()?, TimeZoneDatabase::bundled());
        let zone = database.get(name.trim()).ok().filter(|zone| !zone.is_unknown());
        zone.map(Self).ok_or_else(|| {
            let names: Vec<String> = database.available().map(|name| name.to_string()).collect();
            setting.unknown("time zone", &name, names.iter().map(String::as_str))
        })
    }

    pub(crate) fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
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
