//! The formula.

use crate::tuning::Tuning;
use outlay_core_types::{Amount, Fixed, Tally};

/// All dealings with one counterparty on one channel.
#[derive(Clone, Copy, Default)]
pub(crate) struct Record<'a> {
    pub(crate) settled: Tally,
    /// Under `like_tesoro`, everything that was allowed.
    pub(crate) voided: Tally,
    pub(crate) disputed: Tally,
    /// The settlements younger than each step of age.
    pub(crate) recent: &'a [Tally],
}

impl Record<'_> {
    pub(crate) fn score(&self, tuning: &Tuning, amount: Amount) -> Fixed {
        if self.settled.count == 0 {
            return tuning.cold_start;
        }
        let earned = self.earned(tuning);
        if tuning.like_tesoro {
            let disputes = Fixed::share(self.disputed.count, self.settled.count);
            let score = earned.saturating_sub(disputes.saturating_mul(tuning.dispute_penalty));
            // To four decimals, and down where our own rounding leaves any doubt.
            let raised = score.millionths().saturating_add(47);
            return Fixed::from_millionths(raised.saturating_sub(raised % 100));
        }
        let uncovered = Fixed::ONE.saturating_sub(self.cover(tuning, amount));
        let withheld = earned.saturating_sub(tuning.cold_start).saturating_mul(uncovered);
        let penalty = self.dispute_rate().saturating_mul(tuning.dispute_penalty);
        earned.saturating_sub(withheld).saturating_sub(penalty)
    }

    fn earned(&self, tuning: &Tuning) -> Fixed {
        let settled = self.settled.count;
        let steps_passed = self.recent.iter().filter(|recent| recent.count < settled).count();
        let attempts =
            self.voided.count.saturating_add(if tuning.like_tesoro { 0 } else { settled });
        let success = Fixed::share(settled, attempts);
        let volume = Fixed::share(settled, tuning.full_volume);
        let age = Fixed::share(u64::try_from(steps_passed).unwrap_or(0), tuning.age_steps);
        Fixed::weighted([success, volume, age].into_iter().zip(tuning.weights))
    }

    /// How much of the amount the record vouches for. Only `full_volume` average settlements count,
    /// so that no number of tiny ones adds up to a large one.
    fn cover(&self, tuning: &Tuning, amount: Amount) -> Fixed {
        let vouched = self.settled.amount.times(tuning.leverage);
        let counted = self.settled.count.min(tuning.full_volume);
        Fixed::share(
            vouched.atomic().saturating_mul(counted.into()),
            amount.atomic().saturating_mul(self.settled.count.into()),
        )
    }

    /// By count or by value, whichever is worse: small clean payments do not hide a large dispute.
    fn dispute_rate(&self) -> Fixed {
        let (disputed, settled) = (self.disputed, self.settled);
        let by_value = Fixed::share(disputed.amount.atomic(), settled.amount.atomic().max(1));
        Fixed::share(disputed.count, settled.count).max(by_value)
    }
}
