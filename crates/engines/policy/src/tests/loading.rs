//! What is refused, and the normal form of the rest.

use super::*;
use alloc::string::ToString;

fn with_condition(when: &str) -> Result<Policy, SettingError> {
    read(&format!("{{'rules': [{{'id': 'r', 'when': {when}, 'then': 'REJECT'}}]}}"))
}

#[test]
fn a_condition_that_cannot_mean_anything_is_refused() {
    for (when, expected) in [
        ("{'amont': 1}", "amont: unknown fact \"amont\""),
        ("{'amount': {'below': 1}}", "amount.below: unknown comparator"),
        ("{'amount': {'matches': '1*'}}", "amount.matches: matches does not fit amount"),
        ("{'tool': {'lt': 'a'}}", "tool.lt: lt does not fit tool"),
        ("{'x.flag': {'gt': true}}", "x.flag.gt: gt does not fit x.flag"),
        ("{'x.flag': 'yes'}", "x.flag: expected true or false"),
        ("{'x.count': 0.5}", "x.count: expected a whole number"),
        ("{'amount': {'lt': -1}}", "amount.lt: an amount cannot be negative"),
        ("{'amount': {'lt': 'NaN'}}", "amount.lt: an amount must be a finite number"),
        ("{'amount': {'between': [2, 1]}}", "amount.between: nothing lies between these"),
        ("{'amount': {'between': 2}}", "amount.between: between takes two values"),
        ("{'action.risk': 'high'}", "action.risk: unknown value \"high\""),
        ("{'args.n': {'gt': 'many'}}", "args.n.gt: expected a number, found text"),
        ("{'args.n': null}", "args.n: expected a value; to test for none"),
        ("{'args..n': 1}", "args..n: name an argument by its dotted path"),
        ("{'tool': ['a', 'b']}", "tool: expected one value; for any of several"),
        ("{'tool': {'in': 'a'}}", "tool.in: expected a list, found text"),
        ("{'tool': 'db.drop\u{a0}'}", "tool: it holds the invisible character U+00A0"),
        ("{'agent': {'matches': ' a*'}}", "agent.matches: it begins or ends with a space"),
        ("{'tool': 'db.drop, db.wipe'}", "tool: this reads as one name"),
        ("{'tool': {}}", "tool: expected a value or a comparator"),
        ("{'tool': {'state': 'missing'}}", "tool.state: unknown value"),
        ("{'resource': {'matches': '**/../**'}}", "resource.matches: a path loses its .."),
        ("{'any': []}", "any: expected at least one condition"),
        ("{'not': null}", "not: the condition is empty"),
    ] {
        let error = with_condition(when).unwrap_err().to_string();
        assert!(error.starts_with(&format!("rules.0.when.{expected}")), "{error}");
    }
}

#[test]
fn other_faults_are_refused() {
    let rule = |rest: &str| format!("{{'rules': [{{'id': 'r', 'then': 'APPROVE'{rest}}}]}}");
    let rewrite = |rewrite: &str| rule(&format!(", 'when': {{}}, 'rewrite': {rewrite}"));
    for (policy, expected) in [
        ("{'default': 'APPROVE'}".into(), "default: the default is never APPROVE"),
        ("{'sanctions': {'files': ['a.txt']}}".into(), "sanctions.files: list files are read only"),
        ("{'sanctions': {'counterparties': [' ']}}".into(), "sanctions.counterparties.0: a name"),
        (rule(""), "rules.0: when is required"),
        (rule(", 'when': {}, 'approvers': ['al']"), "rules.0.approvers: approvers answer a REVIEW"),
        (rewrite("{'cap': {'amount': 1}}"), "rules.0.rewrite.cap.amount: name an argument"),
        (rewrite("{'cap': {'args.a': 'x'}}"), "rules.0.rewrite.cap.args.a: expected a number"),
        (rewrite("{'cap': {'args.a.b': 1}, 'set': {'args.a': 1}}"), "already rewrites args.a.b"),
    ] {
        let error = read(&policy).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn nesting_and_size_are_limited() {
    let nested = |depth: usize| {
        let when = format!("{}{{'tool': 'a'}}{}", "{'not': ".repeat(depth), "}".repeat(depth));
        with_condition(&when).map(drop).map_err(|error| error.message)
    };
    assert_eq!((nested(24), nested(25)), (Ok(()), Err("conditions nest at most 24 deep".into())));
    let parts: Vec<_> = (0..1001).map(|n| format!("{{'amount': {n}}}")).collect();
    let error = with_condition(&format!("{{'any': [{}]}}", parts.join(","))).unwrap_err();
    assert!(error.message.starts_with("a rule has at most 1000 comparisons"));
}

#[test]
fn one_meaning_has_one_spelling() {
    for (one, other) in [
        ("{'amount': 1}", "{'amount': {'in': ['1.0', 1]}}"),
        ("{'tool': {'ne': 'a'}}", "{'not': {'tool': 'a'}}"),
        ("{'tool': {'in': ['a', 'b']}}", "{'not': {'tool': {'not_in': ['b', 'a']}}}"),
        ("{'amount': {'between': [1, 2]}}", "{'amount': {'gte': 1, 'lte': 2}}"),
        ("{'tool': 'a', 'agent': 'b'}", "{'all': [{'tool': 'a'}, {'any': [{'agent': 'b'}]}]}"),
        ("{'resource': {'matches': '/a/*'}}", "{'resource': {'matches': '/a//b/../*'}}"),
    ] {
        let settings = |when| with_condition(when).unwrap().settings();
        assert_eq!(settings(one), settings(other));
    }
    let settings = read("{'sanctions': {'counterparties': ['b', 'A ', 'a']}}").unwrap().settings();
    assert_eq!(
        Json::object(settings),
        json("{'default': 'REVIEW', 'rules': [], 'sanctions': {'counterparties': ['a', 'b']}}")
    );
}
