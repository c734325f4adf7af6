//! The intent engine, run alone.
#![cfg(test)]

use outlay_core_types::{Verdict::*, *};
use outlay_intent::Intents;

const NOW: &str = "2026-03-02T09:00:00Z";

fn intent(name: &str, agent: &str, fields: &str) -> Intent {
    let mut intent: Intent = format!("{{{fields}}}").parse::<Json>().unwrap().decode().unwrap();
    (intent.intent, intent.agent) = (Name::new(name), Name::new(agent));
    intent
}

fn pay(amount: &str) -> Request {
    Request::new().amount(amount)
}

/// Judges for `kid`, a delegate of `lead`. An intent named `used` has used 1.50, others nothing.
fn judge(intents: &[Intent], request: Request) -> Opinion {
    let mut kid = Agent::new("kid");
    kid.parent = Some("lead".into());
    let mut standing = Standing::default();
    (standing.lineage, standing.intents) = (vec![kid, Agent::new("lead")], intents.into());
    let action = request.agent("kid").into();
    run_alone(&Intents::default(), &Case::new(&action, &standing, NOW.parse().unwrap()), |need| {
        assert_eq!(need.since, Timestamp::EPOCH);
        Tally { count: 1, amount: if need.bucket == "used" { "1.5" } else { "0" }.parse().unwrap() }
    })
}

fn codes(opinion: &Opinion) -> Vec<(Verdict, &str)> {
    opinion.findings.iter().map(|found| (found.verdict.unwrap(), found.code.as_str())).collect()
}

#[test]
fn with_no_intent_on_the_channel_there_is_no_opinion() {
    for intents in [vec![], vec![intent("i", "kid", r#""channel": "internal", "revoked": true"#)]] {
        let opinion = judge(&intents, pay("5"));
        assert_eq!((opinion.verdict(), opinion.intents.len()), (None, 0));
        assert_eq!(opinion.facts.get("intent.declared"), &Reading::Measured(false.into()));
    }
}

#[test]
fn each_term_binds_the_agent_and_its_delegates() {
    let (market, total) = (r#""resources": ["/market/*"]"#, r#""total": "2.000000""#);
    let both = pay("1").resource("/market/a").target(Resource::inferred("/bank"));
    for (fields, request, expected) in [
        (r#""revoked": true"#, Request::new(), Some((Reject, "revoked"))),
        (r#""expires": "2026-03-02T09:00:00Z""#, pay("1"), Some((Reject, "expired"))),
        (r#""expires": "2026-03-02T09:00:00.000001Z""#, pay("1"), None),
        (r#""asset": "USDC""#, pay("1").asset("usdc"), None),
        (r#""asset": "USDC""#, pay("1").asset("USD"), Some((Reject, "wrong-asset"))),
        (r#""asset": "USDC""#, Request::new(), None),
        (r#""max_amount": "1.000000""#, pay("1"), None),
        (r#""max_amount": "1.000000""#, pay("1.000001"), Some((Reject, "over-max-amount"))),
        (total, pay("0.5"), None),
        (total, pay("0.500001"), Some((Reject, "over-total"))),
        (r#""total": "1.000000""#, pay("0"), None),
        (market, pay("1").resource("/market/a"), None),
        (market, pay("1"), Some((Review, "outside-resources"))),
        (market, both, Some((Review, "outside-resources"))),
        (&format!("{market}, {total}"), pay("1"), Some((Reject, "over-total"))),
    ] {
        for owner in ["kid", "lead"] {
            let opinion = judge(&[intent("used", owner, fields)], request.clone());
            assert_eq!(codes(&opinion), Vec::from_iter(expected), "{fields} {request:?}");
            assert_eq!(opinion.intents, ["used"]);
            assert_eq!(opinion.facts.get("intent.declared"), &Reading::Measured(true.into()));
        }
    }
}

#[test]
fn the_most_lenient_intent_is_charged_and_the_oldest_of_equals() {
    let intents = [
        intent("gone", "kid", r#""revoked": true, "total": "9.000000""#),
        intent("used", "kid", r#""total": "2.000000""#),
        intent("narrow", "kid", r#""total": "3.000000", "resources": ["/market/*"]"#),
        intent("small", "kid", r#""total": "1.000000""#),
    ];
    for (amount, charged, verdict) in [
        ("0.5", "used", None),
        ("1", "small", None),
        ("2", "narrow", Some(Review)),
        ("4", "used", Some(Reject)),
    ] {
        let opinion = judge(&intents, pay(amount));
        assert_eq!((opinion.verdict(), opinion.intents), (verdict, vec![charged.into()]));
    }
    assert_eq!(
        judge(&intents, pay("1").intent("used")).findings[0].detail,
        "the intent used of kid has 0.500000 left of 2.000000, and this is 1.000000"
    );
}

#[test]
fn naming_an_intent_at_one_level_escapes_none_at_another() {
    let intents = [
        intent("own", "kid", r#""max_amount": "3.000000""#),
        intent("first", "lead", r#""max_amount": "1.000000""#),
        intent("second", "lead", r#""max_amount": "2.000000""#),
        intent("third", "lead", r#""max_amount": "9.000000""#),
    ];
    assert_eq!(judge(&intents, pay("1")).intents, ["own", "first"]);
    assert_eq!(judge(&intents, pay("1").intent("second")).intents, ["own", "second"]);
    let refuser = |intents, request| judge(intents, request).findings[0].subject.clone().unwrap();
    assert_eq!(refuser(&intents, pay("4").intent("third")), "own");
    assert_eq!(refuser(&intents[..2], pay("2").intent("own")), "first");
}

#[test]
fn an_intent_that_cannot_be_named_is_refused_and_not_charged() {
    let intents =
        [intent("theirs", "other", ""), intent("inner", "kid", r#""channel": "internal""#)];
    for (name, code) in
        [("nope", "unknown-intent"), ("theirs", "not-own-intent"), ("inner", "wrong-channel")]
    {
        let opinion = judge(&intents, pay("1").intent(name));
        assert_eq!(codes(&opinion), [(Reject, code)]);
        assert!(opinion.intents.is_empty());
    }
    assert_eq!(codes(&judge(&[], pay("1").intent("nope"))), [(Reject, "unknown-intent")]);
}

#[test]
fn a_missing_tally_fails_closed() {
    let mut standing = Standing::default();
    standing.intents = vec![intent("i", "default", r#""total": "2.000000""#)];
    let action = pay("1").into();
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    let opinion = Opinion::of(&Intents::default(), &case, &[], Approve);
    assert_eq!(codes(&opinion), [(Reject, "unknown-usage")]);
}
