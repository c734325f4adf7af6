//! How providers differ: routes, caps, reports of usage, and the tools that they run.

use crate::*;

#[test]
fn no_other_spelling_of_a_route_reaches_the_provider() {
    let target = |protocol: Protocol, line: &str| {
        let (method, url) = line.split_once(' ').unwrap();
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        protocol.route(method, path, query).map(|route| (route.target, route.api.is_some()))
    };
    for (protocol, line, expected, is_billed) in [
        (Protocol::ANTHROPIC, "POST /v1/messages?beta=true", "/v1/messages?beta=true", true),
        (Protocol::OPENAI, "GET /v1/models/acme/chat-7b", "/models/acme/chat-7b", false),
        (Protocol::OPENAI, "GET /v1/models/acme%2Fchat-7b", "/models/acme%2Fchat-7b", false),
        (Protocol::OPENAI, "POST /v1/responses/input_tokens", "/responses/input_tokens", false),
        (Protocol::AZURE, "POST /v1/responses", "/openai/v1/responses", true),
        (
            Protocol::AZURE,
            "POST /openai/responses?api-version=preview",
            "/openai/responses?api-version=preview",
            true,
        ),
        (
            Protocol::GEMINI,
            "POST /v1beta/models/m:countTokens",
            "/v1beta/models/m:countTokens",
            false,
        ),
    ] {
        assert_eq!(target(protocol, line), Some((expected.into(), is_billed)), "{line}");
    }
    for line in [
        "GET /v1/chat/completions",
        "POST /v1/chat/completions/",
        "POST /v1/chat/completions?model=dear",
        "POST /v1/v1/messages",
        "POST /v1/responses/compact",
        "POST /v1/models",
        "DELETE /v1/models/m",
        "GET /v1/models/..",
        "GET /v1/models/m/../../files",
        "GET /v1/models/m%2f..%2f..%2ffiles",
        "GET /v1/modelsx",
        "POST /openai/deployments/../chat/completions",
        "POST /v1beta/models/m:batchGenerateContent",
        "POST /v1beta/models/m:streamGenerateContent",
    ] {
        for protocol in [Protocol::OPENAI, Protocol::ANTHROPIC, Protocol::AZURE, Protocol::GEMINI] {
            assert_eq!(target(protocol, line), None, "{protocol:?} {line}");
        }
    }
}

#[test]
fn each_preset_gets_the_edits_that_it_reads() {
    const USAGE: &str = r#","stream_options":{"include_usage":true}"#;
    for (provider, usage, cap) in [
        ("openai", USAGE, "max_completion_tokens"),
        ("groq", USAGE, "max_completion_tokens"),
        ("vllm", USAGE, "max_completion_tokens"),
        ("openrouter", "", "max_completion_tokens"),
        ("deepseek", USAGE, "max_tokens"),
        ("ollama", USAGE, "max_tokens"),
        ("mistral", "", "max_tokens"),
    ] {
        let body = r#"{"model":"m","stream":true}"#;
        let expected = format!(r#"{{"model":"m","stream":true{usage},"{cap}":8192}}"#);
        assert_eq!(sent(&quote_at(provider, Api::Chat, body).unwrap(), body), expected);
    }
    let body = r#"{"model":"m","max_completion_tokens":7}"#;
    assert!(
        sent(&quote_at("ollama", Api::Chat, body).unwrap(), body).contains(r#""max_tokens":7"#)
    );
    let body = r#"{"generation_config":{"response_schema":{"z":1,"a":2}}}"#;
    let expected =
        r#"{"generation_config":{"response_schema":{"z":1,"a":2},"maxOutputTokens":8192}}"#;
    assert_eq!(sent(&try_quote(Api::Gemini, body).unwrap(), body), expected);
}

#[test]
fn an_unknown_server_gets_both_caps_and_keeps_one_whatever_it_refuses() {
    let body = r#"{"model":"m","stream":true}"#;
    let mut quote = try_quote(Api::Chat, body).unwrap();
    assert!(sent(&quote, body).ends_with(r#""max_completion_tokens":8192,"max_tokens":8192}"#));
    assert!(
        quote
            .amended_after(500, b"max_tokens")
            .or(quote.amended_after(400, b"bad prompt"))
            .is_none()
    );
    for refusal in [
        "stream_options: not permitted",
        "use max_tokens? No: max_completion_tokens",
        "max_completion_tokens is too large",
    ] {
        quote = quote.amended_after(422, refusal.as_bytes()).unwrap();
    }
    assert_eq!(sent(&quote, body), r#"{"model":"m","stream":true,"max_completion_tokens":4096}"#);
    assert!(quote.amended_after(400, b"max_completion_tokens").is_none());
}

#[test]
fn usage_is_read_where_each_provider_puts_it() {
    let prices =
        read_prices(r#"{"prices": {"m": {"input": 1, "output": 10, "cached_input": 0.02}}}"#)
            .unwrap();
    for (terms, more, expected) in [
        (terms_of("deepseek"), r#""prompt_cache_hit_tokens":99000"#, "0.00398"),
        (terms_of("openrouter"), r#""cost":0.033"#, "0.033"),
        (
            terms_of("openrouter"),
            r#""cost":0.001,"is_byok":true,"cost_details":{"upstream_inference_cost":0.02}"#,
            "0.021",
        ),
        (Terms::default(), r#""cost":0.30000000000000004"#, "0.3"),
        (Terms::default(), r#""cost":0"#, "0.101"),
    ] {
        let quote = Quote::ceiling(
            &Api::Chat.billed(),
            br#"{"model":"m","max_tokens":9}"#,
            &prices,
            &terms,
        );
        let answer =
            format!(r#"{{"usage":{{"prompt_tokens":100000,"completion_tokens":100,{more}}}}}"#);
        assert_eq!(
            quote.unwrap().bill(200, answer.as_bytes()).charge,
            reported(expected),
            "{more}"
        );
    }
}

#[test]
fn a_prompt_of_no_tokens_is_estimated_at_its_bound() {
    let body = format!(
        r#"{{"model":"plain","max_output_tokens":1000,"input":"{}"}}"#,
        "word ".repeat(20_000)
    );
    let bill = try_quote(Api::Responses, &body)
        .unwrap()
        .bill(200, br#"{"usage":{"input_tokens":0,"output_tokens":10}}"#);
    let millionths = body.len() as u128 + 64 + 2 * 10;
    assert_eq!(bill.charge, Charge::Estimate(Amount::from_atomic(millionths).unwrap()));
}

#[test]
fn a_search_gets_a_bound_and_is_charged_by_its_uses() {
    let searched = r#"{"type":"web_search_call","action":{"type":"search"}}"#;
    let opened = r#"{"type":"web_search_call","action":{"type":"open_page"}}"#;
    for (provider, api, tool, bound, answer) in [
        ("openai", Api::Responses, "web_search", r#""max_tool_calls":5"#,
         format!(r#"{{"output":[{searched},{opened},{searched}],"usage":{{"input_tokens":100,"output_tokens":0}}}}"#)),
        ("anthropic", Api::Messages, "web_search_20250305", r#""max_uses":5"#,
         r#"{"usage":{"input_tokens":100,"output_tokens":0,"server_tool_use":{"web_search_requests":2}}}"#.into()),
    ] {
        let body = format!(r#"{{"model":"m","tools":[{{"name":"own"}},{{"type":"{tool}"}}]}}"#);
        let quote = quote_at(provider, api, &body).unwrap();
        assert!(sent(&quote, &body).contains(bound));
        assert!(sent(&quote.least(16), &body).contains(&bound.replace('5', "1")));
        assert!(quote.hold() > usd("0.65"), "five fees and five lots of results");
        assert_eq!(quote.bill(200, answer.as_bytes()).charge, reported("0.0203"));
    }
}

#[test]
fn a_field_that_is_new_to_us_passes_unless_the_operator_says_otherwise() {
    let body = r#"{"model":"m","safeguards":{},"client_metadata":{},"next_years":1,"tools":[{"type":"tool_search_tool_bm25_20251119"}]}"#;
    for api in [Api::Responses, Api::Messages] {
        assert!(try_quote(api, body).is_ok());
    }
    let strict = r#"{"refuse_unknown_fields": true}"#.parse().unwrap();
    let terms =
        Upstream::read("anthropic", None, &Setting::root(&strict), ".".as_ref()).unwrap().terms;
    assert!(
        Quote::ceiling(
            &Api::Messages.billed(),
            body.as_bytes(),
            &read_prices(PRICES).unwrap(),
            &terms
        )
        .is_err()
    );
}
