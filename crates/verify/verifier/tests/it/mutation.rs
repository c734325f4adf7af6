//! Seeded mutation of bundles, journals and trust policies: meaning is protected, and layout is free.

use crate::world::{World, verify};
use outlay_core_types::Json;
use outlay_evidence::{AnchorState, Bundle, TreeHead, compare, leaf_of};
use outlay_ledger::{Auditor, MemoryStore};
use outlay_verifier::{Status, TrustPolicy, Verifier};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::{Config, RngSeed, TestRunner},
};

fn runner(cases: u32) -> TestRunner {
    let rng_seed = RngSeed::Fixed(5);
    TestRunner::new(Config { cases, rng_seed, failure_persistence: None, ..Config::default() })
}

/// The text with one byte changed, added or removed.
fn mutated(text: String) -> impl Strategy<Value = String> {
    let byte = prop_oneof![1 => any::<u8>(), 4 => select(b"0123456789abcdefA ".as_slice())];
    (any::<Index>(), byte, 0..4).prop_map(move |(at, byte, how)| {
        let (mut bytes, at) = (text.clone().into_bytes(), at.index(text.len()));
        match how {
            0 => bytes.insert(at, byte),
            1 => drop(bytes.remove(at)),
            _ => bytes[at] = byte,
        }
        String::from_utf8_lossy(&bytes).into_owned()
    })
}

fn passes(text: &str) -> bool {
    Verifier::default().verify(text).is_ok_and(|report| report.status() == Status::Pass)
}

#[test]
fn no_change_of_meaning_passes() {
    let original: Json = World::new().bundle("left").parse().unwrap();
    let check = |text: String| {
        prop_assert_eq!(passes(&text), text.parse().as_ref() == Ok(&original));
        Ok(())
    };
    runner(256).run(&mutated(original.to_string()), check).unwrap();
}

/// Removes the member or item that `skip` counts to, or gives it another value.
fn spoil(json: &mut Json, skip: &mut usize, with: Option<&Json>) -> bool {
    let children: Vec<&mut Json> = match json {
        Json::Object(members) => members.values_mut().collect(),
        Json::Array(items) => items.iter_mut().collect(),
        _ => return false,
    };
    if *skip >= children.len() {
        *skip -= children.len();
        return children.into_iter().any(|child| spoil(child, skip, with));
    }
    match (json, with) {
        (Json::Array(items), None) => drop(items.remove(*skip)),
        (Json::Array(items), Some(value)) => items[*skip] = value.clone(),
        (object, with) => {
            let members = object.as_object_mut().unwrap();
            let key = members.keys().nth(*skip).unwrap().clone();
            members.remove(&key);
            members.extend(with.map(|value| (key, value.clone())));
        }
    }
    true
}

#[test]
fn no_removed_or_retyped_value_passes() {
    let original: Json = World::new().bundle("left").parse().unwrap();
    let values =
        ["null", "[]", "{}", "-1", "1e30", r#""""#].map(|text| text.parse::<Json>().unwrap());
    for place in (0..).step_by(3) {
        let mut json = original.clone();
        let with = values.get(place % (values.len() + 2));
        if !spoil(&mut json, &mut { place }, with) {
            assert!(place > 200);
            break;
        }
        assert_eq!(passes(&json.to_string()), json == original, "place {place}");
    }
}

fn reversed(json: &Json) -> String {
    match json {
        Json::Object(members) => {
            let member = |(key, value): (&String, _)| {
                format!("{} :\t{}", Json::from(key.as_str()), reversed(value))
            };
            format!("{{{}}}", members.iter().rev().map(member).collect::<Vec<_>>().join(",\n"))
        }
        Json::Array(items) => {
            format!("[{}]", items.iter().map(reversed).collect::<Vec<_>>().join(" ,"))
        }
        other => other.to_string(),
    }
}

#[test]
fn layout_changes_nothing() {
    let text = World::new().bundle("pay");
    let (json, report): (Json, _) = (text.parse().unwrap(), verify(&text));
    assert_eq!(report.status(), Status::Pass);
    for variant in [
        json.to_string(),
        reversed(&json),
        format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n")),
        text.replace('\u{2014}', "\\u2014").replace('/', "\\/").replace(": 0.1,", ": 0.10,"),
    ] {
        assert_eq!(verify(&variant), report);
    }
}

#[test]
fn other_files_and_excess_are_unreadable() {
    for (text, cause) in [
        (String::new(), "not a bundle"),
        ("[]".into(), "not a bundle"),
        (r#"{"bundle": 1, "id": "a", "id": "b"}"#.into(), "duplicate key"),
        (r#"{"bundle": 3}"#.into(), "format 3"),
        ("[".repeat(1_000_000) + &"]".repeat(1_000_000), "nested more than"),
        (format!("[{}0]", "0,".repeat(2_000_001)), "at most 2000000 values"),
        (" ".repeat(Bundle::MAX_BYTES + 1), "at most 32 MiB"),
    ] {
        let error = Verifier::default().verify(&text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_mutated_trust_policy_is_refused_or_has_another_hash() {
    let text = include_str!("../../../../../examples/trust-policies/four-eyes.json");
    let report = verify(&World::new().bundle("quote"));
    let hash =
        |text: &str| report.clone().under(TrustPolicy::parse("p", text)).policy.unwrap().sha256;
    let check = |changed: String| {
        prop_assert_eq!(hash(&changed) == hash(text), changed.parse::<Json>() == text.parse());
        Ok(())
    };
    runner(500).run(&mutated(text.into()), check).unwrap();
}

#[test]
fn no_change_of_meaning_in_a_journal_is_valid_or_consistent() {
    let journal = World::new().journal(7);
    let attested = [TreeHead::of(journal.iter().filter_map(leaf_of))];
    let meaning = |text: &str| text.lines().map(str::parse::<Json>).collect::<Vec<_>>();
    let original = meaning(&journal.join("\n"));
    let check = |text: String| {
        let (lines, is_same): (Vec<_>, _) = (text.lines().collect(), meaning(&text) == original);
        let mut auditor = Auditor::new(Box::new(MemoryStore::default()), Vec::new());
        let is_valid = auditor.push(&lines, &mut |_| ()).is_ok() && auditor.finish().valid;
        prop_assert_eq!(is_valid, is_same);
        prop_assert_eq!(compare(&lines, &attested).state == AnchorState::Consistent, is_same);
        Ok(())
    };
    runner(200).run(&mutated(journal.join("\n")), check).unwrap();
}
