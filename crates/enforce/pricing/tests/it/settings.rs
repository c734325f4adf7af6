//! Settings that are refused, and where.

use crate::*;

#[test]
fn a_bad_price_is_refused_at_its_place() {
    for (price, expected) in [
        (r#"{"output": 1}"#, "prices.m: input is required"),
        (r#"{"input": 1, "ouput": 1}"#, "prices.m.ouput: unknown key"),
        (r#"{"input": -1}"#, "prices.m.input: expected USD"),
        (r#"{"input": "NaN"}"#, "prices.m.input: expected USD"),
        (r#"{"input": "0,30"}"#, "prices.m.input: expected USD"),
        (r#"{"input": 1e-13}"#, "prices.m.input: expected USD"),
        (r#"{"input": 1, "output": null}"#, "prices.m.output: expected USD"),
        (
            r#"{"input": 1, "above": {"big": {"input": 2}}}"#,
            "prices.m.above.big: expected a number",
        ),
        (r#"{"input": 1, "tiers": {"gold": {"input": 2}}}"#, "prices.m.tiers.gold: unknown key"),
        (r#"{"input": 1, "multipliers": {"us": 0}}"#, "prices.m.multipliers.us: expected a factor"),
    ] {
        let error =
            read_prices(&format!(r#"{{"prices": {{"m": {price}}}}}"#)).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_bad_price_file_is_refused_by_name() {
    for file in ["missing.json", "it/main.rs", "it"] {
        let error = read_prices(&format!(r#"{{"price_file": "{file}"}}"#)).unwrap_err().to_string();
        assert!(error.starts_with("price_file: ") && error.contains(file), "{error}");
    }
}

#[test]
fn an_upstream_is_a_plain_base_url_and_a_key_is_never_in_the_file() {
    let read = |provider, section: &str| {
        Upstream::read(
            "any",
            Some(provider),
            &Setting::root(&section.parse().unwrap()),
            ".".as_ref(),
        )
    };
    let local = r#"{"upstream": "HTTP://127.0.0.1:9/v1/"}"#;
    assert_eq!(read(Protocol::OPENAI, local).unwrap().url, "http://127.0.0.1:9/v1");
    assert_eq!(read(Protocol::ANTHROPIC, local).unwrap().url, "http://127.0.0.1:9");
    for url in [
        "localhost:9",
        "ftp://localhost",
        "http://",
        "http://u:p@localhost",
        "http://localhost?key=1",
    ] {
        assert!(read(Protocol::OPENAI, &format!(r#"{{"upstream": "{url}"}}"#)).is_err(), "{url}");
    }
    let pasted = read(Protocol::OPENAI, r#"{"upstream": "http://localhost", "key_env": "sk-abc"}"#);
    assert!(!pasted.unwrap_err().to_string().contains("sk-abc"));
}
