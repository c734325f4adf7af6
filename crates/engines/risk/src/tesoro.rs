//! `like_tesoro`: the parts that tesoro computes otherwise, never below its own values.

use crate::score::{History, Parts, SMALLEST_BASELINE, above_mean};
use crate::tuning::Tuning;
use alloc::vec::Vec;
use core::ops::RangeInclusive;
use outlay_core_types::{
    Amount, Case, Channel, Event, Fixed, Meter, Needs, Per, Reading, Sum, Tally, Timestamp,
};

/// The highest band whose squares are summed without reaching their cap.
const LAST_EXACT_BAND: u32 = 39;

/// In the places of the usual six. All that was allowed stands in the place of voids.
pub(crate) fn channel_meters(channel: Channel) -> [Meter; 6] {
    [
        Meter::new(Event::Allowed, Some(channel), Per::Actor),
        Meter::new(Event::Settled, Some(channel), Per::Actor).summing(Sum::Asked),
        Meter::new(Event::Settled, None, Per::Counterparty),
        Meter::new(Event::Allowed, None, Per::Counterparty),
        Meter::new(Event::Disputed, None, Per::Counterparty),
        Meter::new(Event::Settled, None, Per::Offer).summing(Sum::Asked),
    ]
}

/// What a standard deviation and a median are told from.
pub(crate) fn spread_meters() -> [Meter; 4] {
    let squares =
        |channel, per| Meter::new(Event::Settled, channel, per).summing(Sum::AskedSquared);
    [
        squares(Some(Channel::External), Per::Actor),
        squares(Some(Channel::Internal), Per::Actor),
        Meter::new(Event::Settled, None, Per::PriceBand).summing(Sum::Asked),
        squares(None, Per::PriceBand),
    ]
}

pub(crate) fn needs(meters: &[Meter; 4], case: &Case<'_>, since: Timestamp, needs: &mut Needs) {
    let [external, internal, sums, squares] = meters;
    let own = if case.action.channel == Channel::External { external } else { internal };
    needs.bucket(own, &case.action.agent, since);
    for (band, is_near) in bands(case) {
        let bucket = Meter::band_bucket(case, band);
        needs.bucket(sums, &bucket, Timestamp::EPOCH);
        if is_near {
            needs.bucket(squares, &bucket, Timestamp::EPOCH);
        }
    }
}

/// Takes the tallies in the order of [`needs`], and replaces three parts.
pub(crate) fn revise(
    parts: &mut Parts,
    case: &Case<'_>,
    history: &History,
    tallies: &mut impl Iterator<Item = Tally>,
    tuning: &Tuning,
) {
    let amount = case.action.amount;
    let told = |part: Option<Option<Fixed>>| part.map_or(Reading::Unknown, Reading::or_absent);
    parts.deviation = told(history.usual.zip(tallies.next()).map(|(usual, squares)| {
        let amount = amount.filter(|_| usual.count >= SMALLEST_BASELINE)?;
        Some(z_score(amount, usual, squares, tuning.full_deviation))
    }));
    let band = |(_, is_near)| {
        let sums = tallies.next()?;
        Some(Band { sums, squares: if is_near { Some(tallies.next()?) } else { None } })
    };
    let bands: Option<Vec<Band>> = bands(case).map(band).collect();
    parts.repricing = told(history.offer.zip(bands).map(|(offer, bands)| {
        let median = Some(median_at_least(offer, &bands)).filter(|&median| median > 0)?;
        let median = Tally { count: 1, amount: Amount::total(median) };
        Some(above_mean(amount?, median, tuning.full_repricing))
    }));
    parts.failures = told(history.voided.zip(history.settled).map(|(allowed, settled)| {
        let failed = allowed.count.saturating_sub(settled.count);
        (allowed.count > 0).then(|| Fixed::share(failed, allowed.count))
    }));
}

/// To four decimals, and up where our own rounding down leaves any doubt.
pub(crate) fn rounded(score: Fixed) -> Fixed {
    let raised = score.millionths().saturating_add(52);
    Fixed::from_millionths(raised.saturating_sub(raised % 100))
}

/// Every band up to the amount's own, and whether it is near enough for its spread to matter.
fn bands(case: &Case<'_>) -> impl Iterator<Item = (u32, bool)> + use<> {
    let priced = case.action.amount.filter(|_| case.action.counterparty_key.is_some());
    priced.map(Meter::band).into_iter().flat_map(|own| {
        let near: RangeInclusive<u32> = own.saturating_sub(2)..=LAST_EXACT_BAND;
        (0..=own).map(move |band| (band, near.contains(&band)))
    })
}

/// Standard deviations above the mean, as a share of `full`. Any change from identical amounts is 1.
fn z_score(amount: Amount, past: Tally, squares: Tally, full: Fixed) -> Fixed {
    const MILLION: u128 = 1_000_000;
    let (scaled, sum) = (amount.atomic().saturating_mul(past.count.into()), past.amount.atomic());
    // A square that met its cap understates the spread, which only raises the score.
    let spread = spread(past, squares);
    if spread == 0 {
        return if scaled == sum { Fixed::ZERO } else { Fixed::ONE };
    }
    let root = match spread.checked_mul(MILLION * MILLION) {
        Some(finer) => finer.isqrt(),
        None => spread.isqrt().saturating_mul(MILLION),
    };
    let whole = Amount::total(root).times(full).atomic();
    Fixed::share(scaled.saturating_sub(sum).saturating_mul(MILLION), whole)
}

/// The variance times the square of the count.
fn spread(sums: Tally, squares: Tally) -> u128 {
    let scaled = squares.amount.atomic().saturating_mul(sums.count.into());
    scaled.saturating_sub(sums.amount.atomic().saturating_pow(2))
}

struct Band {
    sums: Tally,
    squares: Option<Tally>,
}

/// Never above the median price. It is the median itself when that lies in a band of one price.
fn median_at_least(offer: Tally, bands: &[Band]) -> u128 {
    if offer.count <= 2 {
        return offer.amount.atomic().checked_div(offer.count.into()).unwrap_or(0);
    }
    let [low, high] = [offer.count.div_ceil(2), (offer.count / 2).saturating_add(1)];
    price_at_least(low, bands).midpoint(price_at_least(high, bands))
}

/// Never above the price of this rank, counted from 1 for the lowest.
fn price_at_least(mut rank: u64, bands: &[Band]) -> u128 {
    let mut floor = 0u128;
    for Band { sums, squares } in bands {
        if let Some(above) = sums.count.checked_sub(rank) {
            // Cantelli: it is at least the mean less sqrt(above / rank) standard deviations.
            let bound = squares.and_then(|squares| {
                let slack = spread(*sums, squares).checked_mul(above.into())?.div_ceil(rank.into());
                let root = slack.isqrt();
                let root = root.saturating_add((root.saturating_pow(2) < slack).into());
                sums.amount.atomic().checked_sub(root)?.checked_div(sums.count.into())
            });
            return bound.unwrap_or(0).max(floor);
        }
        rank = rank.saturating_sub(sums.count);
        floor = floor.saturating_mul(2).max(1);
    }
    floor
}
