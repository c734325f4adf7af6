//! What authors miss, each with its right answer.

use crate::{edit, idle, load, worst};
use outlay_analysis::{Bound, Finding, Live, Policy, WorstCase};
use outlay_config::{Document, STARTER_POLICY, STRICT_POLICY};
use outlay_core_types::{Amount, Labels};
use outlay_governor::Governor;
use outlay_ledger::{Command, Ledger, MemoryStore, ScriptedClock};
use std::sync::Arc;

const ALL: &str = "rules: [{id: all, when: {}, then: APPROVE}]";

fn yaml(text: &str) -> Governor {
    load(Document::parse("policy", text).unwrap().json())
}

fn policy(envelopes: &str, rest: &str) -> Governor {
    yaml(&format!("version: 1\nname: case\nenvelopes: {{external: [{envelopes}]}}\n{rest}"))
}

fn rules(rules: &str) -> String {
    format!("rules: [{rules}]")
}

fn external(governor: &Governor, span: &str) -> Bound {
    worst(governor, span).bounds.remove(0).1
}

fn amount(text: &str) -> Option<Amount> {
    Some(text.parse().unwrap())
}

#[test]
fn each_bound_is_the_right_one_and_is_reached() {
    let daily = "{name: d, limit: 50, window: day}";
    let vendors = rules("{id: a, when: {counterparty: {in: [acme, bolt, core]}}, then: APPROVE}");
    let by_total = rules(
        "{id: a, when: {counterparty: acme, counterparty.total_24h: {lte: 7}}, then: APPROVE}",
    );
    let on_history = |when: &str| {
        let rule = format!("{{id: a, when: {{{when}, amount: {{lte: 4}}}}, then: APPROVE}}");
        "history: {h: {window: lifetime}}\n".to_owned() + &rules(&rule)
    };
    let earned = "{name: c, limit: 1, window: action, earned: [{settled: 5, limit: 30}]}, {name: n, count: 2, window: 24h}";
    let two_halves = "{name: a, limit: 5, window: 24h, match: {resource: '/a/**'}}, {name: b, limit: 7, window: 24h, match: {resource: '/b/**'}}";
    let two_folders = rules(
        "{id: a, when: {any: [{resource: {matches: '/a/*'}}, {resource: {matches: '/b/*'}}]}, then: APPROVE}",
    );
    let tokens = rules("{id: a, when: {quantities.t: {gte: 40}, amount: {lte: 3}}, then: APPROVE}");
    for (envelopes, rest, span, most) in [
        (daily, ALL, "24h", "100"),
        (daily, ALL, "1h", "100"),
        (daily, &format!("timezone: Europe/Berlin\n{ALL}"), "24h", "150"),
        ("{name: d, limit: 50, window: 24h}", ALL, "24h", "50"),
        ("{name: d, limit: 50, window: 7h}", ALL, "24h", "200"),
        (
            "{name: d, limit: 50, window: day}, {name: m, limit: 500, window: month}",
            ALL,
            "30d",
            "1000",
        ),
        ("{name: c, limit: 4, window: action}, {name: n, count: 3, window: 12h}", ALL, "24h", "24"),
        ("{name: v, limit: 10, window: lifetime, per: counterparty}", &vendors, "24h", "30"),
        ("{name: t, limit: 100, unit: t, window: 24h}", &tokens, "24h", "6"),
        ("", &by_total, "48h", "14"),
        ("", &on_history("history.h.count: {lt: 3}"), "24h", "12"),
        ("", &on_history("history.h.amount: {lte: 10}"), "24h", "14"),
        (daily, &on_history("history.h.count: {gte: 3}"), "24h", "100"),
        (daily, &on_history("history.h.amount: {gte: 500}"), "24h", "100"),
        (earned, ALL, "24h", "60"),
        (two_halves, &two_folders, "24h", "12"),
        (daily, "", "24h", "0"),
    ] {
        let bound = external(&policy(envelopes, rest), span);
        assert_eq!(
            (bound.at_most, bound.reached),
            (amount(most), amount(most)),
            "{envelopes} {rest} {bound:?}"
        );
    }
}

#[test]
fn the_templates_are_bounded_and_reached() {
    for (template, most) in [(STARTER_POLICY, ["100", "200"]), (STRICT_POLICY, ["40", "20"])] {
        let governor = yaml(template);
        for ((_, bound), most) in worst(&governor, "24h").bounds.into_iter().zip(most) {
            assert_eq!((bound.at_most, bound.reached), (amount(most), amount(most)));
        }
        assert!(idle(&governor).rules.is_empty());
    }
}

#[test]
fn every_bounded_policy_in_the_manual_is_reached() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    let mut blocks = vec![read(root.join("crates/enforce/hook/starter.yaml"))];
    assert!(blocks.iter().all(|starter| starter.contains("rules:")));
    for page in
        std::fs::read_dir(root.join("docs")).unwrap().map(|entry| read(entry.unwrap().path()))
    {
        let fenced = page
            .split("```yaml")
            .skip(1)
            .filter_map(|rest| rest.split_once('\n')?.1.split_once("```"));
        blocks.extend(fenced.map(|(block, _)| block.to_owned()));
    }
    // Those that name files, or engines of their own, do not load alone.
    let documents = blocks.iter().filter_map(|block| Document::parse("example", block).ok());
    let policies = documents
        .filter_map(|it| Governor::load(it.json().get("policy").unwrap_or(it.json()), &[]).ok());
    let bounds = policies.flat_map(|it| {
        worst(&it, "24h").bounds.into_iter().map(move |(_, bound)| (it.name().clone(), bound))
    });
    let bounded = Vec::from_iter(bounds.filter(|(_, bound)| bound.at_most > Some(Amount::ZERO)));
    let missed = Vec::from_iter(bounded.iter().filter(|(_, bound)| bound.reached != bound.at_most));
    assert!(bounded.len() >= 10 && missed.is_empty(), "{} {missed:?}", bounded.len());
}

#[test]
fn an_unbounded_policy_is_told_the_way_and_the_smallest_edit() {
    for (envelope, way, remedy) in [
        ("per: agent", "afresh for each new agent", "Take `per` off d, and the bound is 100.00"),
        ("match: {tool: pay}", "`match` of d leaves it out", "Take `match` off d"),
        ("mode: observe", "no envelope adds it up", "Take `mode` off d"),
        ("unit: tokens", "without tokens", "Add {name: overall"),
    ] {
        let bound = external(
            &policy(&format!("{{name: d, limit: 50, window: day, {envelope}}}"), ALL),
            "24h",
        );
        assert!(bound.at_most.is_none() && bound.reached > amount("1000"), "{bound:?}");
        assert!(bound.way.as_ref().unwrap().contains(way), "{bound:?}");
        assert!(bound.remedy.as_ref().unwrap().contains(remedy), "{bound:?}");
    }
}

#[test]
fn a_path_that_a_rule_respells_escapes_a_match_on_its_text() {
    let envelope = "{name: d, limit: 50, window: 24h, match: {args.path: '/a/**'}}";
    let governor =
        policy(envelope, &rules("{id: a, when: {args.path: {matches: '/a/**'}}, then: APPROVE}"));
    let bound = external(&governor, "24h");
    assert!(bound.at_most.is_none() && bound.reached > amount("50"), "{bound:?}");
}

#[test]
fn what_does_nothing_is_found() {
    let envelopes = "{name: d, limit: 50, window: day, hard: true}, {name: m, limit: 5000, window: month}, \
        {name: each, limit: 60, window: action}, {name: tight, limit: 40, window: week}";
    let found = idle(&policy(
        envelopes,
        &rules(
            "{id: small, when: {amount: {lt: 10}}, then: APPROVE}, {id: late, when: {amount: {lt: 5}}, then: APPROVE}, \
             {id: typo, when: {amount: {gt: 10, lt: 5}}, then: REVIEW}, {id: folder, when: {resource: {matches: '/a/**'}}, then: APPROVE}, \
             {id: with-another-target, when: {resource: /a/x}, then: REVIEW}, {id: unreal, when: {trust.score: {gt: 1}}, then: REVIEW}",
        ),
    ));
    assert_eq!(
        Vec::from_iter(found.rules.iter().map(|it| (it.id.as_str(), it.finding))),
        [
            ("late", Finding::Shadowed),
            ("typo", Finding::NeverMatches),
            ("unreal", Finding::NeverMatches)
        ]
    );
    assert_eq!(Vec::from_iter(found.envelopes.iter().map(|it| it.name.as_str())), ["m", "each"]);
}

#[test]
fn an_edit_is_proven_safe_or_has_a_witness() {
    let limit = |terms: &str| policy(&format!("{{name: d, {terms}}}"), ALL);
    let by_rules = |text: &str| policy("", &rules(text));
    let with = |section: &str| policy("", &format!("{section}\n{ALL}"));
    let folder = |id, path| {
        format!("{{id: {id}, when: {{resource: {{matches: '{path}'}}}}, then: APPROVE}}")
    };
    let either = "{id: a, when: {any: [{resource: {matches: '/a/*'}}, {resource: {matches: '/b/*'}}]}, then: APPROVE}";
    let once = |count| {
        format!(
            "history: {{h: {{window: 1h}}}}\n{}",
            rules(&format!("{{id: a, when: {{history.h.count: {{lt: {count}}}}}, then: APPROVE}}"))
        )
    };
    for (tight, loose) in [
        (limit("limit: 50, window: day"), limit("limit: 51, window: day")),
        (limit("limit: 50, window: 24h"), limit("limit: 50, window: day")),
        (limit("limit: 50, window: month"), limit("limit: 50, window: day")),
        (limit("limit: 50, window: day"), limit("limit: 50, window: day, per: agent")),
        (limit("limit: 50, window: day"), limit("limit: 50, window: day, match: {tool: pay}")),
        (limit("limit: 50, window: day"), limit("limit: 50, window: day, mode: observe")),
        (limit("count: 3, window: 1h"), limit("count: 4, window: 1h")),
        (limit("limit: 90, unit: t, window: 1h"), limit("limit: 100, unit: t, window: 1h")),
        (
            limit("limit: 5, window: action"),
            limit("limit: 5, window: action, earned: [{settled: 9, limit: 6}]"),
        ),
        (by_rules(&[folder("a", "/a/*"), folder("b", "/b/*")].join(", ")), by_rules(either)),
        (by_rules(&folder("a", "/a/*")), by_rules(&folder("a", "/a/**"))),
        (policy("", &once(1)), policy("", &once(3))),
        (with("sanctions: {counterparties: [Bad Co]}"), with("")),
        (with("identity: {required: true}"), with("")),
        (with("assets: {external: [USDC]}"), with("")),
        (with("risk: {review_at: 0.1}"), with("risk: {review_at: 0.9}")),
    ] {
        let (tightened, loosened) = (edit(&loose, &tight), edit(&tight, &loose));
        assert_eq!(tightened.doubts, [""; 0], "{}", tight.document());
        assert!(loosened.witness.is_some(), "{loosened:?} {}", loose.document());
    }
}

#[test]
fn a_live_ledger_brings_its_agents_tokens_grants_and_spend() {
    let governor = policy("{name: d, limit: 50, window: day, per: agent}", ALL);
    let clock = ScriptedClock::new("2026-03-02T09:00:00Z".parse().unwrap());
    let mut ledger = Ledger::new(MemoryStore::default()).with_clock(Arc::new(clock));
    ledger.execute(Command::apply(governor.document().clone())).unwrap();
    for (command, fields) in [
        ("register_agent", r#"{"agent": "ada"}"#),
        ("register_agent", r#"{"agent": "kid", "parent": "ada"}"#),
        ("authorize", r#"{"agent": "kid", "amount": "20"}"#),
        (
            "grant",
            r#"{"grant": "g", "envelope": "d", "bucket": "bob", "extra": "7", "by": "finance"}"#,
        ),
    ] {
        ledger.execute(Command::from_parts(command, fields).unwrap()).unwrap();
    }
    let mut at_most = |governor: &Governor, tokens: Option<&[&'static str]>, span: &str| {
        let tokens =
            tokens.map(|names| names.iter().map(|name| ((*name).into(), Labels::new())).collect());
        let mut live = Live::read(&mut ledger, tokens).unwrap();
        let question =
            WorstCase { live: Some(&mut live), ..WorstCase::within(span.parse().unwrap()) };
        question.of(&Policy::new(governor, &[])).unwrap().bounds.remove(0).1.at_most
    };
    assert_eq!(at_most(&governor, None, "1h"), None);
    assert_eq!(at_most(&governor, Some(&["ada", "kid"]), "1h"), amount("30"));
    assert_eq!(at_most(&governor, Some(&["ada", "kid", "bob"]), "24h"), amount("194"));
    let required = policy(
        "{name: d, limit: 50, window: day, per: agent}",
        &format!("identity: {{required: true}}\n{ALL}"),
    );
    assert_eq!(at_most(&required, None, "24h"), amount("80"));
}

#[test]
fn a_raised_limit_that_takes_several_teams_to_fill_has_a_witness() {
    let company = |daily: u32, monthly: u32| {
        let envelopes = format!(
            "{{name: one, limit: 500, window: action}}, {{name: team, limit: 1000, window: day, per: team}},
             {{name: vendor, limit: 4000, window: month, per: counterparty}},
             {{name: daily, limit: {daily}, window: day}}, {{name: monthly, limit: {monthly}, window: month}}"
        );
        let rules = rules(
            "{id: eng, when: {team: eng, counterparty: {in: [a, b, c]}}, then: APPROVE},
             {id: ads, when: {team: ads, counterparty: {in: [d, e]}, amount: {lte: 250}}, then: APPROVE},
             {id: petty, when: {team: {in: [eng, ads, ops]}, amount: {lte: 20}}, then: APPROVE}",
        );
        policy(&envelopes, &format!("timezone: America/New_York\n{rules}"))
    };
    let old = company(2500, 20_000);
    for new in [company(3000, 20_000), company(2500, 25_000)] {
        assert!(edit(&old, &new).witness.is_some());
    }
    assert!(external(&old, "24h").set_by.iter().any(|it| it.because.contains("clocks go forward")));
}
