//! Where each window starts.

use crate::read;
use outlay_core_types::{Case, Request, Standing, Tally, Timestamp, run_alone};

#[track_caller]
fn starts(zone: &str, window: &str, now: &str, expected: &str) {
    let envelope = format!(r#"{{"name": "e", "limit": 1, "window": "{window}"}}"#);
    let policy = format!(r#"{{"timezone": "{zone}", "envelopes": {{"external": [{envelope}]}}}}"#);
    let (treasury, now) = (read(&policy).unwrap(), now.parse().unwrap());
    let (action, standing) = (Request::new().amount("1").into(), Standing::default());
    let mut asked = Vec::new();
    run_alone(&treasury, &Case::new(&action, &standing, now), |need| {
        asked.push(need.since);
        Tally::default()
    });
    assert_eq!(asked, [expected.parse::<Timestamp>().unwrap()]);
    assert_eq!(asked, [treasury.envelopes(now)[0].since]);
}

#[test]
fn spend_leaves_a_rolling_window_exactly_on_time() {
    starts("UTC", "90s", "2026-03-02T09:01:30Z", "2026-03-02T09:00:00.000001Z");
    starts("Europe/Berlin", "24h", "2026-03-29T12:00:00Z", "2026-03-28T12:00:00.000001Z");
    starts("UTC", "lifetime", "2026-03-02T09:00:00Z", "1970-01-01T00:00:00Z");
}

#[test]
fn days_of_23_and_25_hours() {
    starts("Europe/Berlin", "day", "2026-03-29T21:59:59Z", "2026-03-28T23:00:00Z");
    starts("Europe/Berlin", "day", "2026-03-29T22:00:00Z", "2026-03-29T22:00:00Z");
    starts("Europe/Berlin", "day", "2026-10-25T22:59:59Z", "2026-10-24T22:00:00Z");
}

#[test]
fn a_skipped_midnight_starts_the_day_when_clocks_jump() {
    starts("America/Sao_Paulo", "day", "2018-11-04T02:59:59Z", "2018-11-03T03:00:00Z");
    starts("America/Sao_Paulo", "day", "2018-11-04T03:00:00Z", "2018-11-04T03:00:00Z");
    starts("America/Havana", "day", "2026-03-08T12:00:00Z", "2026-03-08T05:00:00Z");
}

#[test]
fn a_repeated_midnight_resets_the_day_once() {
    starts("America/Havana", "day", "2025-11-02T04:30:00Z", "2025-11-02T04:00:00Z");
    starts("America/Havana", "day", "2025-11-02T05:30:00Z", "2025-11-02T04:00:00Z");
}

#[test]
fn weeks_start_on_monday_and_months_on_the_first() {
    starts("UTC", "week", "2026-03-01T23:59:59Z", "2026-02-23T00:00:00Z");
    starts("UTC", "week", "2026-03-02T00:00:00Z", "2026-03-02T00:00:00Z");
    starts("Asia/Kolkata", "month", "2028-02-29T18:29:59Z", "2028-01-31T18:30:00Z");
    starts("Asia/Kolkata", "month", "2028-02-29T18:30:00Z", "2028-02-29T18:30:00Z");
}

#[test]
fn the_ends_of_time() {
    starts("America/Los_Angeles", "month", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00Z");
    starts("Pacific/Kiritimati", "day", "9999-01-01T00:00:00Z", "9998-12-31T10:00:00Z");
}
