//! Which envelopes an amount breaches, which of them binds, and which is tightest.

use alloc::vec::Vec;
use outlay_core_types::{Amount, EnvelopeReading, Mode, Quantity};

/// What a list of envelopes makes of one action.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Evaluation<'a> {
    /// Every envelope that has no room for it, in the order given.
    pub breached: Vec<&'a EnvelopeReading>,
    /// The breach that decides: the tightest of the hard ones, or else of all.
    pub binding: Option<&'a EnvelopeReading>,
    /// The envelope with the least headroom before the action, breached or not.
    pub tightest: Option<&'a EnvelopeReading>,
}

/// Evaluates every enforced envelope for one action of `amount`. Ties go to the first.
///
/// An amount equal to the headroom is admitted, so zero always is. A count envelope needs room for
/// one more. Counts and money have no common measure, so a count is tighter than money only once
/// it is used up.
///
/// ```
/// use outlay_core_types::{EnvelopeReading, Quantity};
///
/// let (limit, used) = (Quantity::Money("50".parse()?), Quantity::Money("32".parse()?));
/// let daily = [EnvelopeReading::new("daily".into(), "".into(), limit, Some(used))];
/// assert!(outlay_treasury::evaluate(&daily, "18".parse()?, |_| false).breached.is_empty());
/// assert_eq!(outlay_treasury::evaluate(&daily, "19".parse()?, |_| false).binding, daily.first());
/// # Ok::<(), outlay_core_types::AmountError>(())
/// ```
#[inline]
pub fn evaluate(
    envelopes: &[EnvelopeReading],
    amount: Amount,
    is_hard: impl Fn(&EnvelopeReading) -> bool,
) -> Evaluation<'_> {
    let asked = |envelope: &EnvelopeReading| match envelope.limit {
        Quantity::Money(_) => amount.atomic(),
        Quantity::Count(_) => 1,
    };
    evaluate_asking(envelopes, asked, is_hard)
}

/// The same for an action that asks each envelope for any number of its units.
#[inline]
pub(crate) fn evaluate_asking(
    envelopes: &[EnvelopeReading],
    asked: impl Fn(&EnvelopeReading) -> u128,
    is_hard: impl Fn(&EnvelopeReading) -> bool,
) -> Evaluation<'_> {
    let (mut breached, mut tightest) = (Vec::new(), None);
    for envelope in envelopes.iter().filter(|envelope| envelope.mode == Mode::Enforce) {
        let headroom = envelope.headroom();
        if asked(envelope) > headroom.units() {
            breached.push(envelope);
        }
        if tightest.is_none_or(|(_, least)| room(headroom) < least) {
            tightest = Some((envelope, room(headroom)));
        }
    }
    let severity = |breach: &&EnvelopeReading| (!is_hard(breach), room(breach.headroom()));
    Evaluation {
        binding: breached.iter().copied().min_by_key(severity),
        tightest: tightest.map(|(envelope, _)| envelope),
        breached,
    }
}

#[inline]
fn room(headroom: Quantity) -> (bool, u128) {
    (matches!(headroom, Quantity::Count(1..)), headroom.units())
}
