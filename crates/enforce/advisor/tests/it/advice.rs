//! When the advisor is asked, what it is told, and what it costs.

use crate::{provider::says, *};

const REVIEW: &str = r#"{"verdict": "REVIEW", "reason": "a stranger"}"#;

#[test]
fn advice_tightens_is_paid_for_and_replays_with_no_model() {
    for (provider, path) in [("openai", "/v1/chat/completions"), ("anthropic", "/v1/messages")] {
        let setup = setup(POLICY, &format!("provider: {provider}"), says(REVIEW));
        let outcome = setup.pay("10");
        assert_eq!(
            (outcome.verdict, outcome.control.as_str(), outcome.proceed),
            (Verdict::Review, "eiap", false)
        );
        assert_eq!(setup.spent_on_advice(), "0.000120");
        assert!(setup.journal().contains("a stranger"));

        let approved = setup.outlay.execute(Command::approve(&outcome.id, "ann")).unwrap();
        assert!(approved.into_action().unwrap().proceed);
        assert!(setup.home.audit().unwrap().valid);
        let requests = setup.provider.requests();
        assert_eq!(requests.len(), 1);
        assert!(requests[0].0.starts_with(&format!("POST {path} ")), "{}", requests[0].0);
    }
}

#[test]
fn it_is_asked_only_when_that_pays() {
    let setup = setup(POLICY, "", says("APPROVE"));
    assert!(setup.pay("0.01").proceed);
    assert_eq!(setup.pay("40").verdict, Verdict::Reject);
    setup.outlay.authorize(Request::new().amount("10").dry_run()).unwrap();
    assert_eq!(setup.provider.requests().len(), 0);
    for _ in 0..2 {
        assert!(setup.outlay.authorize(Request::new().id("a").amount("10")).unwrap().proceed);
    }
    assert_eq!(setup.provider.requests().len(), 1);
}

#[test]
fn silence_nonsense_and_outages_are_not_run_and_change_nothing() {
    let whole_hold = None;
    for (script, more, cause, cost) in [
        (says("bananas"), "", "not a verdict: bananas", Some("0.000120")),
        (says(""), "", "said nothing", Some("0.000120")),
        (Script::Answers(500, "overloaded"), "", "answered 500: overloaded", Some("0.000000")),
        (Script::Answers(200, "<html>"), "", "not JSON", whole_hold),
        (Script::HangsUp, "", "did not answer", whole_hold),
        (Script::Silent, "timeout: 3s", "in time", whole_hold),
        (Script::Down, "", "did not answer", Some("0.000000")),
        (says("REJECT"), "key_env: OUTLAY_TEST_UNSET_KEY", "is not set", Some("0.000000")),
    ] {
        let setup = setup(POLICY, more, script);
        let outcome = setup.pay("10");
        assert!(outcome.proceed && is_not_run(&outcome), "{cause}");
        let journal = setup.journal();
        assert!(journal.contains(cause), "{cause}: {journal}");
        assert_eq!(journal.contains(r#""estimated":true"#), cost.is_none(), "{cause}");
        assert!(cost.is_none_or(|cost| cost == setup.spent_on_advice()), "{cause}");
    }
}

#[test]
fn with_no_budget_or_no_approval_for_its_cost_it_is_not_asked() {
    for policy in [
        POLICY.replace("limit: 1,", "limit: 0.0001,"),
        POLICY.replace("internal}, then: APPROVE", "internal}, then: REVIEW"),
    ] {
        let setup = setup(&policy, "", says("REJECT"));
        let outcome = setup.pay("10");
        assert!(outcome.proceed && is_not_run(&outcome));
        assert_eq!(setup.provider.requests().len(), 0);
        let reviews = setup.outlay.execute(r#"{"reviews": {}}"#.parse().unwrap()).unwrap();
        assert!(!reviews.to_json().contains("pending"), "{}", reviews.to_json());
    }
}

#[test]
fn other_commands_run_while_it_is_being_asked() {
    let barrier = std::sync::Arc::new(std::sync::Barrier::new(2));
    let setup = setup(POLICY, "", Script::WaitsFor(barrier.clone()));
    std::thread::scope(|scope| {
        let asking = scope.spawn(|| setup.pay("10"));
        while setup.provider.requests().is_empty() && !asking.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        setup.outlay.execute(r#"{"freeze": {}}"#.parse().unwrap()).unwrap();
        assert!(!asking.is_finished());
        barrier.wait();
        assert_eq!(asking.join().unwrap().control, "freeze");
    });
}

fn question(more: &str) -> (String, Json) {
    let setup = setup(POLICY, more, says("APPROVE"));
    let request = r#"{"authorize": {"amount": "250", "id": "TEXT-id", "agent": "TEXT-agent", "run": "TEXT-run",
        "counterparty": "TEXT-who", "resource": "/TEXT-what", "tool": "TEXT-tool", "purpose": "TEXT-why",
        "args": {"TEXT-key": "TEXT-value"}, "claims": [{"text": "TEXT-claim"}]}}"#;
    setup.outlay.execute(request.parse().unwrap()).unwrap();
    let (_, body) = setup.provider.requests().remove(0);
    let json: Json = body.parse().unwrap();
    let content = ["messages", "1", "content"].into_iter().try_fold(&json, Json::step);
    (body, content.unwrap().as_str().unwrap().parse().unwrap())
}

#[test]
fn it_sees_figures_and_their_absence_and_nobodys_text() {
    let (body, case) = question("");
    assert!(!body.to_uppercase().contains("TEXT-"), "{body}");
    assert_eq!(case.get("amount"), Some(&"250".into()));
    let fact = |name| case.get("facts").unwrap().get(name).cloned();
    assert_eq!(fact("roi.ratio"), Some("absent".into()));
    assert_eq!(fact("counterparty.settled"), Some(0u64.into()));
}

#[test]
fn it_sees_the_text_that_the_operator_shares_and_no_other() {
    let (body, case) = question("share: [purpose, Counterparty]");
    assert_eq!(body.matches("TEXT-").count(), 2, "{body}");
    assert_eq!(case.get("untrusted").unwrap().get("purpose"), Some(&"TEXT-why".into()));
}

#[test]
fn a_bad_section_is_refused_at_its_place() {
    let setup = setup(POLICY, "", Script::Down);
    let open = |settings: String| {
        std::fs::write(setup.home.settings_path(), settings).unwrap();
        outlay_advisor::open(&setup.home)
    };
    let start = format!("advisor:\n  upstream: {}\n  model: m\n", setup.provider.url);
    for (rest, expected) in [
        ("", ":3:10: the model \"m\" is unpriced"),
        ("  timout: 1s\n", "did you mean `timeout`"),
        ("  provider: cohere\n", "unknown value \"cohere\""),
        ("  share: [everything]\n", "unknown value \"everything\""),
    ] {
        let error = open([&start, rest].concat()).unwrap_err().message;
        assert!(error.contains(expected), "{error}");
    }
    assert!(open(start + "gateway: {prices: {m: {input: 1, output: 1}}}").unwrap().has_advisor());
}
