//! Exact numbers, against integer arithmetic.

use crate::seeded;
use outlay_core_types::Number;
use proptest::prelude::*;

/// A number in some spelling, and its value in billionths.
fn spelt() -> impl Strategy<Value = (Number, i128)> {
    let digits = prop_oneof![-20..20i64, any::<i64>()];
    (digits, -9..=9i32, 0..3usize).prop_map(|(digits, exponent, zeros)| {
        let text = format!("{digits}{}.0e{}", "0".repeat(zeros), exponent - zeros as i32);
        (text.parse().unwrap(), i128::from(digits) * 10i128.pow((exponent + 9) as u32))
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn order_and_equality_follow_the_value((left, a) in spelt(), (right, b) in spelt()) {
        prop_assert_eq!(left.cmp(&right), a.cmp(&b));
        prop_assert_eq!(left.to_string() == right.to_string(), a == b);
    }

    #[test]
    fn canonical_text_is_the_plain_decimal((number, value) in spelt()) {
        let (sign, size) = (if value < 0 { "-" } else { "" }, value.unsigned_abs());
        let padded = format!("{sign}{}.{:09}", size / 1_000_000_000, size % 1_000_000_000);
        let text = padded.trim_end_matches('0').trim_end_matches('.');
        prop_assert_eq!(number.to_string(), text);
        prop_assert!(text.parse::<Number>().unwrap().was_written_canonically());
        prop_assert!(!number.was_written_canonically());
    }

    #[test]
    fn only_whole_numbers_that_fit_convert((number, value) in spelt()) {
        let whole = (value % 1_000_000_000 == 0).then_some(value / 1_000_000_000);
        prop_assert_eq!(number.to_i64(), whole.and_then(|whole| whole.try_into().ok()));
        prop_assert_eq!(number.to_u64(), whole.and_then(|whole| whole.try_into().ok()));
    }

    #[test]
    fn far_exponents_stay_short_and_read_back(
        digits: i64,
        exponent in prop_oneof![-70..70i64, -999_999_999_000..999_999_999_000i64],
    ) {
        let number: Number = format!("{digits}e{exponent}").parse().unwrap();
        prop_assert!(number.to_string().len() < 70);
        prop_assert_eq!(number.to_string().parse(), Ok(number));
    }
}
