//! Tests of the engine alone.

use crate::Roi;
use alloc::{format, string::ToString};
use outlay_core_types::{
    Case, Json, Request, Resource, Setting, SettingError, Standing, Tally, Timestamp, Verdict,
    run_alone,
};

const VALUES: &str = r#"{"review_below": 1,
    "expected": {"/worth/*": 2, "/worth/little": 0.5, "/worthless/*": 0}}"#;

fn load(section: &str) -> Result<Roi, SettingError> {
    Roi::read(&Setting::root(&Json::object([("roi", section.parse().unwrap())])))
}

#[track_caller]
fn check(section: &str, price: Option<&str>, targets: &[&str], ratio: &str, to: Option<Verdict>) {
    let mut request = targets.iter().fold(Request::new(), |r, t| r.target(Resource::inferred(t)));
    request.amount = price.map(Into::into);
    let (action, standing) = (request.into(), Standing::default());
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    let opinion = run_alone(&load(section).unwrap(), &case, |_| Tally::default());
    assert_eq!(Json::encode(opinion.facts.get("roi.ratio")).unwrap(), ratio.into());
    assert_eq!(opinion.verdict(), to);
}

#[test]
fn the_ratio_is_value_over_price() {
    check(VALUES, Some("1"), &["/worth/a"], "2.000000", None);
    check(VALUES, Some("2"), &["/worth/a"], "1.000000", None);
    check(VALUES, Some("2.000001"), &["/worth/a"], "0.999999", Some(Verdict::Review));
    check(VALUES, Some("1"), &["/worthless/a"], "0.000000", Some(Verdict::Review));
}

#[test]
fn with_no_threshold_there_is_no_verdict() {
    check(r#"{"expected": {"/a": 0}}"#, Some("1"), &["/a"], "0.000000", None);
}

#[test]
fn with_no_value_or_no_price_it_is_absent() {
    check(VALUES, Some("1"), &["/other", "/another"], "absent", None);
    check(VALUES, Some("1"), &[], "absent", None);
    check(VALUES, None, &["/worth/a"], "absent", None);
}

#[test]
fn the_lowest_pattern_and_target_count() {
    let review = Some(Verdict::Review);
    check(VALUES, Some("1"), &["/worth//little"], "0.500000", review);
    check(VALUES, Some("1"), &["/worth/a", "/worthless/a"], "0.000000", review);
    check(VALUES, Some("1"), &["/worth/a", "/other"], "unknown", review);
    check(VALUES, Some("1"), &["/other", "/worthless/a", "/other"], "unknown", review);
}

#[test]
fn a_free_thing_is_never_a_loss() {
    check(VALUES, Some("0"), &["/worth/a"], "2000000.000000", None);
    check(VALUES, Some("0"), &["/worthless/a"], "1.000000", None);
}

#[test]
fn settings_have_one_spelling_and_read_back() {
    let normal = |section: &str| load(section).unwrap().settings().remove(0).1.to_string();
    let expected = r#"{"expected":{"/a/b":"1.000000"},"reject_below":"1.500000"}"#;
    assert_eq!(
        normal(r#"{"expected": {"/a//b": "$1", "/a/b": 2}, "reject_below": 1.5}"#),
        expected
    );
    assert_eq!(normal(expected), expected);
    assert_eq!(normal("null"), r#"{"expected":{}}"#);
}

#[test]
fn bad_settings_are_refused_with_their_place() {
    let error = load(r#"{"expected": {"/a": -1}}"#).unwrap_err();
    assert_eq!(error.to_string(), "roi.expected./a: an amount cannot be negative");
    assert_eq!(load(r#"{"expect": {}}"#).unwrap_err().found.as_deref(), Some("expect"));
    let error = load(&format!(r#"{{"expected": {{"{}": 1}}}}"#, "a".repeat(1025))).unwrap_err();
    assert!(error.at_key && error.message == "a pattern is at most 1024 bytes long");
}
