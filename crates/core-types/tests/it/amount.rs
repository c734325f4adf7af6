//! Amounts and fixed-point numbers.

use crate::seeded;
use outlay_core_types::{Amount, AmountError, AmountError::*, Fixed, Json};
use proptest::prelude::*;

fn atomic() -> impl Strategy<Value = u128> {
    (0..=Amount::MAX.atomic(), 0..80u32).prop_map(|(atomic, shift)| atomic >> shift)
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn amounts_round_trip(atomic in atomic()) {
        let amount = Amount::from_atomic(atomic).unwrap();
        let text = format!("{}.{:06}", atomic / 1_000_000, atomic % 1_000_000);
        prop_assert_eq!(&amount.to_string(), &text);
        prop_assert_eq!(text.parse(), Ok(amount));
        prop_assert_eq!(format!("{atomic}e-6").parse(), Ok(amount));
        prop_assert_eq!(Amount::from_atomic_number(&atomic.into()), Ok(amount));
        prop_assert_eq!(Json::encode(&amount).unwrap().decode(), Ok(amount));
    }

    #[test]
    fn rounding_is_half_up_and_happens_once(billionths in atomic()) {
        let text = format!("{}.{:09}", billionths / 1_000_000_000, billionths % 1_000_000_000);
        prop_assert_eq!(text.parse().map(Amount::atomic), Ok((billionths + 500) / 1000));
    }

    #[test]
    fn any_fixed_round_trips(millionths: u128, shift in 0..128u32) {
        let fixed = Fixed::from_millionths(millionths >> shift);
        prop_assert_eq!(fixed.to_string().parse(), Ok(fixed));
    }

    #[test]
    fn a_share_is_a_ratio_capped_at_one(part in atomic(), whole in atomic()) {
        let expected = (part * 1_000_000).checked_div(whole).unwrap_or(u128::MAX).min(1_000_000);
        prop_assert_eq!(Fixed::share(part, whole).millionths(), expected);
    }
}

#[test]
fn spellings_that_are_read() {
    for (text, expected) in [
        ("$2.50", "2.500000"),
        (" 2.5 ", "2.500000"),
        ("1,000.50", "1000.500000"),
        ("1,000,000", "1000000.000000"),
        ("1e3", "1000.000000"),
        (".5", "0.500000"),
        ("0", "0.000000"),
        ("-0", "0.000000"),
        ("0.00000049999", "0.000000"),
        ("0.0000005", "0.000001"),
        ("1e-999999", "0.000000"),
        ("1e18", "1000000000000000000.000000"),
    ] {
        assert_eq!(text.parse::<Amount>().unwrap().to_string(), expected, "{text}");
    }
}

#[test]
fn spellings_that_are_refused() {
    let cases: [(AmountError, &[&str]); 5] = [
        (AmbiguousComma, &["2,50", "1,000", "1.000,50", "0,100.5", "1,00.5"]),
        (Negative, &["-1", "-0.0000001", "-$1", "$-1", "-1e99999999999999999999"]),
        (TooLarge, &["999999999999999999999999999999", "1000000000000000000.000001", "1e999999"]),
        (NotFinite, &["NaN", "Infinity", "-inf"]),
        (Unreadable, &["", " ", "$", ".", "1e", "1 000", "1_000", "0x10", "١", "1.2.3", "--1"]),
    ];
    for (error, texts) in cases {
        for text in texts {
            assert_eq!(text.parse::<Amount>(), Err(error), "{text:?}");
        }
    }
    assert!(AmbiguousComma.to_string().contains("comma"));
    assert_eq!(Amount::from_atomic(Amount::MAX.atomic() + 1), Err(TooLarge));
    assert_eq!(Amount::from_atomic_number(&"1.5".parse().unwrap()), Err(Fractional));
}

#[test]
fn a_weighted_sum_rounds_down_once_and_stops_at_one() {
    let (tiny, half) = (Fixed::from_millionths(1), Fixed::from_millionths(500_000));
    assert_eq!(Fixed::weighted([(tiny, half); 3]), tiny);
    assert_eq!(Fixed::weighted([(Fixed::from_millionths(u128::MAX), half); 2]), Fixed::ONE);
}

#[test]
fn a_fixed_number_parses_as_people_write_it_and_is_stored_in_one_spelling() {
    assert_eq!("0.25".parse(), Ok(Fixed::from_millionths(250_000)));
    assert_eq!("1".parse(), Ok(Fixed::ONE));
    for text in ["", ".5", "1.", "01", "-1", "0.1234567", "1.2.3"] {
        assert!(text.parse::<Fixed>().is_err(), "{text}");
    }
    assert!(Json::from("0.25").decode::<Fixed>().is_err());
}
