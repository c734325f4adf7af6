//! The index against a plain scan, and the normal form against its source.

use super::*;
use crate::index::Index;
use alloc::string::ToString;
use proptest::{collection::vec, option, prelude::*, sample::select, test_runner::RngSeed};

const WORDS: &[&str] = &["a", "ab", "abc", "Ab", "b", "/a", "/a/b", "/a/../b", "/ab/", "0xAB", "ß"];
const PATTERNS: &[&str] =
    &["a*", "A*", "ab*", "*b", "/a/**", "/a*", "/a/*", "**", "ab", "0xA*", "SS*"];
const TEXT_FACTS: &[&str] =
    &["tool", "tool", "agent", "counterparty", "resource", "resource", "args.a", "args.command"];

fn comparison() -> impl Strategy<Value = String> {
    let word = || select(WORDS);
    let test = prop_oneof![
        4 => word().prop_map(|word| format!("'{word}'")),
        4 => select(PATTERNS).prop_map(|pattern| format!("{{'matches': '{pattern}'}}")),
        2 => (select(&["in", "not_in"]), word(), word())
            .prop_map(|(key, one, other)| format!("{{'{key}': ['{one}', '{other}']}}")),
        1 => (select(&["ne", "contains"]), word()).prop_map(|(k, w)| format!("{{'{k}': '{w}'}}")),
    ];
    prop_oneof![
        8 => (select(TEXT_FACTS), test).prop_map(|(fact, test)| format!("{{'{fact}': {test}}}")),
        1 => select(&["{'args.a': {'gt': 1}}", "{'tool': {'state': 'absent'}}"]).prop_map(Into::into),
    ]
}

fn condition() -> impl Strategy<Value = String> {
    comparison().prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            6 => (select(&["all", "all", "any"]), vec(inner.clone(), 2..4))
                .prop_map(|(key, parts)| format!("{{'{key}': [{}]}}", parts.join(","))),
            1 => inner.prop_map(|part| format!("{{'not': {part}}}")),
        ]
    })
}

fn policy() -> impl Strategy<Value = String> {
    let then = prop_oneof![20 => Just("APPROVE"), 10 => Just("REVIEW"), 1 => Just("REJECT")];
    let extra = prop_oneof![
        6 => Just(String::new()),
        2 => (1..99).prop_map(|rows| format!(", 'constraints': {{'max_rows': {rows}}}")),
        1 => Just(", 'rewrite': {'cap': {'args.a': 1}}".into()),
    ];
    vec((comparison(), condition(), then, -1..2, extra), 17..32).prop_map(|rules| {
        let rules = rules.iter().enumerate().map(|(id, (one, other, then, priority, extra))| {
            let when = format!("{{'all': [{one}, {other}]}}");
            format!(
                "{{'id': {id}, 'when': {when}, 'then': '{then}', 'priority': {priority}{extra}}}"
            )
        });
        format!("{{'rules': [{}]}}", rules.collect::<Vec<_>>().join(","))
    })
}

fn request() -> impl Strategy<Value = String> {
    let maybe = || option::of(select(WORDS)).prop_map(Json::from);
    let value = || select(&["null", "1", "2", "'a'", "'/a/./b'", "['a', 'ab']"]);
    let target = select(WORDS).prop_map(|word| format!("{{'kind': 'k', 'value': '{word}'}}"));
    (maybe(), maybe(), maybe(), vec(target, 0..3), value(), value()).prop_map(
        |(tool, agent, counterparty, targets, a, command)| {
            format!(
                "{{'tool': {tool}, 'agent': {agent}, 'counterparty': {counterparty},
                  'targets': [{}], 'args': {{'a': {a}, 'command': {command}}}}}",
                targets.join(",")
            )
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_index_decides_as_a_scan_does(policy in policy(), requests in vec(request(), 30)) {
        let (indexed, mut scanned) = (read(&policy).unwrap(), read(&policy).unwrap());
        scanned.rules.index = Index::unfiled(scanned.rules.to_json().as_array().unwrap().len());
        for request in requests {
            prop_assert_eq!(decide(&indexed, &request), decide(&scanned, &request), "{}", request);
        }
    }

    #[test]
    fn the_normal_form_reads_back_to_itself(policy in policy(), requests in vec(request(), 10)) {
        let first = read(&policy).unwrap();
        let second = read(&Json::object(first.settings()).to_string()).unwrap();
        prop_assert_eq!(first.settings(), second.settings());
        for request in requests {
            prop_assert_eq!(decide(&first, &request), decide(&second, &request), "{}", request);
        }
    }
}

#[test]
fn of_a_thousand_rules_few_are_tried() {
    let rules: Vec<_> = (0..1000)
        .map(|n| {
            let when = format!("{{'tool': 'read', 'resource': {{'matches': '/p/{n}/**'}}}}");
            format!("{{'id': {n}, 'when': {when}, 'then': 'APPROVE'}}")
        })
        .collect();
    let policy = with_rules(&rules.iter().map(String::as_str).collect::<Vec<_>>());
    let action = Request::new().tool("read").resource("/p/731/a").into();
    let standing = Standing::default();
    let mut tried = Vec::new();
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    policy.rules.index.candidates(&case, |ranks| tried.extend_from_slice(ranks));
    assert_eq!(tried, [731, 73, 7]);
}
