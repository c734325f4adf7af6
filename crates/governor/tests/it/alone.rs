//! Engines without a governor give the governor's answers.

use outlay_core_types::{
    Action, Case, Engine, Json, Request, Setting, Standalone, Standing, Tally, Timestamp, Verdict,
    run_alone,
};
use outlay_policy::Policy;
use outlay_treasury::Treasury;
use outlay_trust::Trust;

const NOW: Timestamp = Timestamp::EPOCH;

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

fn treasury(document: &str) -> Treasury {
    Treasury::load(&Setting::root(&json(document))).unwrap()
}

fn alone(engine: &dyn Engine, amount: &str) -> Option<Verdict> {
    let (action, standing) = (Action::new(&Request::new().amount(amount)), Standing::default());
    run_alone(engine, &Case::new(&action, &standing, NOW), |_| Tally::default()).verdict()
}

#[test]
fn a_bad_amount_is_refused() {
    let rules = json(r#"{"rules": [{"id": "all", "when": {}, "then": "APPROVE"}]}"#);
    let policy = Policy::load(&Setting::root(&rules), &[]).unwrap();
    for amount in ["-5", "1,000", "1e30"] {
        assert_eq!(alone(&policy, amount), Some(Verdict::Reject));
        assert_eq!(alone(&treasury("{}"), amount), Some(Verdict::Reject));
        let ticket = Standalone::new().authorize(&Request::new().amount(amount), NOW).unwrap();
        assert!(!ticket.is_allowed());
        assert_eq!(ticket.opinion().objection().unwrap().control, "arithmetic");
    }
}

#[test]
fn a_misspelt_key_is_refused() {
    assert!(Treasury::load(&Setting::root(&json(r#"{"envelope": {}}"#))).unwrap_err().at_key);
    assert!(Policy::load(&Setting::root(&json(r#"{"sanction": {}}"#)), &[]).unwrap_err().at_key);
}

#[test]
fn an_action_with_no_asset_is_in_the_first_of_its_channel() {
    for (assets, first) in [("", "USDC"), (r#""assets": {"external": ["EURC", "USDC"]},"#, "EURC")]
    {
        let treasury = treasury(&format!(
            r#"{{{assets} "envelopes": {{"external": [
                {{"name": "day", "limit": 10, "window": "day", "match": {{"asset": "{first}"}}}}]}}}}"#
        ));
        assert_eq!(alone(&treasury, "500"), Some(Verdict::Review));
        let mut budget = Standalone::new().with(treasury).unwrap();
        let mut pay = || budget.authorize(&Request::new().amount("6"), NOW).unwrap().is_allowed();
        assert_eq!([pay(), pay()], [true, false]);
    }
}

#[test]
fn counters_follow_holds_settlements_voids_and_time() {
    let hourly =
        r#"{"envelopes": {"external": [{"name": "hourly", "limit": 10, "window": "1h"}]}}"#;
    let mut budget = Standalone::new().with(treasury(hourly)).unwrap();
    let at = |minutes: i64| Timestamp::from_micros(minutes * 60_000_000);
    let pay = |budget: &mut Standalone, amount: &str, minutes| {
        budget.authorize(&Request::new().amount(amount), at(minutes)).unwrap()
    };
    let mut first = pay(&mut budget, "8", 1);
    let mut second = pay(&mut budget, "2", 2);
    let mut waiting = pay(&mut budget, "1", 3);
    assert!(second.is_allowed() && !waiting.is_allowed());
    assert!(budget.settle(&mut waiting, None, at(3)).is_err());

    budget.settle(&mut first, Some("3".parse().unwrap()), at(4)).unwrap();
    assert!(budget.void(&mut first, at(4)).is_err());
    budget.void(&mut second, at(5)).unwrap();
    budget.approve(&mut waiting, at(6)).unwrap();
    assert!(!pay(&mut budget, "6.000001", 7).is_allowed());
    assert!(pay(&mut budget, "6", 7).is_allowed());
    assert!(!pay(&mut budget, "1", 0).is_allowed(), "a clock that goes back frees nothing");
    assert!(!pay(&mut budget, "3", 60).is_allowed());
    assert!(pay(&mut budget, "3", 61).is_allowed());
    assert!(budget.with(Trust::load(&Setting::root(&Json::Null)).unwrap()).is_err());
}

#[test]
fn rules_read_the_facts_of_another_engine() {
    let rules = json(
        r#"{"rules": [{"id": "known", "when": {"trust.score": {"gt": 0.25}}, "then": "APPROVE"}]}"#,
    );
    let mut both = (Standalone::new().with(Trust::load(&Setting::root(&Json::Null)).unwrap()))
        .and_then(|alone| alone.with_facts(|facts| Policy::load(&Setting::root(&rules), facts)))
        .unwrap();
    let request = Request::new().amount("1").counterparty("acme");
    let mut verdicts = Vec::new();
    for _ in 0..20 {
        let mut ticket = both.authorize(&request, NOW).unwrap();
        verdicts.extend(ticket.opinion().verdict());
        if !ticket.is_allowed() {
            both.approve(&mut ticket, NOW).unwrap();
        }
        both.settle(&mut ticket, None, NOW).unwrap();
    }
    verdicts.dedup();
    assert_eq!(verdicts, [Verdict::Review, Verdict::Approve]);
}
