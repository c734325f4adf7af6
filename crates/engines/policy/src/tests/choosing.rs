//! Which rule decides, and what the entry then says.

use super::*;
use alloc::string::ToString;

#[test]
fn a_reject_wins_then_priority_then_file_order() {
    let policy = with_rules(&[
        "{'id': 'first', 'when': {'amount': {'gte': 1}}, 'then': 'APPROVE', 'reason': 'fine'}",
        "{'id': 'second', 'when': {'amount': {'gte': 1}}, 'then': 'ESCALATE'}",
        "{'id': 'high', 'when': {'amount': {'gte': 2}}, 'then': 'review', 'priority': 1,
          'approvers': ['Bo', 'al', ' Bo']}",
        "{'id': 'never', 'when': {'amount': {'gte': 3}}, 'then': 'REJECT', 'priority': -9}",
    ]);
    let decide = |amount: u8| decide(&policy, &format!("{{'amount': '{amount}'}}"));
    assert_eq!(
        [0, 1, 2, 3].map(|amount| summary(&decide(amount))),
        ["REVIEW no-rule", "APPROVE rule first", "REVIEW rule high", "REJECT rule never"]
    );
    assert_eq!(decide(0).rule, None);
    assert_eq!(decide(1).findings[0].detail, "fine");
    assert_eq!(decide(2).findings[0].approvers, ["al", "Bo"]);
    assert_eq!(policy.approver_lists().collect::<Vec<_>>(), [["al", "Bo"]]);
}

#[test]
fn the_constraints_of_every_matching_rule_intersect() {
    let policy = with_rules(&[
        "{'id': 'a', 'when': {}, 'then': 'APPROVE', 'constraints': {'max_rows': 9, 'rate_limit': 1}}",
        "{'id': 'b', 'when': {'tool': 'q'}, 'then': 'APPROVE', 'constraints': {'max_rows': 5}}",
    ]);
    let constraints = |request| Json::from(&decide(&policy, request).constraints);
    assert_eq!(constraints("{}"), json("{'max_rows': 9, 'rate_limit': 1}"));
    assert_eq!(constraints("{'tool': 'q'}"), json("{'max_rows': 5, 'rate_limit': 1}"));
}

#[test]
fn a_wrong_type_is_recorded_without_its_value() {
    let policy = with_rules(&[
        "{'id': 'rows', 'when': {'tool': 'export', 'args.rows': {'gt': 100}}, 'then': 'REJECT'}",
        "{'id': 'mail', 'when': {'tool': 'mail', 'args.rows': {'lt': 5}}, 'then': 'APPROVE'}",
    ]);
    let decide = |tool: &str| decide(&policy, &format!("{{{tool} 'args': {{'rows': '500'}}}}"));
    let export = decide("'tool': 'export',");
    assert_eq!(summary(&export), "REJECT rule rows, wrong-type rows");
    assert_eq!(export.findings[1].detail, "args.rows has the wrong type: it is text, not a number");
    assert_eq!(summary(&decide("'tool': 'mail',")), "REVIEW no-rule, wrong-type mail");
    assert_eq!(summary(&decide("")), "REVIEW no-rule");
}

const CAP: &str = "{'id': 'cap', 'when': {}, 'then': 'APPROVE',
    'rewrite': {'cap': {'args.rows': 100}, 'set': {'args.at.region': 'eu'}}}";

#[test]
fn a_rewrite_refuses_the_action_until_it_changes_nothing() {
    let policy = with_rules(&[CAP]);
    let edits = |args: &str| {
        let decision = decide(&policy, &format!("{{'args': {args}}}"));
        let edits = decision.rewrite.iter().map(|edit| format!(" {}={}", edit.path, edit.value));
        summary(&decision) + &edits.collect::<String>()
    };
    assert_eq!(edits("{'rows': 100.0, 'at': {'region': 'eu'}}"), "APPROVE rule cap");
    assert_eq!(edits("{'rows': 5}"), "REJECT rewrite cap at.region=\"eu\"");
    for rows in ["100.5", "null", "'5'"] {
        let args = format!("{{'rows': {rows}, 'at': {{'region': 'eu'}}}}");
        assert_eq!(edits(&args), "REJECT rewrite cap rows=100");
    }
}

#[test]
fn a_real_reject_wins_over_a_rewrite() {
    let never = "{'id': 'never', 'when': {'tool': 'x'}, 'then': 'REJECT', 'priority': -1}";
    for cap in [CAP.to_string(), CAP.replace("APPROVE", "REJECT")] {
        let policy = with_rules(&[&cap, never]);
        let refused = decide(&policy, "{'tool': 'x'}");
        assert_eq!((summary(&refused).as_str(), refused.rewrite.len()), ("REJECT rule never", 0));
        assert_eq!(summary(&decide(&policy, "{}")), "REJECT rewrite cap");
    }
}

#[test]
fn sanctions_ignore_spelling_and_cannot_be_cleared() {
    let sanctions = "'sanctions': {'counterparties': [' Bad-Co', '0xAB', 'Straße']}";
    let policy = read(&format!("{{{sanctions}, 'rules': [{CAP}]}}")).unwrap();
    let is_sanctioned = |request: &str| {
        let decision = decide(&policy, request);
        let found = decision.findings.iter().any(|finding| finding.control == "sanctions");
        assert_eq!(decision.rewrite.is_empty(), found);
        found
    };
    for request in [
        "{'counterparty': 'BAD-CO ', 'sanctioned': false}",
        "{'counterparty': 'STRASSE'}",
        "{'counterparty': 'new-co', 'sanctioned': true}",
        "{'resource': '0xaB'}",
        "{'resource': '/a', 'targets': [{'kind': 'address', 'value': ' 0xAB'}]}",
    ] {
        assert!(is_sanctioned(request), "{request}");
    }
    assert!(!is_sanctioned("{'counterparty': 'bad-co-2', 'resource': '/bad-co'}"));
}

#[test]
fn sanctions_see_through_typography_in_the_list_and_in_the_request() {
    let is_sanctioned = |listed: &str, asked: &str| {
        let names = Json::object([("counterparties", Json::array([listed]))]);
        let policy = Policy::read(&Setting::root(&Json::object([("sanctions", names)])), &[]);
        let action = outlay_core_types::Request::new().counterparty(asked).into();
        policy.unwrap().sanctions.finding(&action).is_some()
    };
    for (typed, pasted) in [
        ("Bad Co", "Bad\u{a0}Co"),
        ("Bad Co", "Bad  Co"),
        ("Bad Co", "“Bad Co”"),
        ("badco", "'badco'"),
        ("badco", "bad\u{ad}co"),
        ("badco", "ＢＡＤＣＯ"),
        ("O'Brien Ltd", "O’Brien Ltd"),
        ("al-qard", "Al–Qard"),
        ("Müller", "Mu\u{308}ller"),
    ] {
        assert!(is_sanctioned(typed, pasted) && is_sanctioned(pasted, typed), "{pasted}");
        assert!(!is_sanctioned(pasted, &format!("{typed}2")), "{pasted}");
    }
}
