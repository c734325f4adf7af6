//! Patterns, against a matcher that tries every split.

use crate::{seeded, text_of};
use outlay_core_types::Glob;
use proptest::prelude::*;

fn naive(pattern: &[u8], text: &[u8], at_segment_start: bool) -> bool {
    let any_split = |rest, at_start, may_skip: fn(&[u8]) -> bool| {
        (0..=text.len()).any(|at| may_skip(&text[..at]) && naive(rest, &text[at..], at_start))
    };
    match pattern {
        [] => text.is_empty(),
        b"/**" => text.is_empty() || text.starts_with(b"/"),
        [b'*', b'*', b'/', rest @ ..] if at_segment_start && rest != b"**" => {
            any_split(rest, true, |skipped| skipped.is_empty() || skipped.ends_with(b"/"))
        }
        [b'*', b'*', rest @ ..] => any_split(rest, false, |_| true),
        [b'*', rest @ ..] => any_split(rest, false, |skipped| !skipped.contains(&b'/')),
        [byte, rest @ ..] => text.first() == Some(byte) && naive(rest, &text[1..], *byte == b'/'),
    }
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn it_agrees_with_a_naive_matcher(
        pattern in text_of(&["a", "é", "/", "*", "**", "**/", "/**"], 5),
        text in text_of(&["a", "a", "é", "/", "/", "\n"], 6),
    ) {
        let expected = naive(pattern.as_bytes(), text.as_bytes(), true);
        prop_assert_eq!(Glob::new(&pattern).matches(&text), expected);
    }
}

#[test]
fn one_star_stays_in_a_segment_and_two_cross_them() {
    for (pattern, text, expected) in [
        ("/srv/*", "/srv/a\nb", true),
        ("/srv/*", "/srv/a/b", false),
        ("/etc/**", "/etc/a\n/b", true),
        ("/etc/**", "/etc", true),
        ("/etc/**", "/etcetera", false),
        ("**/.env", ".env", true),
        ("**/.env", "/a/x.env", false),
        ("a?[b]", "a?[b]", true),
    ] {
        assert_eq!(Glob::new(pattern).matches(text), expected, "{pattern} on {text:?}");
    }
}

#[test]
fn a_pattern_that_would_make_backtracking_endless_is_answered() {
    assert!(!Glob::new(&format!("{}b*", "*a".repeat(50))).matches(&"a".repeat(2000)));
}

#[test]
fn a_pattern_for_resources_is_spelt_as_they_are() {
    for (pattern, normal) in [
        ("*://Shop.Example/a/../**", "*://shop.example/**"),
        ("HTTP*://a/B", "http*://a/B"),
        ("0XAB*", "0xab*"),
        ("/srv//./*/", "/srv/*"),
    ] {
        assert_eq!(Glob::for_resource(pattern).as_str(), normal);
    }
}
