//! What a whole answer costs.

use crate::*;
use proptest::{prelude::*, test_runner::RngSeed};

fn charge(api: Api, model: &str, usage: &str) -> Charge {
    quote(api, model).bill(200, format!(r#"{{"usage":{usage}}}"#).as_bytes()).charge
}

#[test]
fn the_same_call_costs_the_same_through_each_provider() {
    // 100 × 3 + 50 × 0.30 + 20 × 3.75 + 10 × 15 millionths.
    for (api, usage) in [
        (
            Api::Chat,
            r#"{"prompt_tokens":170,"completion_tokens":10,"prompt_tokens_details":{"cached_tokens":50,"cache_write_tokens":20}}"#,
        ),
        (
            Api::Responses,
            r#"{"input_tokens":170,"output_tokens":10,"input_tokens_details":{"cached_tokens":50,"cache_write_tokens":20}}"#,
        ),
        (
            Api::Messages,
            r#"{"input_tokens":100,"output_tokens":10,"cache_read_input_tokens":50,"cache_creation_input_tokens":20}"#,
        ),
    ] {
        assert_eq!(charge(api, "m", usage), reported("0.000540"), "{api:?}");
    }
}

#[test]
fn reasoning_is_part_of_the_output_and_is_counted_once() {
    let inside = r#"{"prompt_tokens":10,"completion_tokens":100,"total_tokens":110,"completion_tokens_details":{"reasoning_tokens":60}}"#;
    assert_eq!(charge(Api::Chat, "plain", inside), reported("0.000210"));
    assert_eq!(charge(Api::Chat, "rich", inside), reported("0.000390"));
    let in_total_alone = inside.replace(":100,", ":40,");
    assert_eq!(charge(Api::Chat, "rich", &in_total_alone), reported("0.000390"));
}

#[test]
fn a_call_is_rounded_up_once_and_is_never_free() {
    assert_eq!(charge(Api::Embeddings, "tiny", r#"{"prompt_tokens":1}"#), reported("0.000001"));
    assert_eq!(charge(Api::Embeddings, "tiny", r#"{"prompt_tokens":51}"#), reported("0.000002"));
    // 0.30 + 3 × 3.75 is 11.55. Rounding each kind would give 13.
    let usage = r#"{"input_tokens":0,"output_tokens":0,"cache_read_input_tokens":1,"cache_creation_input_tokens":3}"#;
    assert_eq!(charge(Api::Messages, "m", usage), reported("0.000012"));
}

#[test]
fn a_long_prompt_takes_the_higher_rates_for_the_whole_call() {
    let usage = |fresh| {
        format!(
            r#"{{"input_tokens":{fresh},"cache_read_input_tokens":100000,"output_tokens":1000}}"#
        )
    };
    assert_eq!(charge(Api::Messages, "long", &usage(100_000)), reported("0.114"));
    assert_eq!(charge(Api::Messages, "long", &usage(100_001)), reported("0.226002"));
}

#[test]
fn the_tier_speed_and_region_that_were_served_set_the_price() {
    let answer =
        br#"{"service_tier":"priority","usage":{"prompt_tokens":10,"completion_tokens":10}}"#;
    assert_eq!(quote(Api::Chat, "long").bill(200, answer).charge, reported("0.000100"));
    assert_eq!(
        quote(Api::Chat, "plain").bill(200, answer).charge,
        quote(Api::Chat, "plain").unknown()
    );
    let usage = r#"{"input_tokens":100,"output_tokens":0,"speed":"fast","inference_geo":"us",
        "cache_creation_input_tokens":300,"cache_creation":{"ephemeral_1h_input_tokens":100}}"#;
    assert_eq!(charge(Api::Messages, "rich", usage), reported("0.001210"));
}

#[test]
fn usage_that_cannot_be_believed_or_priced_costs_the_whole_hold() {
    for usage in [
        "null",
        "{}",
        r#"{"prompt_tokens":5}"#,
        r#"{"prompt_tokens":0,"completion_tokens":0}"#,
        r#"{"prompt_tokens":-5,"completion_tokens":1}"#,
        r#"{"prompt_tokens":"5","completion_tokens":1}"#,
        r#"{"prompt_tokens":5,"completion_tokens":1.5}"#,
        r#"{"prompt_tokens":5,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":6}}"#,
        r#"{"prompt_tokens":5,"completion_tokens":1,"prompt_tokens_details":{"audio_tokens":2}}"#,
        "not json",
    ] {
        assert_eq!(
            charge(Api::Chat, "m", usage),
            Charge::Estimate(quote(Api::Chat, "m").hold()),
            "{usage}"
        );
    }
}

#[test]
fn a_refusal_costs_nothing_but_a_proxys_time_out_may() {
    let quote = quote(Api::Chat, "m");
    for status in [307, 400, 401, 429, 500, 503, 529] {
        assert_eq!(quote.bill(status, b"{}").charge, Charge::Nothing);
    }
    assert_eq!(quote.bill(504, b"").charge, quote.unknown());
}

#[test]
fn the_largest_counts_do_not_overflow() {
    let usage = format!(r#"{{"input_tokens":{0},"output_tokens":{0},"speed":"fast"}}"#, u64::MAX);
    assert_eq!(charge(Api::Messages, "rich", &usage), reported("110680464442257.309690"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

    #[test]
    fn no_usage_within_the_request_costs_more_than_the_hold(
        model in prop::sample::select(vec!["m", "plain", "long", "rich"]),
        bytes in 1..300_000u64,
        cap in 1..10_000u64,
        (cached, written, thought) in (0..=50u64, 0..=50u64, 0..=100u64),
    ) {
        let body = format!(r#"{{"model":"{model}","max_output_tokens":{cap},"input":"{}"}}"#, "x".repeat(bytes as usize));
        let quote = try_quote(Api::Responses, &body).unwrap();
        let answer = format!(
            r#"{{"usage":{{"input_tokens":{bytes},"output_tokens":{cap},"output_tokens_details":{{"reasoning_tokens":{}}},
                "input_tokens_details":{{"cached_tokens":{},"cache_write_tokens":{}}}}}}}"#,
            cap * thought / 100, bytes * cached / 100, bytes * written / 100,
        );
        let charge = quote.bill(200, answer.as_bytes()).charge;
        prop_assert!(matches!(charge, Charge::Reported(cost) if cost <= quote.hold()), "{charge:?}");
    }
}
