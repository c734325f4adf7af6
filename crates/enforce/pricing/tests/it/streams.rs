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
fn an_error_is_free_only_when_it_is_all_that_came() {
    let error =
        "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n";
    let quote = quote(Api::Messages, "m");
    assert_eq!(meter(&quote, error, 9).1, Charge::Nothing);
    let late = [MESSAGES.split_inclusive("\n\n").next().unwrap(), error].concat();
    assert_eq!(meter(&quote, &late, 9).1, quote.unknown());
}
