//! Damaged text never panics.

use crate::load;
use outlay_config::{STARTER_POLICY, STRICT_POLICY};
use proptest::{
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};

const SCRAPS: &[&str] = &[
    "", "\n", "\r", "\t", " ", "  ", ":", ": ", "- ", "? ", "[", "]", "{", "}", ",", "\"", "'",
    "\\", "#", "&a ", "*a", "!", "|", ">", "%", "---\n", "...\n", "~", "\0", "é", "😀", "\u{feff}",
    "\u{85}", "\u{2028}", "-1", "1e999", ".", "0", "9", "not: ",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_policy_loads_to_a_stable_digest_or_is_placed(
        policy in select(&[STARTER_POLICY, STRICT_POLICY]),
        edits in prop::collection::vec((any::<Index>(), 0usize..4, select(SCRAPS)), 1..4),
    ) {
        let mut text: Vec<char> = policy.chars().collect();
        for (at, removed, scrap) in edits {
            let at = at.index(text.len() - removed);
            text.splice(at..at + removed, scrap.chars());
        }
        match load(&String::from_iter(text)) {
            Ok(governor) => {
                prop_assert_eq!(load(&governor.document().to_string()).unwrap().digest(), governor.digest());
            }
            Err(fault) => prop_assert!(fault.render(false).contains('^'), "{}", fault),
        }
    }

    #[test]
    fn scraps_are_no_policy(scraps in prop::collection::vec(select(SCRAPS), 0..24)) {
        let fault = load(&scraps.concat()).unwrap_err();
        prop_assert!(!fault.to_string().contains(char::is_control));
    }
}
