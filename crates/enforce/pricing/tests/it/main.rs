//! Holds and charges, against sums worked out from the rates.

#![cfg(test)]

mod built_in;
mod charges;
mod fitting;
mod holds;
mod price_file;
mod providers;
mod settings;
mod streams;

use outlay_core_types::{Amount, Json, Setting, SettingError};
use outlay_pricing::{Charge, PriceList, Protocol, Quote, QuoteError, Terms, Upstream};

#[derive(Clone, Copy, Debug)]
enum Api {
    Chat,
    Responses,
    Embeddings,
    Messages,
    Gemini,
}

impl Api {
    fn billed(self) -> outlay_pricing::Api {
        let (protocol, path) = match self {
            Self::Chat => (Protocol::OPENAI, "/v1/chat/completions"),
            Self::Responses => (Protocol::OPENAI, "/v1/responses"),
            Self::Embeddings => (Protocol::OPENAI, "/v1/embeddings"),
            Self::Messages => (Protocol::ANTHROPIC, "/v1/messages"),
            Self::Gemini => (Protocol::GEMINI, "/v1beta/models/m:generateContent"),
        };
        protocol.route("POST", path, "").unwrap().api.unwrap()
    }
}

/// The terms of the provider with this name, and no other settings.
fn terms_of(name: &str) -> Terms {
    Upstream::read(name, None, &Setting::root(&"{}".parse().unwrap()), ".".as_ref()).unwrap().terms
}

fn quote_at(provider: &str, api: Api, body: &str) -> Result<Quote, QuoteError> {
    Quote::ceiling(
        &api.billed(),
        body.as_bytes(),
        &read_prices(PRICES).unwrap(),
        &terms_of(provider),
    )
}

/// What the provider is sent.
fn sent(quote: &Quote, body: &str) -> String {
    quote.rewritten(body.as_bytes()).unwrap().unwrap_or(body.into())
}

const PRICES: &str = r#"{"prices": {
    "m": {"input": 3, "output": 15, "cached_input": 0.30, "cache_write": 3.75, "max_output_tokens": 8192},
    "plain": {"input": 1, "output": 2},
    "long": {"input": 1, "output": 4, "cached_input": 0.1, "max_input_tokens": 1000000,
             "above": {"200000": {"input": 2, "output": 6}}, "tiers": {"priority": {"input": 2, "output": 8}}},
    "rich": {"input": 1, "output": 2, "reasoning": 5, "cache_write": 1.25, "cache_write_long": 2,
             "multipliers": {"fast": 2, "us": 1.1}},
    "tiny": {"input": 0.02},
    "free": {"input": 0, "output": 0}
}}"#;

fn read_prices(section: &str) -> Result<PriceList, SettingError> {
    let section: Json = section.parse().unwrap();
    PriceList::read(
        &Setting::root(&section),
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests").as_ref(),
    )
}

fn try_quote(api: Api, body: &str) -> Result<Quote, QuoteError> {
    Quote::ceiling(&api.billed(), body.as_bytes(), &read_prices(PRICES).unwrap(), &Terms::default())
}

/// A quote for a call to `model` with no prompt and at most 1,000 tokens of output.
fn quote(api: Api, model: &str) -> Quote {
    let cap = match api {
        Api::Responses => r#","max_output_tokens":1000"#,
        Api::Embeddings => "",
        _ => r#","max_tokens":1000"#,
    };
    try_quote(api, &format!(r#"{{"model":"{model}"{cap}}}"#)).unwrap()
}

fn usd(text: &str) -> Amount {
    text.parse().unwrap()
}

fn reported(text: &str) -> Charge {
    Charge::Reported(usd(text))
}
