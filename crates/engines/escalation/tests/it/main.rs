//! The escalation engine, run alone.
#![cfg(test)]

use outlay_core_types::{Verdict::*, *};
use outlay_escalation::Escalation;

fn read(section: &str) -> Result<Escalation, SettingError> {
    let policy = format!(r#"{{"escalation": {section}}}"#).parse().unwrap();
    Escalation::read(&Setting::root(&policy))
}

fn names(list: &[&str]) -> Vec<Name> {
    list.iter().map(|name| Name::new(name)).collect()
}

fn conclude(section: &str, pending: u64, verdict: Verdict, findings: &[Finding]) -> Decision {
    let (engine, action) = (read(section).unwrap(), Request::new().into());
    let mut standing = Standing::default();
    standing.pending = pending;
    let mut decision = Decision::new("USD".into(), Facts::declared(engine.facts()));
    decision.findings = findings.into();
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    Steps::new(&engine, Role::Reviews, 0, &[]).conclude(&case, verdict, &mut decision);
    decision
}

#[test]
fn each_waiting_verdict_has_its_own_deadline() {
    let deadline = |verdict| conclude("{}", 0, verdict, &[]).review.unwrap().deadline;
    assert_eq!(Ok(deadline(Escalate)), "1970-01-01T00:05:00Z".parse());
    assert_eq!(Ok(deadline(Verdict::Review)), "1970-01-02T00:00:00Z".parse());
}

#[test]
fn a_full_queue_refuses_only_what_would_wait() {
    let at = |pending, verdict| conclude(r#"{"max_pending": 2}"#, pending, verdict, &[]);
    assert!(at(1, Escalate).review.is_some() && at(1, Escalate).findings.is_empty());
    let full = at(2, Escalate);
    assert_eq!((full.findings[0].verdict, &*full.findings[0].code), (Some(Reject), "queue-full"));
    assert_eq!(full.facts.get("escalation.pending"), &Reading::Measured(2.into()));
    assert_eq!(full.review, None);
    for decision in [at(2, Approve), at(2, Reject)] {
        assert_eq!((decision.findings.len(), decision.review), (0, None));
        assert_eq!(decision.facts.get("escalation.pending"), &Reading::Absent);
    }
}

#[test]
fn each_waiting_finding_brings_its_list_once() {
    let by = |verdict, list: &[&str]| Finding::new(verdict, "x", "").liftable_by(&names(list));
    let lists = |section, findings: &[Finding]| {
        conclude(section, 0, Escalate, findings).review.unwrap().approvers
    };
    let own =
        [by(Escalate, &["Bo", "al"]), by(Verdict::Review, &["al ", "bo"]), by(Approve, &["x"])];
    let mixed = [by(Verdict::Review, &[]), by(Escalate, &["al"]), by(Escalate, &[])];
    let policy = r#"{"approvers": ["Cy"]}"#;
    assert_eq!(lists(policy, &own), [names(&["al", "bo"])]);
    assert_eq!(lists(policy, &mixed), [names(&["cy"]), names(&["al"])]);
    assert_eq!(lists(policy, &[]), [names(&["cy"])]);
    assert_eq!(lists("{}", &mixed), [names(&["al"])]);
    assert!(lists("{}", &mixed[..1]).is_empty());
}

#[test]
fn a_list_that_can_never_meet_the_quorum_is_refused() {
    let error = read(r#"{"quorum": 2, "approvers": ["al", " AL"]}"#).unwrap_err();
    assert_eq!(
        error.to_string(),
        "escalation.quorum: a quorum of 2 can never be met: one list of approvers names only al"
    );
    let engine = read(r#"{"quorum": 2}"#).unwrap();
    let passes = |list: &[&str]| {
        let list = names(list);
        engine.check_approver_lists(&Setting::root(&Json::Null), [&*list].into_iter()).is_ok()
    };
    assert!(passes(&["al", "bo"]) && passes(&[]) && !passes(&["al", "Al"]));
}

#[test]
fn bad_settings_are_refused_at_their_place() {
    for (key, value) in [
        ("quorum", "0"),
        ("timeout", "300"),
        ("review_timeout", r#""0s""#),
        ("max_pending", "-1"),
        ("approvers", "[]"),
        ("qorum", "1"),
    ] {
        assert_eq!(
            read(&format!(r#"{{"{key}": {value}}}"#)).unwrap_err().path,
            ["escalation", key]
        );
    }
}

#[test]
fn the_normal_form_states_defaults_and_reads_back() {
    let normal = |section: &str| read(section).unwrap().settings()[0].1.to_string();
    let usual = r#"{"max_pending":1000,"quorum":1,"review_timeout":"1d","timeout":"5m"}"#;
    assert_eq!(normal("null"), usual);
    assert_eq!(normal(r#"{"timeout": "300s", "review_timeout": "24h"}"#), usual);
    let own = normal(r#"{"approvers": ["Bo", "al", "bo"], "quorum": 2}"#);
    assert!(own.starts_with(r#"{"approvers":["al","bo"],"max_pending":1000,"quorum":2,"#));
    assert_eq!(normal(&own), own);
}
