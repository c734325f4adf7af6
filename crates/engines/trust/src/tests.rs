//! Tests of the engine alone.

use crate::Trust;
use alloc::{string::ToString, vec::Vec};
use outlay_core_types::{
    Amount, Case, Channel, Duration, Engine, Event, Json, Meter, Opinion, Per, Reading, Request,
    Setting, SettingError, Standing, Tally, Timestamp, Verdict, run_alone,
};

/// An event on the external channel: how many times, for how much each, and how many days ago.
type Past = (Event, u64, &'static str, i64);

fn load(section: &str) -> Result<Trust, SettingError> {
    Trust::read(&Setting::root(&Json::object([("trust", section.parse().unwrap())])))
}

fn pay(amount: &str) -> Request {
    Request::new().amount(amount).counterparty("acme")
}

fn ask(section: &str, request: Request, past: &[Past]) -> Opinion {
    let (trust, now) = (load(section).unwrap(), Timestamp::MAX);
    let (action, standing) = (request.into(), Standing::default());
    run_alone(&trust, &Case::new(&action, &standing, now), |need| {
        assert!(trust.meters().iter().any(|meter| meter.id() == need.meter));
        let mut tally = Tally::default();
        for &(event, count, each, days) in past {
            let meter = Meter::new(event, Some(Channel::External), Per::Counterparty);
            let at = now.minus(Duration::from_seconds(days.saturating_mul(86_400)));
            if meter.id() == need.meter && at >= need.since {
                let total = each.parse::<Amount>().unwrap().atomic().saturating_mul(count.into());
                tally.count = tally.count.saturating_add(count);
                tally.amount = tally.amount.saturating_add(Amount::total(total));
            }
        }
        tally
    })
}

#[track_caller]
fn assert_fact(opinion: &Opinion, fact: &str, json: &str) {
    assert_eq!(Json::encode(opinion.facts.get(fact)).unwrap().to_string().trim_matches('"'), json);
}

#[test]
fn a_stranger_starts_cold_and_gets_no_verdict() {
    let opinion = ask("{}", pay("5"), &[]);
    assert_fact(&opinion, "trust.score", "0.250000");
    assert_fact(&opinion, "trust.cold_start", "true");
    assert_fact(&opinion, "counterparty.settled", "0");
    assert_eq!(opinion.findings, []);
}

#[test]
fn unnamed_counterparties_share_a_total_but_earn_nothing() {
    let past = [(Event::Allowed, 4, "0.25", 0), (Event::Settled, 50, "9", 40)];
    let opinion = ask("{}", Request::new().amount("0.25"), &past);
    assert_fact(&opinion, "counterparty.total_24h", "1.250000");
    assert_fact(&opinion, "trust.score", "0.250000");
    assert_fact(&opinion, "trust.cold_start", "true");
}

#[test]
fn the_total_covers_one_channel_and_exactly_one_day() {
    let past = [(Event::Allowed, 1, "7", 1), (Event::Allowed, 2, "1", 0)];
    assert_fact(&ask("{}", pay("0.5"), &past), "counterparty.total_24h", "2.500000");
    let internal = ask("{}", pay("0.5").channel(Channel::Internal), &past);
    assert_fact(&internal, "counterparty.total_24h", "0.500000");
}

#[test]
fn settlements_and_age_earn_trust() {
    for (count, days, score) in [
        (1, 0, "0.465000"),
        (20, 0, "0.750000"),
        (20, 9, "0.750000"),
        (20, 10, "0.833333"),
        (20, 30, "1.000000"),
    ] {
        let opinion = ask("{}", pay("1"), &[(Event::Settled, count, "1", days)]);
        assert_fact(&opinion, "trust.score", score);
        assert_fact(&opinion, "trust.cold_start", "false");
    }
}

#[test]
fn no_number_of_cents_buys_trust_for_a_large_payment() {
    for count in [20, 500, 1_000_000] {
        let farm = [(Event::Settled, count, "0.01", 90)];
        assert_fact(&ask("{}", pay("0.4"), &farm), "trust.score", "1.000000");
        assert_fact(&ask("{}", pay("20"), &farm), "trust.score", "0.265000");
    }
    let free = [(Event::Settled, 500, "0", 90)];
    assert_fact(&ask("{}", pay("1"), &free), "trust.score", "0.250000");
}

#[test]
fn voids_and_disputes_cost_trust() {
    let good = (Event::Settled, 20, "1", 30);
    for (bad, score) in [
        ((Event::Voided, 20, "1", 0), "0.775000"),
        ((Event::Disputed, 2, "0.01", 0), "0.940000"),
        ((Event::Disputed, 1, "10", 0), "0.700000"),
    ] {
        assert_fact(&ask("{}", pay("1"), &[good, bad]), "trust.score", score);
    }
    let all_disputed = [(Event::Settled, 1, "1", 0), (Event::Disputed, 1, "1", 0)];
    assert_fact(&ask("{}", pay("1"), &all_disputed), "trust.score", "0.000000");
}

#[test]
fn the_largest_figures_do_not_overflow() {
    let most = "1000000000000000000";
    let opinion = ask("{}", pay(most), &[(Event::Settled, u64::MAX, most, 30)]);
    assert_fact(&opinion, "trust.score", "1.000000");
}

#[test]
fn the_most_severe_threshold_crossed_decides() {
    for (section, verdict) in [
        (r#"{"review_below": 0.25}"#, None),
        (r#"{"review_below": 0.3, "reject_below": 0.1}"#, Some(Verdict::Review)),
        (r#"{"review_below": 0.3, "escalate_below": 0.26}"#, Some(Verdict::Escalate)),
    ] {
        assert_eq!(ask(section, pay("1"), &[]).verdict(), verdict, "{section}");
    }
}

#[test]
fn a_missing_tally_is_unknown_and_fails_closed() {
    let (action, standing) = (pay("1").into(), Standing::default());
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    let strict = load(r#"{"review_below": 0.2, "reject_below": 0.1}"#).unwrap();
    for given in 0..7 {
        let tallies: Vec<Tally> = (0..given).map(|_| Tally::default()).collect();
        let opinion = Opinion::of(&strict, &case, &tallies, Verdict::Approve);
        assert_eq!(opinion.facts.get("trust.score"), &Reading::Unknown);
        assert_eq!(opinion.verdict(), Some(Verdict::Reject));
    }
    let lenient = Opinion::of(&load("{}").unwrap(), &case, &[], Verdict::Approve);
    assert!(lenient.facts.iter().all(|(_, reading)| *reading == Reading::Unknown));
    assert_eq!(lenient.verdict(), None);
}

#[test]
fn settings_have_one_spelling_and_read_back() {
    let normal = |section: &str| load(section).unwrap().settings().remove(0).1.to_string();
    assert_eq!(normal("null"), normal(r#"{"cold_start": "0.250", "full_age": "720h"}"#));
    let tuned = r#"{"age_steps":9,"cold_start":"0.100000","dispute_penalty":"0.800000","full_age":"90d","full_volume":50,"leverage":"1.500000","reject_below":"0.050000","weights":{"age":"0.100000","success":"0.200000","volume":"0.700000"}}"#;
    assert_eq!(normal(tuned), tuned);
    assert_eq!(normal(&normal("{}")), normal("{}"));
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    for (section, message) in [
        (r#"{"cold_start": 2}"#, "trust.cold_start: expected a number from 0 to 1"),
        (r#"{"review_below": null}"#, "trust.review_below: expected a number from 0 to 1"),
        (r#"{"weights": {"agee": 1}}"#, r#"trust.weights.agee: unknown key "agee""#),
        (r#"{"review_at": 1}"#, r#"trust.review_at: unknown key "review_at""#),
        (r#"{"age_steps": 0}"#, "trust.age_steps: expected a whole number from 1 to 30"),
    ] {
        assert_eq!(load(section).unwrap_err().to_string(), message);
    }
}
