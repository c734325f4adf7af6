//! Reading a policy, and its normal form.

use crate::{external, read};
use outlay_core_types::{Channel, Json, Timestamp};

fn normal(policy: &str) -> String {
    let normal = |policy: &str| Json::object(read(policy).unwrap().settings()).to_string();
    assert_eq!(normal(&normal(policy)), normal(policy), "it reads back to itself");
    normal(policy)
}

#[test]
fn every_default_is_stated() {
    let expected = r#"{"timezone": "UTC", "alerts": {"share": "0.800000"},
        "assets": {"external": ["USDC", "USD"], "internal": ["USD"]},
        "envelopes": {"external": [], "internal": []}}"#;
    assert_eq!(normal("{}"), expected.parse::<Json>().unwrap().to_string());
}

#[test]
fn one_spelling_for_each_meaning() {
    let plain = r#"{"timezone": "Europe/Berlin", "assets": {"external": ["EUR", "EURC", "EURS"]},
        "envelopes": {"internal": [
            {"name": "a", "limit": 10, "window": "60s", "per": "agent", "match": {"tool": ["x", "y"]}},
            {"name": "b", "count": 3, "window": "day"},
            {"name": "c", "limit": 1, "window": "action"},
            {"name": "d", "limit": 1, "window": "action", "earned": [{"settled": 5, "limit": 2}]}]}}"#;
    let other = r#"{"timezone": "europe/berlin", "alerts": {"share": 0.80},
        "assets": {"external": ["eur", "EURS", " eurc", "EUR", "eurs"]},
        "envelopes": {"internal": [
            {"name": "a", "limit": "10.0", "window": "1m", "per": "Agent", "match": {"tool": ["y", "x", "y"]}},
            {"name": "b", "count": "3", "window": "DAY", "hard": true, "per": "all", "match": {}},
            {"name": "c", "limit": "$1", "window": "Action", "per": "agent", "earned": []},
            {"name": "d", "limit": 1, "window": "action", "earned": [{"settled": "5", "limit": 2.0}]}]}}"#;
    assert_eq!(normal(plain), normal(other));
}

#[test]
fn each_meaning_has_its_own_normal_form() {
    let variants = [
        r#""limit": 1, "window": "day""#,
        r#""limit": 2, "window": "day""#,
        r#""count": 1, "window": "day""#,
        r#""limit": 1, "window": "1d""#,
        r#""limit": 1, "window": "day", "hard": true"#,
        r#""limit": 1, "window": "day", "per": "run""#,
        r#""limit": 1, "window": "day", "match": {"tool": "x"}"#,
        r#""limit": 1, "window": "action""#,
        r#""limit": 1, "window": "action", "match": {"tool": "x"}"#,
        r#""limit": 1, "window": "action", "earned": [{"settled": 5, "limit": 2}]"#,
    ];
    let forms = variants.map(|keys| normal(&external(&format!(r#"{{"name": "e", {keys}}}"#))));
    assert_eq!(std::collections::BTreeSet::from(forms).len(), variants.len());
}

#[test]
fn a_bad_envelope_is_refused_at_its_place() {
    for (keys, expected) in [
        (r#""limit": "NaN", "window": "day""#, ".limit: an amount must be a finite"),
        (r#""limit": "Infinity", "window": "day""#, ".limit: an amount must be a finite"),
        (r#""limit": -1, "window": "day""#, ".limit: an amount cannot be negative"),
        (r#""limit": null, "window": "day""#, ".limit: expected an amount"),
        (r#""count": 1.5, "window": "day""#, ".count: expected a whole number"),
        (r#""limit": 1, "count": 1, "window": "day""#, ".count: an envelope has a limit or a"),
        (r#""window": "day""#, ": an envelope needs a limit"),
        (r#""limit": 1"#, ": window is required"),
        (r#""limit": 1, "window": "daily""#, ".window: unknown window \"daily\""),
        (r#""limit": 1, "window": "0s""#, ".window: the length must be above zero"),
        (r#""limit": 1, "window": 60"#, ".window: \"60\" is not a length of time"),
        (r#""count": 1, "window": "action""#, ".window: a count needs a stretch of time"),
        (r#""limit": 1, "window": "day", "per": "intnt""#, ".per: unknown value"),
        (r#""limit": 1, "window": "day", "hrad": true"#, ".hrad: unknown key"),
        (
            r#""limit": 1, "window": "action", "earned": [{"payments": 2, "limit": 2}, {"settled": 5, "limit": 3}]"#,
            ".earned.1: steps go by `settled` or by `payments`",
        ),
        (r#""limit": 1, "window": "day", "earned": []"#, ".earned: only a limit with"),
        (
            r#""limit": 2, "window": "action", "earned": [{"settled": 5, "limit": 2}]"#,
            ".earned.0.limit: each step must rise",
        ),
    ] {
        let error = read(&external(&format!(r#"{{"name": "e", {keys}}}"#))).unwrap_err();
        let expected = format!("envelopes.external.0{expected}");
        assert!(error.to_string().starts_with(&expected), "{error}");
    }
}

#[test]
fn other_bad_settings_are_refused_at_their_place() {
    let envelope = r#"{"name": "e", "limit": 1, "window": "day"}"#;
    for (policy, path) in [
        (r#"{"timezone": "Europe/Berlim"}"#, "timezone"),
        (r#"{"timezone": "Etc/Unknown"}"#, "timezone"),
        (r#"{"assets": {"external": []}}"#, "assets.external"),
        (r#"{"envelopes": {"externel": []}}"#, "envelopes.externel"),
        (r#"{"envelopes": []}"#, "envelopes"),
        (r#"{"alerts": {"share": 80}}"#, "alerts.share"),
        (r#"{"alerts": {"share": 0}}"#, "alerts.share"),
        (&external(&[envelope; 2].join(",")), "envelopes.external.1.name"),
        (&external(&[envelope; 1001].join(",")), "envelopes.external"),
    ] {
        assert_eq!(read(policy).unwrap_err().path.join("."), path);
    }
}

#[test]
fn the_channels_may_share_a_name_and_share_no_meter() {
    let policy = r#"{"envelopes": {
        "internal": [{"name": "e", "limit": 1, "window": "day"}],
        "external": [{"name": "e", "limit": 1, "window": "day"}, {"name": "cap", "limit": 1, "window": "action"}]}}"#;
    let specs = read(policy).unwrap().envelopes(Timestamp::EPOCH);
    let [external, cap, internal] = specs.as_slice() else { panic!("{specs:?}") };
    assert_eq!((external.channel, external.hard), (Channel::External, false));
    assert_eq!((internal.channel, internal.hard), (Channel::Internal, true));
    assert_ne!(external.meter, internal.meter);
    assert_eq!((cap.window.as_str(), &cap.meter), ("action", &None));
}
