//! Exact JSON, against `serde_json`.

use crate::{seeded, text_of};
use outlay_core_types::{Digest, Domain, Json};
use proptest::{collection::vec, prelude::*};
use serde_json::Value;

const TOKENS: &[&str] = &[
    "[", "]", "{\"a\":", "}", ",", "\"", "\\", "\"x\"", "\\u00e9", "\\ud800", "null", "true", "0",
    "1", "-", ".", "+", " ", "\n",
];

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..4).prop_map(String::from_iter)
}

fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            proptest::collection::btree_map(text(), inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn canonical_form_is_compact_sorted_and_idempotent(value in value()) {
        let json: Json = format!("{value:#}").parse().unwrap();
        prop_assert_eq!(json.to_string(), value.to_string());
        prop_assert_eq!(format!("{json:#}"), format!("{value:#}"));
        prop_assert_eq!(json.to_string().parse(), Ok(json));
    }

    #[test]
    fn it_accepts_what_serde_json_accepts(text in text_of(TOKENS, 6)) {
        prop_assert_eq!(text.parse::<Json>().is_ok(), serde_json::from_str::<Value>(&text).is_ok());
    }
}

#[test]
fn equal_values_share_a_digest_and_near_ones_do_not() {
    let digest = |text: &str| Digest::of_json(Domain::new("test"), &text.parse().unwrap());
    assert_eq!(digest(r#"{"b": 50.0, "a": -0}"#), digest("\u{feff}{\"\\u0061\":0,\"b\":5e1}\r\n"));
    assert_ne!(digest("9007199254740993"), digest("9007199254740992"));
    assert_ne!(digest("0.1"), digest("0.10000000000000000000000000001"));
    assert_ne!(digest("50"), digest(r#""50""#));
}

#[test]
fn a_duplicate_key_is_refused_at_any_depth_and_in_any_spelling() {
    for text in [r#"{"a":1,"a":1}"#, r#"[{"b":{"a":1,"\u0061":2}}]"#] {
        assert_eq!(text.parse::<Json>().unwrap_err().to_string(), r#"duplicate key "a""#);
        assert!(serde_json::from_str::<Json>(text).is_err());
    }
}

#[test]
fn depth_is_limited() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let nested = |n| format!("{}0{}", open.repeat(n), close.repeat(n)).parse::<Json>();
        let deepest = nested(Json::MAX_DEPTH).unwrap();
        assert!(deepest.is_deeper_than(Json::MAX_DEPTH - 1));
        assert!(!deepest.is_deeper_than(Json::MAX_DEPTH));
        for depth in [Json::MAX_DEPTH + 1, 100_000] {
            assert_eq!(nested(depth).unwrap_err().to_string(), "nested more than 100 deep");
        }
    }
    assert!(format!(r#""\"{}""#, "[".repeat(500)).parse::<Json>().is_ok());
}
