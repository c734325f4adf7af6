//! LiteLLM's format as a price list.

use crate::*;

fn from_file(section: &str, prefix: &str, members: &str) -> Result<Quote, QuoteError> {
    let mut terms = Terms::default();
    terms.price_prefix = prefix.into();
    Quote::ceiling(
        &Api::Chat.billed(),
        format!("{{{members}}}").as_bytes(),
        &read_prices(section).unwrap(),
        &terms,
    )
}

const FILE: &str = r#"{"price_file": "prices.json"}"#;

fn cost(quote: &Quote, tier: &str, input: u64, output: u64) -> Charge {
    let answer = format!(
        r#"{{"service_tier":"{tier}","usage":{{"prompt_tokens":{input},"completion_tokens":{output}}}}}"#
    );
    quote.bill(200, answer.as_bytes()).charge
}

#[test]
fn rates_are_read_as_decimals_with_their_steps_and_tiers() {
    for (prefix, model) in [("", "acme/big"), ("acme/", "big"), ("", "latest")] {
        let quote = from_file(FILE, prefix, &format!(r#""model":"{model}""#)).unwrap();
        assert_eq!(sent(&quote, "{}"), "{}");
        assert_eq!(cost(&quote, "default", 64_000, 1_000_000), reported("2.035"));
        assert_eq!(cost(&quote, "default", 300_000, 1_000), reported("0.603"));
        assert_eq!(cost(&quote, "priority", 1_000, 1_000), reported("0.012"));
    }
    let ranged = from_file(FILE, "", r#""model":"ranged""#).unwrap();
    assert_eq!(cost(&ranged, "auto", 1_000, 10), reported("0.001010"));
    assert_eq!(cost(&ranged, "auto", 2_000, 10), reported("0.006050"));
}

#[test]
fn a_row_that_does_not_give_the_whole_price_is_never_free() {
    for (model, cause) in [
        ("sample_spec", "not in the price list"),
        ("big", "not in the price list"),
        ("embedder", "`output`"),
        ("painter", "image_generation"),
        ("singer", "output_cost_per_image"),
        ("big-search", "each search"),
        ("negative", "-0.000001"),
        ("vanishing", "input_cost_per_token"),
        ("blank", "has no input_cost_per_token"),
        ("twice", "twice"),
    ] {
        let error =
            from_file(FILE, "", &format!(r#""model":"{model}","max_tokens":1"#)).unwrap_err();
        assert!(matches!(&error, QuoteError::Unpriced(text) if text.contains(cause)), "{error}");
    }
}

#[test]
fn a_long_cache_write_below_the_plain_rate_is_not_believed() {
    let error = from_file(FILE, "", r#""model":"latest","prompt_cache_options":{"ttl":"12h"}"#)
        .unwrap_err();
    assert!(error.to_string().contains("cache_write_long"), "{error}");
}

#[test]
fn the_operators_price_wins() {
    let section =
        r#"{"price_file": "prices.json", "prices": {"latest": {"input": 0, "output": 0}}}"#;
    assert_eq!(from_file(section, "", r#""model":"latest""#).unwrap().hold(), Amount::ZERO);
}
