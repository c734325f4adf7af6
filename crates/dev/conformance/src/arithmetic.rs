//! Amounts, in and out.

use crate::{Found, Result, given, needed};
use outlay::types::{AmountError, Number};
use outlay::{Amount, Json};

pub(crate) fn to_atomic(input: &Json) -> Result<Found> {
    Ok(match Amount::parse_atomic(crate::text(input, "amount")?, decimals(input)?) {
        Ok(atomic) => vec![("atomic", Number::from(atomic).into())],
        Err(error) => refusal(error),
    })
}

pub(crate) fn to_decimal(input: &Json) -> Result<Found> {
    let atomic: Number = needed(input, "atomic")?.decode()?;
    let amount = match Amount::from_atomic_number(&atomic) {
        Ok(amount) => amount,
        Err(error) => return Ok(refusal(error)),
    };
    let text = match decimals(input)? {
        Amount::DECIMALS => amount.to_string(),
        // An amount has six decimals; any other precision is the same number, padded.
        places => {
            let number = format!("{atomic}e-{places}").parse::<Number>()?.to_string();
            let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
            let padded = format!("{whole}.{fraction:0<width$}", width = places as usize);
            padded.trim_end_matches('.').into()
        }
    };
    Ok(vec![("usd", text.into())])
}

pub(crate) fn refusal(error: AmountError) -> Found {
    let reason = match error {
        AmountError::Negative => "negative",
        AmountError::TooLarge => "overflow",
        AmountError::NotFinite => "nonfinite",
        _ => "unparseable",
    };
    vec![("refused", true.into()), ("reason", reason.into())]
}

pub(crate) fn decimals(input: &Json) -> Result<u32> {
    Ok(given(input, "decimals")
        .map_or(Ok(Amount::DECIMALS), |it| it.decode::<u8>().map(u32::from))?)
}
