//! One spelling for each resource and counterparty.

use crate::{seeded, text_of};
use outlay_core_types::{fold, normalize};
use proptest::prelude::*;

const STARTS: &[&str] = &["HTTP://", "https://a/", "./", "/", " "];
const PIECES: &[&str] = &[
    "/", "/", ".", "..", "a", "B", ":80", "@", "?", "%", "%2e", "%32", "%65", "2", "0xAB", " ",
    "\u{200b}", "ß", "İ", "Σ", "ﬀ", "\u{212a}", "://",
];

fn spelling() -> impl Strategy<Value = String> {
    (text_of(STARTS, 1), text_of(PIECES, 6)).prop_map(|(start, rest)| start + &rest)
}

proptest! {
    #![proptest_config(seeded(10_000))]

    #[test]
    fn normalize_is_idempotent(text in spelling()) {
        let once = normalize(&text);
        prop_assert_eq!(&normalize(&once), &once);
    }

    #[test]
    fn fold_is_idempotent_and_ignores_surrounding_space(text in spelling()) {
        let once = fold(&text);
        prop_assert_eq!(&fold(&once), &once);
        prop_assert_eq!(fold(&format!("\t{text} ")), once);
    }
}

#[test]
fn other_spellings_meet() {
    for (text, normal) in [
        ("/srv/app/../../../etc//./shadow/", "/etc/shadow"),
        ("a/../../b", "../b"),
        ("HTTPS://Shop.Example.:443/A/%2E%2e/B?Q=/../", "https://shop.example/B?Q=/../"),
        ("https://a/b%2Fc", "https://a/b%2Fc"),
        ("0XABCDEF", "0xabcdef"),
        ("./0xAB", "0xab"),
        ("http://a:80.", "http://a"),
        ("https://a?.b", "https://a/?.b"),
        ("https://a/#.b", "https://a/#.b"),
        ("https://b:c@A/x", "https://a/x"),
        ("postgres://Admin@DB/x", "postgres://Admin@db/x"),
        ("https://a\\.b/c\\..\\d", "https://a/.b/d"),
        ("https://a\\@b/c", "https://a%5c/@b/c"),
        ("http://a/%%32%65/%2%65", "http://a/%%32e/%2%65"),
        ("llm:Big-1", "llm:Big-1"),
    ] {
        assert_eq!(normalize(text), normal);
        assert_eq!(normalize(normal), normal);
    }
    for text in [" Bad-Co ", "\u{200b}BAD-CO", "bad-co /", "./ bad-co"] {
        assert_eq!(fold(text), "bad-co");
    }
    assert_eq!(fold("STRASSE"), fold("Straße"));
}
