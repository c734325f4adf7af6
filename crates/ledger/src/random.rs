//! Salts and ids, straight from the operating system so that a forked process repeats none.

use crate::error::{Error, Result};
use outlay_audit::Salt;
use outlay_core_types::{Name, Timestamp};

pub(crate) fn salts(count: usize) -> Result<Vec<Salt>> {
    let mut salts = vec![Salt::default(); count];
    getrandom::fill(salts.as_flattened_mut()).map_err(no_randomness)?;
    Ok(salts)
}

/// Begins with the time, so that new ids sit together in the store's index.
pub(crate) fn action_id(now: Timestamp) -> Result<Name> {
    let random = getrandom::u64().map_err(no_randomness)?;
    Ok(format!("a{:011x}{:014x}", now.micros() / 1000, random >> 8).into())
}

fn no_randomness(error: getrandom::Error) -> Error {
    Error::unavailable(format!("the system gave no random numbers: {error}"))
}
