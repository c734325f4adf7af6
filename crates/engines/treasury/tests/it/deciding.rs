//! Every limit that can be written bites, and says why.

use crate::{external, read};
use outlay_core_types::{Verdict::*, *};

const DAILY: &str = r#"{"name": "daily", "limit": 10, "window": "day"}"#;
const BURST: &str = r#"{"name": "burst", "count": 3, "window": "60s"}"#;
const CAP: &str = r#"{"name": "cap", "limit": 8, "window": "action"}"#;

fn pay(amount: &str) -> Request {
    Request::new().agent("kid").amount(amount)
}

fn tally(count: u64, amount: &str) -> Tally {
    Tally { count, amount: amount.parse().unwrap() }
}

/// Decides for `kid`, a delegate of `lead` in the team `red`.
fn decide(policy: &str, request: Request, answer: impl FnMut(&Need) -> Tally) -> Opinion {
    let (mut kid, mut lead) = (Agent::new("kid"), Agent::new("lead"));
    (kid.parent, lead.team) = (Some("lead".into()), Some("red".into()));
    let mut standing = Standing::default();
    standing.lineage = vec![kid, lead];
    let action = request.into();
    run_alone(&read(policy).unwrap(), &Case::new(&action, &standing, Timestamp::EPOCH), answer)
}

fn after(spent: Tally, envelopes: &[&str], request: Request) -> Opinion {
    decide(&external(&envelopes.join(",")), request, |_| spent)
}

fn details(opinion: &Opinion) -> Vec<&str> {
    opinion.findings.iter().map(|finding| finding.detail.as_str()).collect()
}

#[test]
fn equality_is_admitted_and_one_unit_more_is_not() {
    let fits = after(tally(2, "2"), &[CAP, DAILY, BURST], pay("8"));
    assert_eq!((fits.verdict(), fits.binding), (None, None));
    assert_eq!(fits.facts.get("budget.ok"), &Reading::Measured(true.into()));
    assert_eq!(fits.envelopes[0].used, None);

    let over = after(tally(3, "2"), &[CAP, DAILY, BURST], pay("8.000001"));
    assert_eq!(over.verdict(), Some(Review));
    assert_eq!(over.facts.get("budget.ok"), &Reading::Measured(false.into()));
    assert!(over.findings.iter().all(|finding| finding.code == "over-limit"));
    assert_eq!(
        details(&over),
        [
            "burst allows 3 actions in any 1m, and has counted 3",
            "8.000001 is more than the 8.000000 that cap allows for one action",
            "8.000001 is more than the 8.000000 left in daily, which allows 10.000000 a day",
        ]
    );
}

#[test]
fn a_free_call_passes_a_spent_budget_but_not_a_spent_count() {
    let zero = r#"{"name": "zero", "limit": 0, "window": "day"}"#;
    assert_eq!(after(tally(1, "13"), &[DAILY, zero], pay("0")).verdict(), None);
    assert_eq!(after(tally(0, "0"), &[zero], pay("0.01")).verdict(), Some(Review));
    assert_eq!(after(tally(3, "0"), &[BURST], pay("0")).verdict(), Some(Review));
}

#[test]
fn an_action_with_no_amount_touches_counts_only() {
    let opinion = after(tally(3, "99"), &[CAP, DAILY, BURST], Request::new().tool("ping"));
    assert_eq!((opinion.envelopes.len(), opinion.binding.as_deref()), (1, Some("burst")));
}

#[test]
fn a_hard_breach_binds_though_a_soft_one_is_tighter() {
    let balance = r#"{"name": "balance", "limit": 20, "window": "lifetime", "hard": true}"#;
    let opinion = after(tally(1, "10"), &[DAILY, balance], pay("10.01"));
    assert_eq!(opinion.verdict(), Some(Reject));
    assert_eq!(opinion.binding.as_deref(), Some("balance"));
    assert_eq!(opinion.findings[0].subject, opinion.binding);
    assert_eq!(opinion.tightest.as_deref(), Some("daily"));
}

#[test]
fn a_count_is_tightest_only_once_used_up() {
    let tightest = |spent| after(spent, &[BURST, CAP, DAILY], pay("1")).tightest.unwrap();
    assert_eq!(tightest(tally(0, "0")), "cap");
    assert_eq!(tightest(tally(2, "4")), "daily");
    assert_eq!(tightest(tally(3, "4")), "burst");
}

#[test]
fn an_internal_breach_is_refused_and_the_channels_share_nothing() {
    let policy = format!(r#"{{"envelopes": {{"internal": [{DAILY}]}}}}"#);
    let verdict =
        |channel| decide(&policy, pay("11").channel(channel), |_| tally(0, "0")).verdict();
    assert_eq!((verdict(Channel::Internal), verdict(Channel::External)), (Some(Reject), None));
}

#[test]
fn each_bucket_bites_and_no_other_does() {
    let request = pay("6").counterparty(" ACME ").run("r1").resource("/a/../b");
    let request = request.target(Resource::new("path", "/c"));
    for (per, buckets) in [
        ("agent", &["kid", "lead"][..]),
        ("team", &["red"]),
        ("counterparty", &["acme"]),
        ("resource", &["/b", "/c"]),
        ("run", &["r1"]),
    ] {
        let envelope = format!(r#"{{"name": "e", "limit": 10, "window": "day", "per": "{per}"}}"#);
        for full in buckets {
            let opinion = decide(&external(&envelope), request.clone(), |need| {
                tally(1, if need.bucket == *full { "6" } else { "0" })
            });
            let read: Vec<&str> = opinion.envelopes.iter().map(|e| e.bucket.as_str()).collect();
            assert_eq!(read, buckets);
            let expected = format!(
                "6.000000 is more than the 4.000000 left for {full} in e, which allows 10.000000 a day"
            );
            assert_eq!(details(&opinion), [expected]);
        }
    }
}

#[test]
fn match_leaves_other_actions_alone() {
    for window in ["action", "day"] {
        let big = format!(
            r#"{{"name": "big", "limit": 0, "window": "{window}", "match": {{"resource": "llm:big-*"}}}}"#
        );
        let ask = |model| after(tally(0, "0"), &[&big, DAILY], pay("1").resource(model));
        assert_eq!(ask("llm:big-1").binding.as_deref(), Some("big"));
        assert_eq!((ask("llm:small").verdict(), ask("llm:small").envelopes.len()), (None, 1));
    }
}

#[test]
fn an_unlisted_asset_is_refused_whatever_the_amount() {
    let ask = |request| after(tally(0, "0"), &[], request);
    assert_eq!(ask(pay("1").asset("usd")).verdict(), None);
    for request in [pay("0"), Request::new()] {
        let opinion = ask(request.asset("BTC"));
        assert_eq!(opinion.verdict(), Some(Reject));
        let expected = "the external channel counts USDC, USD, and BTC is not listed";
        assert_eq!(details(&opinion), [expected]);
    }
    assert_eq!(ask(pay("1").channel(Channel::Internal).asset("USDC")).verdict(), Some(Reject));
    assert_eq!(read("{}").unwrap().asset(&pay("1").into()), "USDC");
}

#[test]
fn tallies_that_do_not_answer_the_needs_fail_closed() {
    let treasury = read(&external(&[DAILY, BURST].join(","))).unwrap();
    let (action, standing) = (pay("0").into(), Standing::default());
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    for count in [0, 1, 3] {
        let opinion = Opinion::of(&treasury, &case, &vec![Tally::default(); count], Approve);
        assert_eq!(opinion.verdict(), Some(Reject));
        assert_eq!(opinion.facts.get("budget.ok"), &Reading::Unknown);
    }
}

#[test]
fn authority_is_earned_by_settling_and_lost_by_disputes() {
    let policy = external(
        r#"{"name": "cap", "limit": 1, "window": "action",
            "earned": [{"settled": 10, "limit": 5}, {"settled": 100, "limit": 25}]}"#,
    );
    let treasury = read(&policy).unwrap();
    let ask = |settled: &str, disputed: &str| {
        decide(&policy, pay("6"), |need| {
            let meter = treasury.meters().iter().find(|meter| meter.id() == need.meter).unwrap();
            match (meter.event(), need.bucket.as_str()) {
                (Event::Settled, "lead") => tally(1, "1000"),
                (Event::Settled, _) => tally(1, settled),
                _ => tally(1, disputed),
            }
        })
    };
    let limit = |settled, disputed| ask(settled, disputed).envelopes[0].limit.to_string();
    assert_eq!(limit("9.999999", "0"), "1.000000");
    assert_eq!(limit("10", "0"), "5.000000");
    assert_eq!(ask("100", "0").verdict(), None);
    assert_eq!(
        details(&ask("100", "0.01")),
        ["6.000000 is more than the 5.000000 that cap allows for one action by kid; \
          it rises to 25.000000 once 100.000000 is settled without dispute"]
    );
}
