//! Shares of what a server has only so much of, so that one token cannot take it all.

use crate::lock;
use outlay::types::Digest;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const HOUR: Duration = Duration::from_secs(3600);

/// Something that tokens hold for a while: calls in flight, places in the queue, or bytes of memory.
///
/// Anybody may take from the common part, so one agent alone can use it all. Once that is gone there
/// is a reserve, from which a token may take only while it holds less than the reserve has left.
/// So those who hold little always find room.
#[derive(Clone, Default)]
pub(crate) struct Shares(Arc<Mutex<Use>>);

#[derive(Default)]
struct Use {
    common: usize,
    reserve: usize,
    by_token: HashMap<Digest, usize>,
}

/// How large the two parts of some [`Shares`] are.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) common: usize,
    pub(crate) reserve: usize,
}

/// What one call holds, until it is dropped.
pub(crate) struct Share {
    shares: Shares,
    token: Digest,
    common: usize,
    reserve: usize,
}

impl Shares {
    /// A share that holds nothing yet.
    pub(crate) fn share_for(&self, token: Digest) -> Share {
        Share { shares: self.clone(), token, common: 0, reserve: 0 }
    }

    pub(crate) fn used(&self) -> usize {
        let used = lock(&self.0);
        used.common + used.reserve
    }

    /// The tokens that hold anything.
    pub(crate) fn holders(&self) -> Vec<Digest> {
        lock(&self.0).by_token.keys().copied().collect()
    }
}

impl Share {
    /// Holds `units` from now on. Gives `false`, and holds what it did, if there is no room for more.
    /// With `reserve_only` the common part is taken to be gone.
    pub(crate) fn resize(&mut self, units: usize, size: Size, reserve_only: bool) -> bool {
        let used = &mut *lock(&self.shares.0);
        let held = self.common + self.reserve;
        let own = used.by_token.get(&self.token).map_or(0, |own| own - held).saturating_add(units);
        let (others_common, others_reserve) =
            (used.common - self.common, used.reserve - self.reserve);
        let (common, reserve) = if units <= held {
            (units.min(self.common), units.saturating_sub(self.common))
        } else if !reserve_only && others_common.saturating_add(units) <= size.common {
            (units, 0)
        } else if own <= size.reserve.saturating_sub(others_reserve).min(size.common) {
            (0, units)
        } else {
            return false;
        };
        (self.common, self.reserve) = (common, reserve);
        (used.common, used.reserve) = (others_common + common, others_reserve + reserve);
        match own {
            0 => used.by_token.remove(&self.token),
            _ => used.by_token.insert(self.token, own),
        };
        true
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.common + self.reserve > 0 {
            self.resize(0, Size { common: 0, reserve: 0 }, false);
        }
    }
}

/// How much of the journal each token has used lately. What is used comes back evenly over an hour.
#[derive(Default)]
pub(crate) struct Allowances(Mutex<HashMap<Digest, Instant>>);

impl Allowances {
    /// How long a token that has used its allowance must wait. `None` if it has some left.
    pub(crate) fn wait(&self, token: Digest) -> Option<Duration> {
        let whole_again = *lock(&self.0).get(&token)?;
        whole_again.checked_duration_since(Instant::now())?.checked_sub(HOUR)
    }

    pub(crate) fn charge(&self, token: Digest, bytes: usize, bytes_an_hour: usize) {
        let (now, mut all) = (Instant::now(), lock(&self.0));
        let whole_again = all.entry(token).or_insert(now);
        *whole_again = now.max(*whole_again) + HOUR.mul_f64(bytes as f64 / bytes_an_hour as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: Size = Size { common: 100, reserve: 32 };

    fn take_all(shares: &Shares, token: u8, reserve_only: bool) -> Vec<Share> {
        let next = || {
            let mut share = shares.share_for(Digest::from_bytes([token; 32]));
            share.resize(1, SIZE, reserve_only).then_some(share)
        };
        std::iter::from_fn(next).collect()
    }

    #[test]
    fn one_token_gets_the_whole_limit_and_each_later_one_half_of_the_reserve_that_is_left() {
        let shares = Shares::default();
        let taken: Vec<_> = (1..=4).map(|token| take_all(&shares, token, false)).collect();
        assert_eq!(Vec::from_iter(taken.iter().map(Vec::len)), [100, 16, 8, 4]);
        drop(taken);
        assert_eq!((shares.used(), shares.holders()), (0, Vec::new()));
        assert_eq!(take_all(&shares, 1, true).len(), 16);
    }

    #[test]
    fn a_share_that_cannot_grow_keeps_what_it_held() {
        let shares = Shares::default();
        let mut share = shares.share_for(Digest::default());
        assert!(share.resize(90, SIZE, false) && !share.resize(101, SIZE, false));
        assert_eq!(shares.used(), 90);
        assert!(share.resize(10, SIZE, false));
        assert_eq!(shares.used(), 10);
    }
}
