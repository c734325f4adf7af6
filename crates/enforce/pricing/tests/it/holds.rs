//! What is held before a call, and which calls are refused.

use crate::*;

/// The tokens held for, beyond the size of the body: input, then output.
fn bounds(api: Api, body: &str) -> (i64, i64) {
    let args = try_quote(api, body).unwrap().request().args.unwrap();
    let count = |key| args.get(key).unwrap().as_number().unwrap().to_i64().unwrap();
    (count("max_input_tokens") - body.len() as i64, count("max_output_tokens"))
}

#[track_caller]
fn assert_unpriced(api: Api, body: &str, cause: &str) {
    match try_quote(api, body) {
        Err(QuoteError::Unpriced(message)) => assert!(message.contains(cause), "{message}"),
        other => panic!("{body}: {other:?}"),
    }
}

#[test]
fn every_byte_is_held_as_a_token_of_the_dearest_kind() {
    // (31 + 64) × 3.75 + 1000 × 15 millionths.
    assert_eq!(quote(Api::Chat, "m").hold(), usd("0.015357"));
    assert_eq!(try_quote(Api::Chat, r#"{"model":"free"}"#).unwrap().hold(), Amount::ZERO);
}

#[test]
fn a_long_prompt_is_held_at_the_long_rate() {
    let body =
        format!(r#"{{"model":"long","max_output_tokens":1,"input":"{}"}}"#, "x".repeat(300_000));
    assert_eq!(try_quote(Api::Responses, &body).unwrap().hold(), usd("0.600232"));
    let priority = body.replacen('{', r#"{"service_tier":"priority","#, 1);
    assert_unpriced(Api::Responses, &priority, "priority");
}

#[test]
fn output_is_bounded_by_the_larger_cap_for_every_choice() {
    assert_eq!(
        bounds(Api::Chat, r#"{"model":"m","max_tokens":9,"max_completion_tokens":5,"n":3}"#),
        (64, 27)
    );
    assert_eq!(
        bounds(Api::Chat, r#"{"model":"m","max_tokens":9,"prediction":{"content":"abc"}}"#).1,
        26
    );
    assert_eq!(bounds(Api::Messages, r#"{"model":"m","max_tokens":0}"#).1, 0);
    assert_unpriced(Api::Chat, r#"{"model":"plain"}"#, "max_output_tokens");
}

#[test]
fn a_missing_cap_and_the_wish_for_usage_are_added_and_nothing_else_moves() {
    let rewritten = |body: &str| {
        quote_at("openai", Api::Chat, body).unwrap().rewritten(body.as_bytes()).unwrap()
    };
    assert_eq!(
        rewritten(r#"{"model":"m","max_completion_tokens":null,"response_format":{"z": 1.0,"a":2},"stream":true}"#).unwrap(),
        r#"{"model":"m","response_format":{"z": 1.0,"a":2},"stream":true,"stream_options":{"include_usage":true},"max_completion_tokens":8192}"#
    );
    assert_eq!(
        rewritten(
            r#"{"model":"m","max_tokens":1,"stream":true,"stream_options":{"include_usage":true}}"#
        ),
        None
    );
}

#[test]
fn what_the_request_does_not_show_is_held_for() {
    let with = |part: &str| {
        format!(
            r#"{{"model":"long","max_tokens":1,"messages":[{{"role":"user","content":[{part}]}}]}}"#
        )
    };
    let image = r#"{"type":"image","source":{"type":"base64","data":"0123456789"}}"#;
    assert_eq!(bounds(Api::Messages, &with(image)).0, 50_054);
    assert_eq!(
        bounds(Api::Messages, &with(&format!(r#"{{"type":"tool_result","content":[{image}]}}"#))).0,
        50_054
    );
    assert_eq!(
        bounds(Api::Messages, &with(&format!(r#"{{"type":"tool_use","input":{image}}}"#))).0,
        64
    );
    assert_eq!(
        bounds(Api::Messages, r#"{"model":"m","tools":[{"name":"f"},{"type":"bash_20250124"}]}"#).0,
        9280
    );
    for (api, body) in [
        (Api::Messages, with(r#"{"type":"document","source":{"type":"url","url":"u"}}"#)),
        (Api::Chat, with(r#"{"type":"file","file":{"file_id":"f"}}"#)),
        (
            Api::Responses,
            r#"{"model":"long","max_output_tokens":1,"previous_response_id":"r"}"#.into(),
        ),
        (
            Api::Responses,
            r#"{"model":"long","max_output_tokens":1,"input":[{"id":"msg_1"}]}"#.into(),
        ),
    ] {
        assert_eq!(bounds(api, &body).0 + body.len() as i64, 1_000_000);
        assert_unpriced(api, &body.replace("long", "m"), "max_input_tokens");
    }
}

#[test]
fn a_model_matches_by_its_exact_name() {
    for model in ["M", "m ", "m-2", "openai/m"] {
        assert_unpriced(Api::Chat, &format!(r#"{{"model":"{model}"}}"#), "exact name");
    }
    assert_unpriced(Api::Chat, r#"{"model":"tiny","max_tokens":1}"#, "`output`");
}

#[test]
fn paid_features_are_refused_by_name() {
    for (api, member, cause) in [
        (Api::Chat, r#""web_search_options":{}"#, "web_search (`per_1000`)"),
        (Api::Chat, r#""modalities":["text","audio"]"#, "other than text"),
        (
            Api::Chat,
            r#""messages":[{"role":"user","content":[{"type":"input_audio"}]}]"#,
            "input_audio",
        ),
        (Api::Chat, r#""messages":[{"role":"assistant","audio":{"id":"a"}}]"#, "audio"),
        (Api::Chat, r#""service_tier":"priority""#, "priority"),
        (Api::Chat, r#""n_predict":100000"#, "allow_fields"),
        (Api::Chat, r#""MODEL":"dear""#, "MODEL"),
        (Api::Responses, r#""tools":[{"type":"web_search"}]"#, "web_search"),
        (Api::Responses, r#""tools":[{"type":"namespace","tools":[{"type":"mcp"}]}]"#, "mcp"),
        (
            Api::Responses,
            r#""tools":[{"type":"shell","environment":{"type":"container_auto"}}]"#,
            "shell",
        ),
        (
            Api::Responses,
            r#""input":[{"type":"additional_tools","tools":[{"type":"file_search"}]}]"#,
            "file_search",
        ),
        (Api::Responses, r#""background":true"#, "background"),
        (Api::Responses, r#""prompt":{"id":"p"}"#, "stored prompt"),
        (Api::Responses, r#""reasoning":{"mode":"pro"}"#, "reasoning mode"),
        (
            Api::Messages,
            r#""tools":[{"type":"code_execution_20250825"}]"#,
            "code_execution_20250825",
        ),
        (Api::Messages, r#""mcp_servers":[{}]"#, "mcp_servers"),
        (Api::Messages, r#""speed":"fast""#, "fast"),
        (
            Api::Messages,
            r#""context_management":{"edits":[{"type":"compact_20260112"}]}"#,
            "compaction",
        ),
        (
            Api::Messages,
            r#""system":[{"type":"text","cache_control":{"ttl":"1h"}}]"#,
            "cache_write_long",
        ),
    ] {
        assert_unpriced(api, &format!(r#"{{"model":"m",{member}}}"#), cause);
    }
    assert_unpriced(
        Api::Messages,
        r#"{"model":"plain","max_tokens":1,"cache_control":{}}"#,
        "`cache_write`",
    );
}

#[test]
fn the_operator_can_allow_a_field() {
    let mut terms = Terms::default();
    terms.allow_fields.push("n_predict".into());
    let body = br#"{"model":"m","n_predict":5}"#;
    assert!(
        Quote::ceiling(&Api::Chat.billed(), body, &read_prices(PRICES).unwrap(), &terms).is_ok()
    );
}

#[test]
fn a_body_that_could_be_read_in_two_ways_is_invalid() {
    for body in [
        "",
        "[]",
        r#"{"model":"free","model":"m"}"#,
        r#"{"model":["m"]}"#,
        r#"{"model":"m","max_tokens":-1}"#,
        r#"{"model":"m","max_tokens":0}"#,
        r#"{"model":"m","max_tokens":"9"}"#,
        r#"{"model":"m","n":1e40}"#,
        r#"{"model":"m","stream":"true"}"#,
        &"[".repeat(100_000),
    ] {
        assert!(matches!(try_quote(Api::Chat, body), Err(QuoteError::Invalid(_))), "{body:.40}");
    }
}

#[test]
fn a_million_values_are_too_many_but_commas_in_text_are_not_values() {
    let ones = "1,".repeat(1_000_001);
    let error = try_quote(Api::Embeddings, &format!(r#"{{"model":"tiny","input":[{ones}1]}}"#))
        .unwrap_err();
    assert!(error.to_string().contains("more than 1000000"), "{error}");
    assert!(
        try_quote(Api::Embeddings, &format!(r#"{{"model":"tiny","input":"\"{ones}"}}"#)).is_ok()
    );
}
