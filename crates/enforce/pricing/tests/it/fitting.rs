//! Tighter bounds on the input, and lower caps.

use crate::*;
use outlay_pricing::{Call, Conversations, Prompt};
use std::sync::Arc;

fn call(api: Api, body: &str, earlier: &Conversations) -> Arc<Call> {
    let prompt = Prompt::parse(&api.billed(), body.as_bytes()).unwrap();
    let call =
        Call::new(&prompt, &read_prices(PRICES).unwrap(), &Terms::default(), Default::default());
    Arc::new(call.unwrap().to_be_fitted(&prompt, earlier))
}

fn input_bound(api: Api, body: &str, earlier: &Conversations) -> Option<u64> {
    Some(Quote::new(&call(api, body, earlier), None).ok()?.quantities()["input_tokens"])
}

fn answered(api: Api, body: &str, earlier: &Conversations) {
    let quote = Quote::new(&call(api, body, earlier), Some(2000)).unwrap();
    earlier.remember(
        &quote,
        &quote.bill(200, br#"{"id":"r1","usage":{"input_tokens":1000,"output_tokens":50}}"#),
    );
}

#[test]
fn a_call_is_bounded_by_the_one_that_it_continues_and_by_no_other() {
    let (earlier, long) = (Conversations::default(), "x".repeat(100_000));
    let pdf = r#"{"role":"user","content":[{"type":"document","source":{"type":"file"}}]}"#;
    let marked =
        format!(r#"[{{"type":"text","text":"{long}","cache_control":{{"type":"ephemeral"}}}}]"#);
    let body = |system: &str, first: &str, more: &str| {
        format!(
            r#"{{"model":"m","system":"{system}","messages":[{pdf},{{"role":"user","content":{first}}}{more}]}}"#
        )
    };
    answered(Api::Messages, &body("a", &marked, ""), &earlier);
    let (plain, reply) = (format!("\"{long}\""), r#",{"content":"Hi"}"#);
    assert_eq!(
        input_bound(Api::Messages, &body("a", &plain, reply), &earlier),
        Some(1050 + 16 + 64)
    );
    for other in
        [body("b", &plain, reply), body("a", "\"x\"", reply), body("a", &plain, &format!(",{pdf}"))]
    {
        assert_eq!(input_bound(Api::Messages, &other, &earlier), None);
    }
}

#[test]
fn a_stored_response_is_bounded_by_its_usage() {
    let earlier = Conversations::default();
    answered(Api::Responses, r#"{"model":"m","input":"a"}"#, &earlier);
    let next = r#"{"model":"m","input":"b","previous_response_id":"r1"}"#;
    assert_eq!(input_bound(Api::Responses, next, &earlier), Some(1050 + next.len() as u64 + 64));
    assert_eq!(input_bound(Api::Responses, &next.replace("r1", "r2"), &earlier), None);
}

#[test]
fn a_count_is_asked_for_with_only_the_fields_that_its_route_takes() {
    let earlier = Conversations::default();
    for (api, body, target, sent, answer) in [
        (
            Api::Messages,
            r#"{"model":"m","max_tokens":9,"messages":[]}"#,
            "/v1/messages/count_tokens",
            r#"{"model":"m","messages":[]}"#,
            "input_tokens",
        ),
        (
            Api::Responses,
            r#"{"model":"m","store":false,"input":"a"}"#,
            "/responses/input_tokens",
            r#"{"model":"m","input":"a"}"#,
            "input_tokens",
        ),
        (
            Api::Gemini,
            r#"{"contents":[]}"#,
            "/v1beta/models/m:countTokens",
            r#"{"generateContentRequest":{"contents":[],"model":"models/m"}}"#,
            "totalTokens",
        ),
    ] {
        let call = call(api, body, &earlier);
        assert_eq!(call.counting(body.as_bytes()), Some((target.into(), sent.into())));
        assert_eq!(call.counted(format!(r#"{{"{answer}":1000}}"#).as_bytes()), Some(1074));
        assert_eq!(call.counted(format!(r#"{{"{answer}":0}}"#).as_bytes()), None);
    }
}

#[test]
fn the_cap_is_lowered_to_what_can_be_paid_and_thinking_stays_below_it() {
    let body = r#"{"model":"plain","max_tokens":32000,"thinking":{"type":"enabled","budget_tokens":31999}}"#;
    let quote =
        Quote::new(&call(Api::Messages, body, &Conversations::default()), Some(100)).unwrap();
    let within = |room: &str| quote.lowered(16, 16, |lower| lower.hold() <= usd(room));
    assert!(!within("1").unwrap().is_lowered());
    let expected =
        r#"{"model":"plain","max_tokens":4950,"thinking":{"type":"enabled","budget_tokens":2475}}"#;
    assert_eq!(sent(&within("0.01").unwrap(), body), expected);
    assert!(within("0.002").is_none(), "a budget for thinking is at least 1,024 tokens");
}
