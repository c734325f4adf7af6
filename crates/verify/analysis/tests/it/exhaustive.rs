//! On a vocabulary so small that every request can be tried, the answers are exactly the truth.

use crate::random::{condition, pick};
use crate::{edit, idle, load, worst};
use fastrand::Rng;
use outlay_core_types::{
    Action, Amount, Decision, Glob, Request, Resource, Standing, Tally, Timestamp, Verdict,
};
use outlay_governor::Governor;
use regex_automata::dfa::{Automaton, dense};
use regex_automata::{Anchored, Input, nfa::thompson, util::syntax};
use std::collections::BTreeSet;

fn comparison(rng: &mut Rng) -> String {
    let all = [
        r#"{"tool": "pay"}"#,
        r#"{"tool": {"ne": "pay"}}"#,
        r#"{"amount": {"lte": 5}}"#,
        r#"{"amount": {"gt": 2}}"#,
        r#"{"amount": {"state": "absent"}}"#,
        r#"{"resource": {"matches": "/a/**"}}"#,
        r#"{"resource": {"matches": "/*/x"}}"#,
        r#"{"resource": {"matches": "/a/**"}}"#,
        r#"{"resource": {"matches": "/*/x"}}"#,
        r#"{"args.n": {"lt": 3}}"#,
    ];
    pick(rng, &all).into()
}

/// One request of every kind that those comparisons tell apart, with up to three targets.
fn every_action() -> Vec<Action> {
    let paths = ["/a/x", "/a/y", "/b/x", "/b/y"];
    let mut actions = Vec::new();
    for tool in [None, Some("pay"), Some("other")] {
        for amount in [None, Some("0"), Some("2"), Some("5"), Some("9")] {
            for args in ["{}", r#"{"n": 1}"#, r#"{"n": 3}"#, r#"{"n": "1"}"#] {
                for chosen in 0..15 {
                    let mut request = Request::new().args(args.parse().unwrap());
                    request.tool = tool.map(Into::into);
                    request.amount = amount.map(Into::into);
                    let targets = paths.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1);
                    request.targets = targets.map(|(_, path)| Resource::inferred(path)).collect();
                    actions.push(request.into());
                }
            }
        }
    }
    actions
}

fn policy(rules: &[(String, &str)]) -> Governor {
    let rule = |(at, (when, then)): (usize, &(String, &str))| {
        format!(r#"{{"id": "r{at}", "when": {when}, "then": "{then}"}}"#)
    };
    let rules = Vec::from_iter(rules.iter().enumerate().map(rule)).join(", ");
    let envelopes = r#"[{"name": "each", "limit": 9, "window": "action"}, {"name": "few", "count": 2, "window": "24h"}]"#;
    let text = format!(
        r#"{{"version": 1, "name": "small", "rules": [{rules}], "envelopes": {{"external": {envelopes}, "internal": {envelopes}}}}}"#
    );
    load(&text.parse().unwrap())
}

fn decisions(governor: &Governor, actions: &[Action]) -> Vec<Decision> {
    let decide = |action| {
        let nothing = |_: &_| Ok::<_, ()>(Tally::default());
        let snapshot = governor.snapshot(Standing::default(), action, Timestamp::EPOCH, nothing);
        governor.decide(&snapshot.unwrap(), action, Timestamp::EPOCH).into_decision()
    };
    actions.iter().map(decide).collect()
}

#[test]
fn dead_rules_bounds_and_edits_are_as_trying_every_request_finds() {
    let (actions, mut dead_in_all, mut safe_edits) = (every_action(), 0, 0);
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let mut rule = || {
            (condition(rng, 1, comparison), pick(rng, &["APPROVE", "APPROVE", "REVIEW", "REJECT"]))
        };
        let mut rules = Vec::from_iter((0..4).map(|_| rule()));
        let old = policy(&rules);
        rules.splice(seed as usize % 4..=seed as usize % 4, [rule()]);
        let new = policy(&rules);
        let (before, after) = (decisions(&old, &actions), decisions(&new, &actions));

        let deciding =
            BTreeSet::from_iter(before.iter().filter_map(|it| Some(it.rule.as_ref()?.to_string())));
        let dead =
            Vec::from_iter((0..4).map(|at| format!("r{at}")).filter(|id| !deciding.contains(id)));
        assert_eq!(
            Vec::from_iter(idle(&old).rules.iter().map(|it| it.id.to_string())),
            dead,
            "{}",
            old.document()
        );

        let approved = actions.iter().zip(&before).filter(|(_, it)| it.verdict == Verdict::Approve);
        let dearest = approved.filter_map(|(action, _)| action.amount).max().unwrap_or_default();
        let twice = Some(Amount::total(2 * dearest.atomic()));
        for (_, bound) in worst(&old, "24h").bounds {
            assert_eq!((bound.at_most, bound.reached), (twice, twice), "{}", old.document());
        }

        let is_new = |(old, new): (&Decision, &Decision)| {
            new.verdict == Verdict::Approve && old.verdict != new.verdict
        };
        let (allows_more, answer) = (before.iter().zip(&after).any(is_new), edit(&old, &new));
        let said = (!answer.doubts.is_empty(), answer.witness.is_some());
        assert_eq!(said, (allows_more, allows_more), "{}\n{}", old.document(), new.document());
        dead_in_all += dead.len();
        safe_edits += usize::from(!allows_more);
    }
    assert!(dead_in_all > 20 && (25..90).contains(&safe_edits), "{dead_in_all} {safe_edits}");
}

#[test]
fn a_pattern_and_its_regular_expression_match_the_same_texts() {
    let all = |pieces: &[&str], length: usize| {
        let longer = |texts: &Vec<String>| {
            Some(
                texts
                    .iter()
                    .flat_map(|text| pieces.iter().map(move |it| format!("{text}{it}")))
                    .collect(),
            )
        };
        Vec::from_iter(
            std::iter::successors(Some(vec![String::new()]), longer).take(length + 1).flatten(),
        )
    };
    let texts = all(&["a", "/", "\n"], 4);
    for pattern in all(&["a", "/", "*", "**"], 4) {
        let glob = Glob::new(&pattern);
        let automaton = dense::Builder::new()
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(thompson::Config::new().utf8(false))
            .build(&format!(r"(?s:{})\z", glob.to_regex()))
            .unwrap();
        for text in &texts {
            let found =
                automaton.try_search_fwd(&Input::new(text).anchored(Anchored::Yes)).unwrap();
            assert_eq!(found.is_some(), glob.matches(text), "{pattern:?} {text:?}");
        }
    }
}
