//! No text makes a parser panic, and what is read can be written and read again.

use crate::{seeded, text_of};
use outlay_core_types::{Amount, Digest, Duration, Fixed, Json, Number, Timestamp, Verdict};
use proptest::{collection::vec, prelude::*};
use std::{fmt::Debug, str::FromStr};

const PIECES: &[&str] = &[
    "0",
    "1",
    "000000",
    "999999999999",
    "9223372036854775807",
    "-",
    "+",
    ".",
    ",",
    "e",
    "$",
    " ",
    "é",
    "d",
    "ms",
    "Z",
    "2026-03-02T09:00:00",
    "9999-12-31T23:59:60",
    "+01:00",
    "[",
    "]",
    "\"",
    "reject",
];

fn reads_back<T: FromStr<Err: Debug> + ToString + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>().unwrap(), value, "{text:?}");
    }
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn every_parser_answers(
        text in prop_oneof![
            4 => text_of(PIECES, 5),
            1 => vec(any::<char>(), 0..70).prop_map(String::from_iter),
        ],
    ) {
        reads_back::<Amount>(&text);
        reads_back::<Digest>(&text);
        reads_back::<Duration>(&text);
        reads_back::<Fixed>(&text);
        reads_back::<Json>(&text);
        reads_back::<Number>(&text);
        reads_back::<Timestamp>(&text);
        reads_back::<Verdict>(&text);
    }

    #[test]
    fn instants_and_digests_read_back(micros in 0..=Timestamp::MAX.micros(), bytes: [u8; 32]) {
        let (instant, digest) = (Timestamp::from_micros(micros), Digest::from_bytes(bytes));
        prop_assert_eq!(instant.to_string().parse(), Ok(instant));
        prop_assert_eq!(digest.to_string().parse(), Ok(digest));
    }
}
