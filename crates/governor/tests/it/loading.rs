//! Loading never panics, and a digest follows meaning.

use crate::{POLICY, policy, seeded};
use outlay_core_types::Json;
use outlay_governor::Governor;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
};

const ODD_VALUES: &str = r#"[null, true, 0, 1, -1, 0.5, 0.0000001, 1e18, 1e400, 9223372036854775807,
    "", " ", "a", "A", "*", "/a/../**", "day", "1s", "99999999999d", "REJECT", "0xAB", "İ",
    [], [1], ["a", "A"], [[]], {}, {"a": 1}, {"eq": "a"}, {"not": {}}]"#;

/// The path to every value below the top.
fn paths(value: &Json) -> Vec<Vec<String>> {
    let steps: Vec<String> = match value {
        Json::Array(items) => (0..items.len()).map(|at| at.to_string()).collect(),
        Json::Object(members) => members.keys().cloned().collect(),
        _ => Vec::new(),
    };
    let under = |step: String| {
        let below = paths(value.step(&step).unwrap()).into_iter().chain([Vec::new()]);
        below.map(move |rest| [vec![step.clone()], rest].concat())
    };
    steps.into_iter().flat_map(under).collect()
}

fn replace(document: &mut Json, path: &[String], value: Json) {
    *path.iter().fold(document, |parent, step| match parent {
        Json::Array(items) => &mut items[step.parse::<usize>().unwrap()],
        parent => parent.as_object_mut().unwrap().get_mut(step).unwrap(),
    }) = value;
}

fn odd_values() -> Vec<Json> {
    ODD_VALUES.parse::<Json>().unwrap().as_array().unwrap().into()
}

/// Whether it loads. If so, its normal form must load to the same digest.
fn loads(document: &Json) -> bool {
    let Ok(first) = Governor::load(document, &[]) else { return false };
    let stored = first.document().to_string();
    let second = Governor::load(&stored.parse().unwrap(), &[]);
    assert_eq!(second.map(|governor| governor.digest()), Ok(first.digest()), "{document}");
    true
}

#[test]
fn any_one_setting_may_be_anything() {
    let (policy, values) = (policy(), odd_values());
    let mut loaded = 0;
    for (turn, path) in paths(&policy).into_iter().enumerate() {
        for value in values.iter().skip(turn % 3).step_by(3) {
            let mut changed = policy.clone();
            replace(&mut changed, &path, value.clone());
            loaded += usize::from(loads(&changed));
        }
    }
    assert!(loaded > 50, "only {loaded} reached the normal form");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn several_defaults_may_be_anything(changes in vec((any::<Index>(), select(odd_values())), 1..3)) {
        let mut document = Governor::load(&policy(), &[]).unwrap().document().clone();
        for (at, value) in changes {
            let paths = paths(&document);
            replace(&mut document, at.get::<Vec<String>>(&paths), value);
        }
        loads(&document);
    }
}

#[test]
fn the_digest_follows_meaning_and_not_spelling() {
    let digest = |from: &str, to: &str| {
        assert!(POLICY.contains(from), "{from}");
        Governor::load(&POLICY.replace(from, to).parse().unwrap(), &[]).unwrap().digest()
    };
    let original = digest("", "");
    for (from, to) in [
        ("\n", "\r\n\t"),
        (r#""version": 1,"#, r#""$schema": "policy.schema.json", "version": 1.0,"#),
        (r#""limit": 100,"#, r#""limit": "100.00","#),
        (r#""30d""#, r#""720h""#),
        (r#""REJECT""#, r#""reject""#),
        (r#"["bad-co", "0xAB"]"#, r#"["0xab", "Bad-Co ", "bad-co"]"#),
        (r#""identity": {"required": false},"#, ""),
        (r#"{"in": ["query"]}"#, r#""query""#),
    ] {
        assert_eq!(digest(from, to), original, "{to}");
    }
    for (from, to) in [
        (r#""limit": 100,"#, r#""limit": 100.000001,"#),
        ("bad-co", "bad-co2"),
        (r#""lt""#, r#""lte""#),
        (r#""priority": 1"#, r#""priority": 2"#),
        (r#""eu""#, r#""EU""#),
        ("1.5", "1.6"),
    ] {
        assert_ne!(digest(from, to), original, "{to}");
    }
}
