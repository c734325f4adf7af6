//! Salts and ids, from the operating system.

use crate::{Error, Result};
use outlay_audit::Salt;
use outlay_core_types::{Name, Timestamp};

/// Enough for eight decisions.
const BYTES_AT_A_TIME: usize = 192;

/// Unused random bytes. They last for one transaction, so that a forked process repeats none.
#[derive(Default)]
pub(crate) struct Random(Vec<u8>);

impl Random {
    pub(crate) fn salt(&mut self) -> Result<Salt> {
        self.take()
    }

    /// Begins with the time, so that new ids sit together in the store's index.
    pub(crate) fn action_id(&mut self, now: Timestamp) -> Result<Name> {
        let random = u64::from_be_bytes(self.take()?);
        Ok(format!("a{:011x}{:014x}", now.micros() / 1000, random >> 8).into())
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        loop {
            if let Some((rest, &bytes)) = self.0.split_last_chunk() {
                self.0.truncate(rest.len());
                return Ok(bytes);
            }
            let mut more = vec![0; BYTES_AT_A_TIME.max(N)];
            getrandom::fill(&mut more).map_err(|error| {
                Error::unavailable(format!("the system gave no random numbers: {error}"))
            })?;
            self.0 = more;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_is_given_twice() {
        let mut random = Random::default();
        let halves = (0..500).flat_map(|_| {
            let (salt, word) = (random.salt().unwrap(), random.take::<8>().unwrap());
            [salt[..8].to_vec(), salt[8..].to_vec(), word.to_vec()]
        });
        assert_eq!(halves.collect::<std::collections::HashSet<_>>().len(), 1500);
    }
}
