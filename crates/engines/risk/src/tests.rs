//! Tests of the engine alone.

use crate::Risk;
use alloc::{format, string::ToString, vec::Vec};
use outlay_core_types::{
    Agent, Case, Engine, Event, Json, Name, Needs, Opinion, Per, Request, Resource, Setting,
    SettingError, Standing, Tally, Timestamp, Verdict, run_alone,
};

/// A meter's count and total.
type Past = (Event, Per, u64, &'static str);

fn load(section: &str) -> Result<Risk, SettingError> {
    Risk::read(&Setting::root(&Json::object([("risk", section.parse().unwrap())])))
}

fn pay(amount: &str) -> Request {
    Request::new().amount(amount).counterparty("acme").resource("/quote")
}

fn ask(section: &str, request: Request, past: &[Past]) -> Opinion {
    let risk = load(section).unwrap();
    let (action, standing) = (request.into(), Standing::default());
    run_alone(&risk, &Case::new(&action, &standing, Timestamp::MAX), |need| {
        let meter = risk.meters().iter().find(|meter| meter.id() == need.meter).unwrap();
        let found = past.iter().find(|past| (past.0, past.1) == (meter.event(), meter.per()));
        found.map(|past| (past.2, past.3.parse().unwrap()).into()).unwrap_or_default()
    })
}

fn points(section: &str, request: Request, refusals: u64) -> Opinion {
    let past = [(Event::Refused, Per::Actor, refusals, "0")];
    ask(&format!(r#"{{"points": {section}}}"#), request, &past)
}

#[track_caller]
fn assert_fact(opinion: &Opinion, fact: &str, json: &str) {
    let found = Json::encode(opinion.facts.get(fact)).unwrap().to_string();
    assert_eq!(found.trim_matches('"'), json, "{fact}");
}

#[test]
fn a_first_small_payment_is_low_risk() {
    let opinion = ask("{}", pay("0.25"), &[]);
    assert_fact(&opinion, "risk.score", "0.200062");
    assert_fact(&opinion, "risk.novelty", "1.000000");
    assert_fact(&opinion, "risk.velocity", "0.000000");
    for fact in ["risk.deviation", "risk.repricing", "risk.failures", "risk.points"] {
        assert_fact(&opinion, fact, "absent");
    }
    assert_eq!(opinion.findings, []);
    assert_fact(&ask("{}", Request::new().tool("ping"), &[]), "risk.size", "absent");
}

#[test]
fn each_part_is_shown_and_weighed() {
    let past = [
        (Event::Settled, Per::Counterparty, 15, "150"),
        (Event::Voided, Per::Counterparty, 5, "50"),
        (Event::Settled, Per::Agent, 4, "40"),
        (Event::Allowed, Per::Agent, 6, "60"),
        (Event::Settled, Per::Offer, 2, "25"),
    ];
    let opinion = ask("{}", pay("30"), &past);
    for (fact, value) in [
        ("risk.size", "0.030000"),
        ("risk.novelty", "0.250000"),
        ("risk.deviation", "0.500000"),
        ("risk.velocity", "0.600000"),
        ("risk.repricing", "0.700000"),
        ("risk.failures", "0.250000"),
        ("risk.score", "0.342500"),
    ] {
        assert_fact(&opinion, fact, value);
    }
    let cheaper = ask("{}", pay("1"), &past);
    assert_fact(&cheaper, "risk.deviation", "0.000000");
    assert_fact(&cheaper, "risk.repricing", "0.000000");
    assert_fact(&ask("{}", pay("1e18"), &past), "risk.score", "0.715000");
}

#[test]
fn a_price_on_what_was_free_is_a_full_repricing() {
    let past = [(Event::Settled, Per::Offer, 3, "0"), (Event::Settled, Per::Agent, 3, "0")];
    assert_fact(&ask("{}", pay("0"), &past), "risk.repricing", "0.000000");
    assert_fact(&ask("{}", pay("0.01"), &past), "risk.repricing", "1.000000");
    assert_fact(&ask("{}", pay("0.01"), &past), "risk.deviation", "absent");
}

#[test]
fn a_dispute_sets_a_floor_and_a_threshold_includes_its_level() {
    let past = [(Event::Disputed, Per::Counterparty, 1, "1")];
    let opinion = ask(r#"{"escalate_at": 0.6, "reject_at": 0.600001}"#, pay("1"), &past);
    assert_fact(&opinion, "risk.disputed", "true");
    assert_eq!(opinion.verdict(), Some(Verdict::Escalate));
    assert_eq!(opinion.findings[0].detail, "risk.score is 0.600000, at or above 0.600000");
}

#[test]
fn a_delegate_is_paced_with_the_top_of_its_chain() {
    let mut standing = Standing::default();
    for (name, parent) in [("kid", Some("middle")), ("middle", Some("top")), ("top", None)] {
        let mut agent = Agent::new(name);
        agent.parent = parent.map(Name::new);
        standing.lineage.push(agent);
    }
    let (action, mut needs) = (Request::new().agent("kid").into(), Needs::default());
    let risk = load(r#"{"points": {"history": {}}}"#).unwrap();
    risk.needs(&Case::new(&action, &standing, Timestamp::MAX), &mut needs);
    let buckets: Vec<&str> = needs.as_slice().iter().map(|need| need.bucket.as_str()).collect();
    assert_eq!(buckets, ["top", "top", "kid"]);
}

#[test]
fn a_missing_tally_is_unknown_and_fails_closed() {
    let (action, standing) = (pay("1").into(), Standing::default());
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    let judge = |section, given| {
        let tallies = [Tally::default(); 6];
        Opinion::of(&load(section).unwrap(), &case, &tallies[..given], Verdict::Approve)
    };
    for given in 0..6 {
        let opinion = judge(r#"{"review_at": 0.9}"#, given);
        assert_fact(&opinion, "risk.score", "unknown");
        assert_eq!(opinion.verdict(), Some(Verdict::Review));
    }
    let opinion = judge(r#"{"points": {"history": {"per_refusal": 1}}}"#, 6);
    assert_fact(&opinion, "risk.points", "unknown");
    assert_eq!(opinion.verdict(), Some(Verdict::Reject));
}

#[test]
fn missing_tables_count_their_maximum_and_the_sum_is_clamped() {
    assert_fact(&points("{}", Request::new(), 9), "risk.points", "70");
    let most = r#"{"environment": 15, "history": {}}"#;
    assert_fact(&points(most, Request::new(), u64::MAX), "risk.points", "100");
    let least = r#"{"actor": {"*": 0}, "capability": {"default": 0}, "resource": {"default": 0},
        "environment": -10}"#;
    assert_fact(&points(least, Request::new(), 0), "risk.points", "0");
}

#[test]
fn refusals_add_to_a_clean_history_up_to_fifteen() {
    let section = r#"{"history": {"clean": -5, "per_refusal": 8}}"#;
    for (refusals, sum) in [(0, "65"), (1, "73"), (2, "81"), (3, "85")] {
        assert_fact(&points(section, Request::new(), refusals), "risk.points", sum);
    }
}

#[test]
fn the_highest_pattern_and_target_count() {
    let section = r#"{"actor": {"default": 0}, "capability": {"default": 0},
        "resource": {"default": 12, "/public/**": 5, "**/*.pem": 9, "/etc/**": 20}}"#;
    for (targets, sum) in [
        (&["/public/a"][..], "5"),
        (&["/public/a.pem"], "9"),
        (&["/public/a", "/other"], "12"),
        (&["/public/a", "/public/../etc/shadow"], "20"),
        (&[], "12"),
    ] {
        let request = targets.iter().fold(Request::new(), |r, t| r.target(Resource::inferred(t)));
        assert_fact(&points(section, request, 0), "risk.points", sum);
    }
}

#[test]
fn bands_start_at_their_figures() {
    for (actor, capability, resource, environment, constrained, verdict) in [
        (5, 25, 0, 0, false, None),
        (6, 25, 0, 0, true, None),
        (10, 25, 25, 0, true, None),
        (11, 25, 25, 0, true, Some(Verdict::Escalate)),
        (20, 25, 25, 10, true, Some(Verdict::Escalate)),
        (20, 25, 25, 11, true, Some(Verdict::Reject)),
    ] {
        let section = format!(
            r#"{{"actor": {{"default": {actor}}}, "capability": {{"default": {capability}}},
            "resource": {{"default": {resource}}}, "environment": {environment},
            "constraints": {{"max_rows": 3}}}}"#
        );
        let opinion = points(&section, Request::new(), 0);
        assert_eq!(opinion.constraints.max_rows, constrained.then_some(3), "{section}");
        assert_eq!(opinion.verdict(), verdict, "{section}");
    }
}

#[test]
fn the_escalate_band_names_its_approvers() {
    let section = r#"{"approvers": ["Security", "finance", " security"]}"#;
    assert_eq!(points(section, Request::new(), 0).findings[0].approvers, ["finance", "security"]);
    let lists = |section| load(section).unwrap().approver_lists().count();
    assert_eq!((lists(r#"{"points": {"approvers": ["a"]}}"#), lists(r#"{"points": {}}"#)), (1, 0));
}

#[test]
fn refusals_are_metered_only_when_they_count() {
    let is_metered = |section| {
        load(section).unwrap().meters().iter().any(|meter| meter.event() == Event::Refused)
    };
    assert!(!is_metered("{}") && !is_metered(r#"{"points": {"history": {"per_refusal": 0}}}"#));
    assert!(is_metered(r#"{"points": {"history": {"per_refusal": 1}}}"#));
}

#[test]
fn settings_have_one_spelling_and_read_back() {
    let normal = |section: &str| load(section).unwrap().settings().remove(0).1.to_string();
    assert_eq!(normal("null"), normal(r#"{"full_size": "1,000.00", "velocity_window": "1m"}"#));
    assert_eq!(
        normal(r#"{"points": {"resource": {"/a//b": 3, "/a/b": 2}, "bands": {"reject": 20}}}"#),
        normal(
            r#"{"points": {"resource": {"/a/b": 3, "default": 25}, "history": {"per_refusal": 0},
            "bands": {"constrain": 20, "escalate": 20, "reject": 20}}}"#
        )
    );
    let tuned = r#"{"dispute_floor":"0.350000","familiar_after":7,"full_deviation":"4.000000","full_repricing":"2.000000","full_size":"100.000000","full_velocity":3,"points":{"actor":{"default":10,"r-*":5},"approvers":["a"],"bands":{"constrain":1,"escalate":2,"reject":3},"capability":{"default":4},"constraints":{"max_size_mb":0.5},"environment":-3,"history":{"clean":-1,"per_refusal":2,"window":"1h"},"resource":{"default":6}},"review_at":"0.500000","usual_window":"7d","velocity_window":"5s","weights":{"deviation":"0.100000","failures":"0.200000","novelty":"0.300000","repricing":"0.400000","size":"0.500000","velocity":"0.600000"}}"#;
    assert_eq!(normal(tuned), tuned);
    assert_eq!(normal(&normal(r#"{"points": {}}"#)), normal(r#"{"points": {}}"#));
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    for (section, place) in [
        (r#"{"full_size": 0}"#, "risk.full_size"),
        (r#"{"full_repricing": 1}"#, "risk.full_repricing"),
        (r#"{"review_at": 60}"#, "risk.review_at"),
        (r#"{"point": {}}"#, "risk.point"),
        (r#"{"points": {"actor": {"a": 21}}}"#, "risk.points.actor.a"),
        (r#"{"points": {"actor": {"Default": 1}}}"#, "risk.points.actor.Default"),
        (r#"{"points": {"capability": {"default": -1}}}"#, "risk.points.capability.default"),
        (r#"{"points": {"resource": {"/a": 26}}}"#, "risk.points.resource./a"),
        (r#"{"points": {"environment": 16}}"#, "risk.points.environment"),
        (r#"{"points": {"history": {"clean": -11}}}"#, "risk.points.history.clean"),
        (r#"{"points": {"history": {"per_refusal": -1}}}"#, "risk.points.history.per_refusal"),
        (r#"{"points": {"bands": {"escalate": 90}}}"#, "risk.points.bands.escalate"),
    ] {
        assert_eq!(load(section).unwrap_err().path.join("."), place);
    }
}
