//! When a condition fires a tightening rule, and when an approving one.

use super::*;
use alloc::vec;
use outlay_core_types::Fixed;

/// Whether it fires a tightening rule, and whether an approving one.
type Fires = (bool, bool);
const BOTH: Fires = (true, true);
const TIGHTENS: Fires = (true, false);
const NEITHER: Fires = (false, false);

fn fires(when: &str, request: &str, readings: &[Reading<Value>]) -> Fires {
    let fires = |then: &str| {
        let policy = with_rules(&[&format!("{{'id': 'r', 'when': {when}, 'then': '{then}'}}")]);
        decide_on(&policy, request, readings.to_vec()).rule.is_some()
    };
    assert_eq!(fires("REJECT"), fires("REVIEW"));
    (fires("REJECT"), fires("APPROVE"))
}

fn check(rows: &[(&str, &str, Fires)]) {
    for (when, request, expected) in rows {
        assert_eq!(fires(when, request, &[]), *expected, "{when} on {request}");
    }
}

/// Rows of a comparison of one argument, and its value.
fn check_argument(name: &str, rows: &[(&str, &str, Fires)]) {
    for (test, value, expected) in rows {
        let when = format!("{{'args.{name}': {test}}}");
        check(&[(&when, &format!("{{'args': {{'{name}': {value}}}}}"), *expected)]);
    }
}

#[test]
fn comparators_are_exact_at_their_edges() {
    let one = "{'amount': '1'}";
    check(&[
        ("{'amount': 1.0}", one, BOTH),
        ("{'amount': {'lt': 1}}", one, NEITHER),
        ("{'amount': {'lt': 1.000001}}", one, BOTH),
        ("{'amount': {'lte': '$1'}}", one, BOTH),
        ("{'amount': {'gt': 1}}", one, NEITHER),
        ("{'amount': {'gte': 1}}", one, BOTH),
        ("{'amount': {'between': [1, 1]}}", one, BOTH),
        ("{'amount': {'gt': 0, 'lt': 1}}", one, NEITHER),
        ("{'amount': {'in': [10, 2, 1]}}", one, BOTH),
        ("{'amount': {'not_in': [1]}}", one, NEITHER),
        ("{'channel': 'External', 'agent': 'default', 'asset': 'usdc'}", one, BOTH),
        ("{'asset': 'USDC'}", "{'asset': 'usdc'}", BOTH),
        ("{'action.risk': {'gte': 'destructive'}}", "{'risk': 'irreversible'}", BOTH),
        ("{'action.risk': {'gte': 'destructive'}}", "{'risk': 'write'}", NEITHER),
        ("{'tool': {'contains': 'del'}}", "{'tool': 'fs.delete'}", BOTH),
        ("{'args.q.0.n': 50}", "{'args': {'q': [{'n': 50.0}]}}", BOTH),
        ("{'args.n': {'gt': 9007199254740992}}", "{'args': {'n': 9007199254740993}}", BOTH),
        ("{'args.to': {'contains': 'a'}}", "{'args': {'to': ['b', 'a']}}", BOTH),
        ("{'args.to': {'contains': 'a'}}", "{'args': {'to': ['ab']}}", NEITHER),
    ]);
}

#[test]
fn absence_never_approves() {
    for request in ["{}", "{'args': {}}", "{'args': {'a': null}}"] {
        check(&[
            ("{'args.a': {'ne': 'eu'}}", request, TIGHTENS),
            ("{'args.a': {'not_in': ['eu']}}", request, TIGHTENS),
            ("{'not': {'args.a': 'eu'}}", request, TIGHTENS),
            ("{'not': {'args.a': {'ne': 'eu'}}}", request, NEITHER),
            ("{'args.a': {'gt': 1}}", request, NEITHER),
            ("{'not': {'amount': {'gt': 1}}}", request, TIGHTENS),
            ("{'resource': {'matches': '**'}}", request, NEITHER),
            ("{'team': {'ne': 'a'}}", request, TIGHTENS),
            ("{'args.a': {'state': 'absent'}}", request, BOTH),
            ("{'any': [{'args.a': 1}, {'agent': 'default'}]}", request, BOTH),
            ("{'not': {'args.a': 1, 'agent': 'other'}}", request, BOTH),
        ]);
    }
}

#[test]
fn a_fact_that_was_not_measured_only_tightens() {
    for (reading, state) in [(Reading::Unknown, "unknown"), (Reading::NotRun, "not-run")] {
        let fires = |when: &str| fires(when, "{}", core::slice::from_ref(&reading));
        assert_eq!(fires("{'x.score': {'lt': 1}}"), TIGHTENS);
        assert_eq!(fires("{'not': {'x.score': {'lt': 1}}}"), TIGHTENS);
        assert_eq!(fires("{'x.score': {'lt': 1}, 'agent': 'other'}"), NEITHER);
        assert_eq!(fires(&format!("{{'x.score': {{'state': '{state}'}}}}")), BOTH);
    }
    let values = vec![Fixed::ZERO.into(), (-2).into(), true.into(), Name::from("a").into()];
    let measured: Vec<_> = values.into_iter().map(Reading::Measured).collect();
    let when = "{'x.score': 0, 'x.count': {'lt': -1}, 'x.flag': true, 'x.label': {'ne': 'b'}}";
    assert_eq!(fires(when, "{}", &measured), BOTH);
}

#[test]
fn the_wrong_type_only_tightens() {
    check_argument(
        "a",
        &[
            ("{'gt': 100}", "'500'", TIGHTENS),
            ("{'lt': 100}", "[1]", TIGHTENS),
            ("{'ne': 'eu'}", "5", TIGHTENS),
            ("true", "'true'", TIGHTENS),
            ("{'matches': '**'}", "['a']", TIGHTENS),
            ("{'contains': 'a'}", "[['a']]", TIGHTENS),
            ("{'contains': 1}", "'1'", TIGHTENS),
            ("{'in': [1, 'all']}", "'all'", BOTH),
            ("{'in': [1, 'all']}", "2", NEITHER),
        ],
    );
}

#[test]
fn the_whole_condition_is_judged_for_each_target() {
    let two = "{'resource': '/a/x', 'targets': [{'kind': 'path', 'value': '/b/y'}]}";
    check(&[
        ("{'resource': '/b//y/'}", two, TIGHTENS),
        ("{'resource': {'ne': '/b/y'}}", two, TIGHTENS),
        ("{'any': [{'resource': {'matches': '/a/*'}}, {'resource': '/b/y'}]}", two, BOTH),
        ("{'resource': {'matches': '/a/*', 'contains': 'y'}}", two, NEITHER),
    ]);
}

#[test]
fn a_url_cannot_pose_as_another() {
    let shops = "{'resource': {'matches': 'HTTPS://*.Shop.example/**'}}";
    let far = "{'resource': {'matches': '*://far.example/**'}}";
    check(&[
        (shops, "{'resource': 'https://EU.shop.example:443/a'}", BOTH),
        (shops, "{'resource': 'https://far.example?.shop.example'}", NEITHER),
        (shops, "{'resource': 'https://eu.shop.example@far.example/'}", NEITHER),
        (far, "{'resource': 'http://far.example/?q'}", BOTH),
        (far, "{'resource': 'https://me@far.example/a'}", BOTH),
    ]);
}

#[test]
fn another_letter_case_of_a_counterparty_only_tightens() {
    let shouted = "{'counterparty': ' ACME '}";
    check(&[
        ("{'counterparty': 'ACME'}", shouted, BOTH),
        ("{'counterparty': 'acme'}", shouted, TIGHTENS),
        ("{'counterparty': {'ne': 'acme'}}", shouted, TIGHTENS),
        ("{'counterparty': {'matches': 'Ac*'}}", shouted, TIGHTENS),
        ("{'counterparty': {'contains': 'cm'}}", shouted, TIGHTENS),
        ("{'counterparty': 'other'}", shouted, NEITHER),
        ("{'counterparty': '0xAb'}", "{'counterparty': '0xaB'}", BOTH),
        ("{'counterparty': {'matches': '0xAb*'}}", "{'counterparty': '0xaBc'}", BOTH),
    ]);
}

#[test]
fn a_path_in_an_argument_has_one_spelling() {
    check_argument(
        "a",
        &[
            ("{'matches': '/etc/**'}", "'/srv/../etc/shadow'", BOTH),
            ("{'matches': '/srv/**'}", "'/srv/../etc/shadow'", NEITHER),
            ("{'matches': '/srv/**'}", "'/srv/my files/a'", BOTH),
            ("{'matches': '/srv/**'}", "'/srv/my files/../../etc'", TIGHTENS),
            ("{'matches': '/etc/**'}", "'/srv/my files/../../etc'", TIGHTENS),
            ("{'matches': 'src/**'}", "'./src/a'", BOTH),
            ("{'matches': 'src/**'}", "'src/../.env'", TIGHTENS),
            ("'.env'", "'src/../.env'", TIGHTENS),
            ("'src/'", "'src/'", BOTH),
            ("'/etc/'", "'//etc'", BOTH),
            ("{'ne': '/etc'}", "'/etc/.'", NEITHER),
            ("'0xAB'", "'0Xab'", BOTH),
            ("{'contains': '0xAB'}", "['0xaB']", BOTH),
            ("{'matches': 'https://far.example/**'}", "'HTTPS://Far.Example/?a&b'", BOTH),
            ("{'matches': 'https://far.example/**'}", "' HTTPS://Far.Example/a'", TIGHTENS),
            ("{'contains': '/etc/'}", "'/etc/../srv'", TIGHTENS),
            ("{'contains': '/etc/ssh'}", "'/etc/./ssh'", BOTH),
            ("{'contains': '..'}", "'/srv/../etc'", TIGHTENS),
        ],
    );
}

#[test]
fn prose_is_not_a_path() {
    check_argument(
        "a",
        &[
            ("{'contains': 'https://a.example/'}", "'see https://a.example/ today'", BOTH),
            ("{'matches': '**https://a**'}", "'see https://a/b'", BOTH),
            ("'a / b'", "'a // b'", NEITHER),
            ("'eu'", "'eu '", NEITHER),
            ("'/bin/ls'", "'/bin/rm x/../ls'", TIGHTENS),
            ("'/bin/ls'", "'/bin/halt;/../ls'", TIGHTENS),
        ],
    );
}

#[test]
fn each_command_of_a_line_is_matched() {
    check_argument(
        "command",
        &[
            ("{'matches': 'rm *'}", "'rm -rf /tmp/x'", BOTH),
            ("{'matches': 'rm *'}", "['git status', 'rm -rf /tmp/x']", TIGHTENS),
            ("{'matches': 'rm /*'}", "'rm '", NEITHER),
            ("{'matches': 'git * -f*'}", "['git push a/b -f', 'git clean -fd']", BOTH),
            ("{'matches': 'a*a'}", "'a'", NEITHER),
            ("{'matches': 'cat * /a/**/k'}", "'cat /x/y /a/k'", BOTH),
            ("'git fetch'", "['git fetch', 'touch x']", TIGHTENS),
            ("{'in': ['git fetch', 'ls']}", "['git fetch', 'ls']", BOTH),
            ("{'contains': '-rf'}", "['rm -rf x']", BOTH),
            ("'ls'", "'rm x/../ls'", NEITHER),
            ("'run'", "'./run'", NEITHER),
            ("'ls'", "[]", TIGHTENS),
            ("'ls'", "['ls', 1]", TIGHTENS),
        ],
    );
}

#[test]
fn too_many_pairs_of_commands_and_targets_cannot_be_told() {
    let request = |count: usize| {
        let commands = vec!["'ls'"; count].join(",");
        let targets = vec!["{'kind': 'path', 'value': '/a'}"; count].join(",");
        format!("{{'args': {{'command': [{commands}]}}, 'targets': [{targets}]}}")
    };
    let when = "{'args.command': 'ls', 'resource': '/a'}";
    check(&[(when, &request(256), BOTH), (when, &request(257), TIGHTENS)]);
}
