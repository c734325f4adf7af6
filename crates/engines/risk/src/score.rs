//! The six parts of the score, each from 0 to 1.

use crate::tuning::Tuning;
use outlay_core_types::{Amount, Fixed, Reading, Tally};

/// Fewer settlements than this say nothing about an agent's usual amount.
pub(crate) const SMALLEST_BASELINE: u64 = 3;

/// The tallies that the score reads. `None` is one that the ledger did not give.
pub(crate) struct History {
    pace: Option<Tally>,
    pub(crate) usual: Option<Tally>,
    pub(crate) settled: Option<Tally>,
    pub(crate) voided: Option<Tally>,
    disputed: Option<Tally>,
    pub(crate) offer: Option<Tally>,
}

impl History {
    /// In the order asked. An unnamed counterparty is always a stranger, so nothing is asked of it.
    #[inline]
    pub(crate) fn take(tallies: &mut impl Iterator<Item = Tally>, named: bool) -> Self {
        let (pace, usual) = (tallies.next(), tallies.next());
        let mut next = || if named { tallies.next() } else { Some(Tally::default()) };
        Self { pace, usual, settled: next(), voided: next(), disputed: next(), offer: next() }
    }
}

pub(crate) struct Parts {
    pub(crate) size: Reading<Fixed>,
    pub(crate) novelty: Reading<Fixed>,
    pub(crate) deviation: Reading<Fixed>,
    pub(crate) velocity: Reading<Fixed>,
    pub(crate) repricing: Reading<Fixed>,
    pub(crate) failures: Reading<Fixed>,
    pub(crate) disputed: Reading<bool>,
}

impl Parts {
    #[inline]
    pub(crate) fn of(amount: Option<Amount>, history: &History, tuning: &Tuning) -> Self {
        let size = |amount: Amount| Fixed::share(amount.atomic(), tuning.full_size.atomic());
        let novelty = |settled: Tally| {
            Fixed::share(tuning.familiar_after.saturating_sub(settled.count), tuning.familiar_after)
        };
        let deviation = |usual: Tally| {
            let has_baseline = usual.count >= SMALLEST_BASELINE && usual.amount > Amount::ZERO;
            Some(above_mean(amount.filter(|_| has_baseline)?, usual, tuning.full_deviation))
        };
        let velocity = |pace: Tally| Fixed::share(pace.count, tuning.full_velocity);
        let repricing = |offer: Tally| {
            Some(above_mean(amount.filter(|_| offer.count > 0)?, offer, tuning.full_repricing))
        };
        let failures = |(voided, settled): (Tally, Tally)| {
            let attempts = voided.count.saturating_add(settled.count);
            (attempts > 0).then(|| Fixed::share(voided.count, attempts))
        };
        let told = |part: Option<Option<Fixed>>| part.map_or(Reading::Unknown, Reading::or_absent);
        Self {
            size: Reading::or_absent(amount.map(size)),
            novelty: Reading::or_unknown(history.settled.map(novelty)),
            deviation: told(history.usual.map(deviation)),
            velocity: Reading::or_unknown(history.pace.map(velocity)),
            repricing: told(history.offer.map(repricing)),
            failures: told(history.voided.zip(history.settled).map(failures)),
            disputed: Reading::or_unknown(history.disputed.map(|disputed| disputed.count > 0)),
        }
    }

    /// An absent part adds nothing; an unknown one makes the whole unknown.
    #[inline]
    pub(crate) fn score(&self, tuning: &Tuning) -> Reading<Fixed> {
        let parts =
            [self.size, self.novelty, self.deviation, self.velocity, self.repricing, self.failures];
        let values = parts.iter().map(|part| part.measured().copied().unwrap_or_default());
        let sum = Fixed::weighted(values.zip(tuning.weights));
        let sum = if tuning.like_tesoro { crate::tesoro::rounded(sum) } else { sum };
        match self.disputed {
            _ if parts.contains(&Reading::Unknown) => Reading::Unknown,
            disputed => disputed.map(|is| if is { sum.max(tuning.dispute_floor) } else { sum }),
        }
    }
}

/// 0 up to the mean of `past`, rising evenly to 1 at `full` times that mean.
#[inline]
pub(crate) fn above_mean(amount: Amount, past: Tally, full: Fixed) -> Fixed {
    // Both sides are scaled by the count, which spares dividing for the mean.
    match amount.atomic().saturating_mul(past.count.into()).saturating_sub(past.amount.atomic()) {
        0 => Fixed::ZERO,
        excess => Fixed::share(excess, past.amount.times(full.saturating_sub(Fixed::ONE)).atomic()),
    }
}
