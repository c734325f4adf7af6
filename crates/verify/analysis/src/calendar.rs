//! How often a window can open within a span of time.

use outlay_core_types::{Duration, Timestamp, Window, Zone};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) const DAY: Duration = Duration::from_seconds(86_400);
pub(crate) const TICK: Duration = Duration::from_micros(1);
/// The longest span that is analysed.
pub const MAX_SPAN: Duration = Duration::from_seconds(366 * 86_400);
/// Calendars are read from the start of 2026 for ten years, in which every pattern of leap years
/// and changes of the clock comes round.
const FIRST: i64 = 1_767_225_600_000_000;
const LAST: i64 = FIRST + 10 * MAX_SPAN.micros();

pub(crate) fn first() -> Timestamp {
    Timestamp::from_micros(FIRST)
}

pub(crate) fn is_calendar(window: Window) -> bool {
    matches!(window, Window::Day | Window::Week | Window::Month)
}

/// The instants at which a calendar window opens. They are slow to find, and so are kept.
pub(crate) fn openings(window: Window, zone: &Zone) -> Arc<[i64]> {
    type Known = BTreeMap<(String, String), Arc<[i64]>>;
    static KNOWN: Mutex<Known> = Mutex::new(BTreeMap::new());
    let find = || from(first(), window, zone).take_while(|&at| at < LAST);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known
        .entry((zone.name().into(), window.to_string()))
        .or_insert_with(|| find().collect())
        .clone()
}

/// The instants after `start` at which a calendar window opens.
pub(crate) fn from(start: Timestamp, window: Window, zone: &Zone) -> impl Iterator<Item = i64> {
    let next = move |at: &Timestamp| window.end(*at, zone).filter(|end| end > at);
    std::iter::successors(next(&start), next).map(Timestamp::micros)
}

/// For each opening, how many of them a span holds that begins just before it.
pub(crate) fn crowds(openings: &[i64], span: Duration) -> impl Iterator<Item = (i64, usize)> {
    openings.iter().enumerate().map(move |(at, &first)| {
        let end = first - TICK.micros() + span.micros();
        (first, openings.partition_point(|&opening| opening < end).saturating_sub(at))
    })
}

/// The most times that a window's limit can be used within one span.
pub(crate) fn turns(window: Window, span: Duration, zone: &Zone) -> u128 {
    match window {
        Window::Lifetime => 1,
        Window::Rolling(length) => {
            span.micros().unsigned_abs().div_ceil(length.micros().unsigned_abs().max(1)).into()
        }
        _ if is_calendar(window) => {
            let most = crowds(&openings(window, zone), span).map(|crowd| crowd.1).max();
            most.unwrap_or_default() as u128 + 1
        }
        _ => u128::MAX,
    }
}

/// The shortest and the longest that a window lasts. A lifetime has no length.
pub(crate) fn lengths(window: Window, zone: &Zone) -> Option<(Duration, Duration)> {
    match window {
        Window::Rolling(length) => Some((length, length)),
        _ if is_calendar(window) => {
            let openings = openings(window, zone);
            let lengths = || openings.array_windows().map(|[first, next]| next - first);
            Some((Duration::from_micros(lengths().min()?), Duration::from_micros(lengths().max()?)))
        }
        _ => None,
    }
}

/// Whether, at every instant, the outer window counts all that the inner one does.
pub(crate) fn contains(outer: (Window, &Zone), inner: (Window, &Zone)) -> bool {
    match (outer.0, inner.0) {
        (Window::Lifetime, _) | (_, Window::Action) => true,
        (Window::Rolling(length), _) => lengths(inner.0, inner.1).is_some_and(|it| it.1 <= length),
        _ if is_calendar(outer.0) && is_calendar(inner.0) => {
            let inner = openings(inner.0, inner.1);
            openings(outer.0, outer.1).iter().skip(1).all(|at| inner.binary_search(at).is_ok())
        }
        _ => false,
    }
}
