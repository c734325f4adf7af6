//! Tests of the engine alone.

use crate::Eiap;
use alloc::string::ToString;
use outlay_core_types::{
    Advice, Case, Facts, Json, Keyword, Opinion, Request, Setting, SettingError, Standing,
    Timestamp, Verdict,
};

fn load(section: &str) -> Result<Eiap, SettingError> {
    Eiap::read(&Setting::root(&Json::object([("eiap", section.parse().unwrap())])))
}

fn ask(section: &str, request: Request, advice: Option<&Advice>, others: Verdict) -> Opinion {
    let (action, standing) = (request.into(), Standing::default());
    let mut case = Case::new(&action, &standing, Timestamp::EPOCH);
    case.advice = advice;
    Opinion::of(&load(section).unwrap(), &case, &[], others)
}

fn pay(amount: &str) -> Request {
    Request::new().amount(amount)
}

#[track_caller]
fn assert_fact(opinion: &Opinion, fact: &str, json: &str) {
    assert_eq!(Json::encode(opinion.facts.get(fact)).unwrap().to_string().trim_matches('"'), json);
}

#[test]
fn asking_pays_only_above_the_break_even() {
    for (amount, gain, worth) in [("0.08", "0.004000", false), ("0.1", "0.005000", true)] {
        let opinion = ask("{}", pay(amount), None, Verdict::Review);
        assert_fact(&opinion, "eiap.break_even", "0.080000");
        assert_fact(&opinion, "eiap.expected_gain", gain);
        assert_eq!((Eiap::is_worth_asking(&opinion.facts), opinion.verdict()), (worth, None));
    }
    let dear = ask(r#"{"cost": 1}"#, pay("10"), None, Verdict::Approve);
    assert_fact(&dear, "eiap.break_even", "20.000000");
    assert_fact(&dear, "eiap.worth_asking", "false");
}

#[test]
fn doubt_raises_the_chance() {
    for (facts, chance) in [
        (
            r#"{"roi.ratio":"2.000000","trust.score":"1.000000","risk.score":"0.000000"}"#,
            "0.010000",
        ),
        (
            r#"{"roi.ratio":"2.000000","trust.score":"1.000000","risk.score":"0.750000"}"#,
            "0.016000",
        ),
        (r#"{"roi.ratio":"absent","trust.score":"0.250000","risk.score":"0.200000"}"#, "0.039800"),
        (r#"{"roi.ratio":"unknown","trust.score":"unknown","risk.score":"unknown"}"#, "0.050000"),
    ] {
        let facts: Facts = facts.parse::<Json>().unwrap().decode().unwrap();
        assert_eq!(load("{}").unwrap().chance(&facts).to_string(), chance);
    }
}

#[test]
fn a_refusal_leaves_nothing_to_ask() {
    let opinion = ask(r#"{"cost": 0}"#, pay("1e18"), None, Verdict::Reject);
    assert_fact(&opinion, "eiap.worth_asking", "false");
    assert_fact(&opinion, "eiap.expected_gain", "0.000000");
    assert_fact(&opinion, "eiap.break_even", "absent");
}

#[test]
fn an_action_with_no_amount_has_the_exposure_that_the_policy_gives_it() {
    let worth = |section| ask(section, Request::new(), None, Verdict::Approve).facts;
    assert!(!Eiap::is_worth_asking(&worth("{}")));
    assert!(Eiap::is_worth_asking(&worth(r#"{"unpriced_exposure": 1}"#)));
}

#[test]
fn advice_only_tightens() {
    for &verdict in Verdict::ALL {
        let opinion = ask("{}", pay("5"), Some(&Advice::new("m", Some(verdict))), Verdict::Review);
        assert_eq!(opinion.verdict(), Some(verdict).filter(|&v| v != Verdict::Approve));
        assert!(opinion.findings.iter().all(|f| f.code == "advisor" && f.control == "eiap"));
        assert_fact(&opinion, "eiap.advice", &Json::array([verdict.as_str()]).to_string());
        assert_fact(&opinion, "eiap.worth_asking", "true");
    }
}

#[test]
fn silence_differs_from_not_asking_and_changes_nothing() {
    assert_fact(&ask("{}", pay("5"), None, Verdict::Approve), "eiap.advice", "absent");
    let silent = ask("{}", pay("5"), Some(&Advice::new("m", None)), Verdict::Approve);
    assert_fact(&silent, "eiap.advice", "not-run");
    assert_eq!(silent.findings, []);
}

#[test]
fn settings_read_back_and_bad_ones_are_refused() {
    let normal = |section: &str| load(section).unwrap().settings().remove(0).1.to_string();
    let expected = r#"{"cost":"0.004000","max_chance":"0.005000","min_chance":"0.005000","unpriced_exposure":"0.000000"}"#;
    assert_eq!(normal(r#"{"max_chance": 0.005}"#), expected);
    assert_eq!(normal(expected), expected);
    let error = load(r#"{"min_chance": 0.5}"#).unwrap_err().to_string();
    assert_eq!(error, "eiap.min_chance: it cannot be above max_chance, 0.050000");
    assert_eq!(load(r#"{"cost": "NaN"}"#).unwrap_err().path, ["eiap", "cost"]);
}
