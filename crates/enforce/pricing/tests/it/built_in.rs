//! The built-in prices, their update, and what stands before and after them.

use crate::*;
use outlay_pricing::Catalog;

const FEED: &str = r#"[{"id": "openai", "models": [
    {"id": "dated", "match": {"and": [{"starts_with": "Dated"}, {"regex": "^(?!.*-tts)"}]}, "context_window": 1000, "prices": [
        {"prices": {"input_mtok": 0.1, "output_mtok": 1}},
        {"constraint": {"start_date": "2030-06-01"}, "prices": {"input_mtok": {"base": 0.30000000000000004, "tiers": [{"start": 500, "price": 3}]}, "output_mtok": 1}},
        {"constraint": {"start_time": "23:00:00Z", "end_time": "01:00:00Z"}, "prices": {"input_mtok": 7, "output_mtok": 1}}]},
    {"id": "blank", "match": {"equals": "blank"}, "prices": {}},
    {"id": "hourly", "match": {"equals": "hourly"}, "prices": {"input_mtok": 1, "audio_hours": 1}}]}]"#;

fn price(prices: &PriceList, provider: &str, model: &str, at: &str) -> String {
    let listed = prices.get(model, &terms_of(provider), at.parse().unwrap());
    listed.map_or_else(|error| error.to_string(), |it| format!("{} {}", it.source, it.to_json()))
}

#[test]
fn every_preset_with_a_price_list_has_priced_models_and_an_unknown_one_is_refused() {
    let (prices, now) = (PriceList::default(), "2026-12-30T12:00:00Z");
    for provider in ["openai", "anthropic", "gemini", "openrouter", "groq", "deepseek", "mistral"] {
        let terms = terms_of(provider);
        let priced = prices
            .models(&terms)
            .into_iter()
            .filter(|model| price(&prices, provider, model, now).starts_with("built-in"));
        assert!(priced.count() >= 5, "{provider}");
        assert!(price(&prices, provider, "no-such-model", now).contains("unpriced"));
    }
    let gpt = price(&prices, "openai", "gpt-4o-2024-08-06", now);
    assert!(gpt.contains(r#""cached_input":"1.25","input":"2.5""#), "{gpt}");
    assert!(
        price(&prices, "openai", "ft:gpt-4o-2024-08-06:acme::A1", now)
            .contains(r#""input":"3.75""#)
    );
}

#[test]
fn the_operators_prices_come_first_and_the_default_last() {
    let prices =
        read_prices(r#"{"prices": {"gpt-4o": {"input": 9}}, "default_price": {"input": 99}}"#)
            .unwrap();
    for (model, start) in [
        ("gpt-4o", "prices"),
        ("ft:gpt-4o:acme::A1", "prices"),
        ("gpt-5", "built-in"),
        ("new", "default_price"),
    ] {
        assert!(
            price(&prices, "openai", model, "2026-12-30T12:00:00Z").starts_with(start),
            "{model}"
        );
    }
}

#[test]
fn an_update_is_read_exactly_with_its_dates_and_hours() {
    let folder = tempfile::tempdir().unwrap();
    let path = Catalog::path_in(folder.path());
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let stored = |feed: &str, on: &str| {
        std::fs::write(
            &path,
            Catalog::from_feed(feed.as_bytes(), "test", on.parse().unwrap()).unwrap().1,
        )
        .unwrap();
        PriceList::read(&Setting::root(&Json::Null), folder.path()).unwrap()
    };
    assert_ne!(
        stored(FEED, "2020-01-01T00:00:00Z").catalog().source,
        "test",
        "newer built-in prices win"
    );
    let prices = stored(&format!("\u{feff}{}", FEED.replace('\n', "\r\n")), "2099-01-01T00:00:00Z");
    for (model, at, expected) in [
        ("dated-1", "2030-05-31T22:59:59Z", r#"{"input":"0.1""#),
        (
            "dated-1",
            "2030-06-01T01:00:00Z",
            r#"{"above":{"500":{"input":"3","output":"1"}},"input":"0.3""#,
        ),
        ("dated-1", "2030-06-01T00:59:59Z", r#"{"input":"7""#),
        ("dated-tts", "2030-06-01T12:00:00Z", "unpriced"),
        ("blank", "2030-06-01T12:00:00Z", "no rate for input"),
        ("hourly", "2030-06-01T12:00:00Z", "bills by audio_hours"),
    ] {
        let found = price(&prices, "openai", model, at);
        assert!(found.contains(expected), "{found}");
    }
    for bad in ["", "<html>", "{}", "[]", r#"[{"id": "a"}]"#] {
        assert!(Catalog::from_feed(bad.as_bytes(), "test", Default::default()).is_err(), "{bad}");
    }
    std::fs::write(&path, r#"{"version": 2}"#).unwrap();
    let error = PriceList::read(&Setting::root(&Json::Null), folder.path()).unwrap_err();
    assert!(error.to_string().contains("version 2"), "{error}");
}
