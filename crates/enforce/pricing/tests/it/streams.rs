//! What a streamed answer costs, and what the caller sees of it.

use crate::*;
use outlay_pricing::Stream;

const CHAT: &str = "data: {\"id\":\"c\",\"choices\":[{\"delta\":{\"content\":\"é\"}}],\"usage\":null}\n\n\
    : keep-alive\n\n\
    data: {\"choices\":[],\"usage\":{\"prompt_tokens\":10,\"completion_tokens\":1000}}\n\n\
    data: [DONE]\n\n";
const MESSAGES: &str = "event: message_start\n\
    data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":10,\"output_tokens\":1}}}\n\n\
    event: message_delta\n\
    data: {\"type\":\"message_delta\",\"usage\":{\"input_tokens\":null,\"output_tokens\":1000}}\n\n\
    event: message_stop\ndata: {\"type\":\"message_stop\"}\n\n";
const RESPONSES: &str = "data: {\"type\":\"response.created\",\"response\":{\"usage\":null}}\n\n\
    data: {\"type\":\"response.incomplete\",\n\
    data: \"response\":{\"usage\":{\"input_tokens\":10,\"output_tokens\":1000}}}\n\n";

fn meter(quote: &Quote, text: &str, piece: usize) -> (String, Charge, bool) {
    let mut stream = Stream::new(quote);
    let mut seen: Vec<u8> =
        text.as_bytes().chunks(piece).flat_map(|bytes| stream.push(bytes)).collect();
    seen.extend(stream.finish());
    (String::from_utf8_lossy(&seen).into(), stream.bill().charge, stream.has_ended())
}

#[test]
fn a_stream_passes_unchanged_and_is_charged_however_it_is_cut_into_pieces() {
    for (api, text) in [(Api::Chat, CHAT), (Api::Messages, MESSAGES), (Api::Responses, RESPONSES)] {
        for line_end in ["\n", "\r\n", "\r"] {
            let text = text.replace('\n', line_end);
            for piece in [1, 2, 7, 1000] {
                assert_eq!(
                    meter(&quote(api, "m"), &text, piece),
                    (text.clone(), reported("0.015030"), true)
                );
            }
        }
    }
}

#[test]
fn usage_that_only_we_asked_for_is_charged_and_not_shown() {
    let quote = try_quote(Api::Chat, r#"{"model":"m","stream":true}"#).unwrap();
    let seen = "data: {\"id\":\"c\",\"choices\":[{\"delta\":{\"content\":\"é\"}}]}\n\n: keep-alive\n\ndata: [DONE]\n\n";
    assert_eq!(meter(&quote, CHAT, 3), (seen.into(), reported("0.015030"), true));
}

#[test]
fn a_stream_that_stops_before_its_final_count_costs_the_whole_hold() {
    let running_count =
        "data: {\"choices\":[{}],\"usage\":{\"prompt_tokens\":1,\"completion_tokens\":1}}\n\n";
    let first_event = |text: &'static str| text.split_inclusive("\n\n").next().unwrap();
    for (api, text) in [
        (Api::Chat, ""),
        (Api::Chat, "data: [DONE]\n\n"),
        (Api::Chat, running_count),
        (Api::Messages, first_event(MESSAGES)),
        (Api::Responses, first_event(RESPONSES)),
    ] {
        let quote = quote(api, "m");
        assert_eq!(meter(&quote, text, 5).1, Charge::Estimate(quote.hold()), "{text}");
    }
}

#[test]
fn an_error_before_any_output_costs_at_most_the_input_that_was_reported() {
    let error =
        "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n";
    let failed = "data: {\"type\":\"response.failed\",\"response\":{\"error\":{\"code\":\"rate_limit_exceeded\"},\"output\":[],\"usage\":null}}\n\n";
    let role = "data: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n";
    let first = |text: &'static str| text.split_inclusive("\n\n").next().unwrap();
    for (api, start, output, end, early) in [
        (
            Api::Messages,
            first(MESSAGES),
            "data: {\"type\":\"content_block_delta\"}\n\n",
            error,
            reported("0.000030"),
        ),
        (
            Api::Responses,
            first(RESPONSES),
            "data: {\"type\":\"response.output_text.delta\"}\n\n",
            failed,
            Charge::Nothing,
        ),
        (Api::Chat, role, first(CHAT), error, Charge::Nothing),
    ] {
        let quote = quote(api, "m");
        assert_eq!(meter(&quote, end, 9).1, Charge::Nothing);
        assert_eq!(meter(&quote, &[start, end].concat(), 9).1, early);
        assert_eq!(meter(&quote, &[start, output, end].concat(), 9).1, quote.unknown());
    }
}

#[test]
fn a_refusal_is_billed_as_anthropics_manual_says() {
    for (details, output, expected) in [
        ("null", "", "0"),
        (r#"{"category":"cyber"}"#, "", "0"),
        (r#"{"category":"bio"}"#, "", "0.000030"),
        (r#"{"category":"newer"}"#, "", "0.000030"),
        ("null", "data: {\"type\":\"content_block_delta\"}\n\n", "0.000030"),
    ] {
        let stop = format!(r#""stop_reason":"refusal","stop_details":{details}"#);
        let start = MESSAGES.split_inclusive("\n\n").next().unwrap();
        let text = format!(
            "{start}{output}data: {{\"type\":\"message_delta\",\"delta\":{{{stop}}},\"usage\":{{\"output_tokens\":0}}}}\n\n"
        );
        let quote = quote(Api::Messages, "m");
        assert_eq!(meter(&quote, &text, 9).1, reported(expected), "{text}");
        let content = if output.is_empty() { "[]" } else { "[{}]" };
        let whole = format!(
            r#"{{{stop},"content":{content},"usage":{{"input_tokens":10,"output_tokens":0}}}}"#
        );
        assert_eq!(quote.bill(200, whole.as_bytes()).charge, reported(expected));
    }
}

#[test]
fn half_a_surrogate_pair_is_passed_on_both_ways() {
    let body =
        r#"{"model":"m","stream":true,"messages":[{"content":"\ud83d\ude00 \\ud83d \ud83d"}]}"#;
    let quote = try_quote(Api::Chat, body).unwrap();
    assert!(sent(&quote, body).contains(r#""\ud83d\ude00 \\ud83d \ud83d""#));
    let choices = r#""choices":[{"delta":{"content":"cut \ud83d"}}]"#;
    let text = format!(
        "data: {{{choices},\"usage\":{{\"prompt_tokens\":10,\"completion_tokens\":1000}}}}\n\ndata: [DONE]\n\n"
    );
    let seen = format!("data: {{{choices}}}\n\ndata: [DONE]\n\n");
    assert_eq!(meter(&quote, &text, 7), (seen, reported("0.015030"), true));
}

#[test]
fn groq_and_gemini_report_usage_in_places_of_their_own() {
    let groq = "data: {\"choices\":[{}],\"x_groq\":{\"usage\":{\"prompt_tokens\":10,\"completion_tokens\":1000}}}\n\ndata: [DONE]\n\n";
    assert_eq!(meter(&quote(Api::Chat, "m"), groq, 7).1, reported("0.015030"));
    let chunk = |candidate: &str, thoughts: u64| {
        let usage = format!(
            r#""promptTokenCount":110,"cachedContentTokenCount":100,"candidatesTokenCount":400,"thoughtsTokenCount":{thoughts}"#
        );
        format!("data: {{\"candidates\":[{{{candidate}}}],\"usageMetadata\":{{{usage}}}}}\r\n\r\n")
    };
    let (quote, start) = (quote(Api::Gemini, "m"), chunk(r#""content":{}"#, 1));
    assert_eq!(meter(&quote, &start, 7).1, quote.unknown());
    assert_eq!(
        meter(&quote, &(start + &chunk(r#""finishReason":"STOP""#, 600)), 7).1,
        reported("0.015060")
    );
}
