//! Whatever caps the sum of many actions: an envelope, or a rule on a running total.

use crate::calendar::{self, DAY, TICK};
use crate::diagram::{Point, Set, Variable};
use crate::live::Live;
use crate::model::Model;
use crate::space::{MAX_AMOUNT, Reading, TOTAL_24H};
use outlay_core_types::{Channel, Duration, Key, Name, Quantity, Window};
use outlay_governor::EnvelopeSpec;
use outlay_governor::form::When;
use std::collections::BTreeSet;

#[derive(Clone)]
pub(crate) struct Limit<'a> {
    /// The envelope's name, or the fact's.
    pub(crate) name: Name,
    pub(crate) source: Source<'a>,
    /// The actions that count in it.
    pub(crate) counts: Set,
    pub(crate) key: Key,
    pub(crate) window: Window,
}

#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Envelope(&'a EnvelopeSpec),
    /// Money, with the action's own.
    Total(Variable),
    /// Money before the action.
    PastAmount(Variable),
    /// Actions before it.
    PastCount(Variable),
}

/// What one bucket of one limit allows a set of actions in all.
#[derive(Clone)]
pub(crate) struct Share<'a> {
    pub(crate) limit: Limit<'a>,
    pub(crate) bucket: Name,
    pub(crate) actions: Set,
    /// What the bucket allows in one window, in the limit's own unit.
    pub(crate) allowance: Quantity,
    /// How many of its windows the span touches.
    pub(crate) turns: u128,
    /// What the first of them has had already.
    pub(crate) used: u128,
    /// The largest amount of one action, where that is part of the sum.
    pub(crate) largest: Option<u128>,
    pub(crate) total: u128,
}

/// The span that is asked about.
#[derive(Clone, Copy)]
pub(crate) struct Span<'a, 'l> {
    pub(crate) length: Duration,
    /// With a live ledger, the span starts now.
    pub(crate) live: Option<&'a Live<'l>>,
}

impl<'a> Limit<'a> {
    pub(crate) fn all(model: Model<'a>, channel: Channel) -> Vec<Self> {
        let policy = model.policy;
        let envelopes = policy.enforced().filter(|it| it.channel == channel && it.meter.is_some());
        let comparisons = policy.rules.iter().map(|rule| &rule.when).flat_map(When::comparisons);
        let facts = BTreeSet::from_iter(comparisons.map(|comparison| &comparison.fact));
        let of_fact = |name: &Name| {
            let (variable, _) = policy.ordinal(&model, name)?;
            let (source, counts, key, window) = match policy.counter(name) {
                Some(counter) => {
                    let is_count = name.ends_with(".count");
                    let source = if is_count { Source::PastCount } else { Source::PastAmount };
                    let counts = model.filter(counter.meter.filter());
                    (source(variable), counts, counter.key.clone(), counter.window)
                }
                None if name == TOTAL_24H && policy.built_in_source(name).is_some() => {
                    let key = Key::of(&["counterparty"]).ok()?;
                    (Source::Total(variable), Set::ALL, key, Window::Rolling(DAY))
                }
                None => return None,
            };
            Some(Self { name: name.clone(), source, counts, key, window })
        };
        envelopes
            .map(|it| Self::of(model, it))
            .chain(facts.into_iter().filter_map(of_fact))
            .collect()
    }

    pub(crate) fn of(model: Model<'_>, envelope: &'a EnvelopeSpec) -> Self {
        Self {
            name: envelope.name.clone(),
            source: Source::Envelope(envelope),
            // Any number of actions may each ask for none of a quantity.
            counts: model.and(model.touches(envelope), model.asks(envelope, 1, i128::MAX)),
            key: envelope.key.clone(),
            window: envelope.span,
        }
    }

    /// The ways in which it bounds a part of `actions` that holds the point.
    pub(crate) fn shares(
        &self,
        model: Model<'_>,
        span: Span<'_, '_>,
        actions: Set,
        point: &Point,
    ) -> Vec<Share<'a>> {
        if !model.contains(self.counts, point) {
            return Vec::new();
        }
        let mut shares = Vec::new();
        for (in_bucket, bucket) in self.buckets(model, span, point) {
            let actions = model.and(actions, model.and(self.counts, in_bucket));
            match self.source {
                Source::Envelope(envelope) => {
                    let granted =
                        span.live.map(|it| it.limit(envelope, Some(&bucket), span.length));
                    let allowance =
                        granted.map_or(envelope.limit, |it| envelope.limit.with_units(it));
                    shares.extend(self.share(model, span, &bucket, actions, allowance));
                }
                Source::Total(variable)
                | Source::PastAmount(variable)
                | Source::PastCount(variable) => {
                    let value = point.get(variable);
                    let ends = model.ends(actions, variable).into_iter();
                    for end in ends.filter(|end| 0 <= value && (value..MAX_AMOUNT).contains(end)) {
                        let allowance = match self.source {
                            Source::PastCount(_) => {
                                Quantity::Count(0).with_units(end.unsigned_abs() + 1)
                            }
                            _ => Quantity::Money(outlay_core_types::Amount::total(
                                end.unsigned_abs(),
                            )),
                        };
                        let actions = model.and(actions, model.range(variable, 0, end));
                        shares.extend(self.share(model, span, &bucket, actions, allowance));
                    }
                }
            }
        }
        shares
    }

    /// Each bucket that the point surely counts in, with all the points that do.
    fn buckets(&self, model: Model<'_>, span: Span<'_, '_>, point: &Point) -> Vec<(Set, Name)> {
        let mut buckets = vec![(Set::ALL, Vec::new())];
        for field in self.key.fields() {
            let Some(own) = model.same_value(&field, point) else { return Vec::new() };
            let live = span.live.filter(|_| field == "agent");
            let households = live.into_iter().flat_map(|live| live.households(&own.1));
            let mut values = Vec::from_iter(households.map(|(head, members)| {
                let members = members.iter().map(|it| model.is_word("agent", Reading::Own, it));
                (model.any(members), head.to_string())
            }));
            values.extend(values.is_empty().then_some(own));
            let longer = |(set, earlier): &(Set, Vec<String>)| {
                let with = |(same, value): &(Set, String)| {
                    (
                        model.and(*set, *same),
                        [earlier.as_slice(), std::slice::from_ref(value)].concat(),
                    )
                };
                Vec::from_iter(values.iter().map(with))
            };
            buckets = buckets.iter().flat_map(longer).collect();
        }
        buckets.into_iter().map(|(set, values)| (set, self.key.bucket_of(&values))).collect()
    }

    fn share(
        &self,
        model: Model<'_>,
        span: Span<'_, '_>,
        bucket: &Name,
        actions: Set,
        allowance: Quantity,
    ) -> Option<Share<'a>> {
        let (turns, used) = self.turns(model, span, bucket);
        let in_all =
            allowance.units().saturating_mul(turns).saturating_sub(used.min(allowance.units()));
        let largest = || {
            let (_, largest) = model.extent(actions, model.amount())?;
            (largest < MAX_AMOUNT).then_some(largest.unsigned_abs())
        };
        let (largest, total) = match (self.source, allowance) {
            (Source::PastAmount(_), _) => {
                let largest = largest()?;
                (Some(largest), in_all.saturating_add(largest.saturating_mul(turns)))
            }
            (_, Quantity::Money(_)) => (None, in_all),
            (Source::Envelope(EnvelopeSpec { unit: Some(unit), .. }), _) => {
                let (least, _) =
                    model.extent(actions, model.quantity(&format!("quantities.{unit}")))?;
                let each_turn = allowance.units().checked_div(least.unsigned_abs())?;
                let actions = each_turn.saturating_mul(turns).min(in_all / least.unsigned_abs());
                (largest(), actions.saturating_mul(largest()?))
            }
            _ => (largest(), in_all.saturating_mul(largest()?)),
        };
        let (limit, bucket) = (self.clone(), bucket.clone());
        Some(Share { limit, bucket, actions, allowance, turns, used, largest, total })
    }

    /// How many windows the span touches, and what the first of them has had already.
    fn turns(&self, model: Model<'_>, span: Span<'_, '_>, bucket: &str) -> (u128, u128) {
        let zone = &model.policy.zone;
        let mut turns = calendar::turns(self.window, span.length, zone);
        let Some(live) = span.live else { return (turns, 0) };
        let end = live.now.plus(span.length);
        let mut last_of_first = live.now;
        if let Window::Rolling(length) = self.window {
            let later =
                length.micros().saturating_mul(i64::try_from(turns - 1).unwrap_or(i64::MAX));
            last_of_first = end.minus(Duration::from_micros(later)).minus(TICK);
        } else if calendar::is_calendar(self.window) {
            let openings = calendar::from(live.now, self.window, zone);
            turns = openings.take_while(|&at| at < end.micros()).count() as u128 + 1;
        }
        let Source::Envelope(envelope @ EnvelopeSpec { meter: Some(meter), .. }) = self.source
        else {
            return (turns, 0);
        };
        let used = live.used(meter, bucket, self.window.start(last_of_first, zone));
        (turns, envelope.reading(Name::default()).figure_of(used).units())
    }
}

impl Share<'_> {
    /// A span that touches three or more calendar windows has little time left for the outer two.
    /// What the shorter limits allow in that time may be less than those two windows would.
    pub(crate) fn tighten(&mut self, model: Model<'_>, span: Span<'_, '_>, limits: &[Limit<'_>]) {
        let (zone, window) = (&model.policy.zone, self.limit.window);
        let is_plain_money = self.largest.is_none() && span.live.is_none();
        if self.turns < 3 || !is_plain_money || !calendar::is_calendar(window) {
            return;
        }
        let Some((shortest, _)) = calendar::lengths(window, zone) else { return };
        let inner = shortest.micros().saturating_mul(i64::try_from(self.turns - 2).unwrap_or(0));
        let rest = Duration::from_micros(span.length.micros().saturating_sub(inner).max(1));
        let at_the_ends = limits.iter().filter_map(|other| match other.source {
            Source::Envelope(EnvelopeSpec { limit: Quantity::Money(limit), .. })
                if other.key.is_empty() && model.is_within(self.actions, other.counts) =>
            {
                Some(limit.atomic().saturating_mul(calendar::turns(other.window, rest, zone) + 2))
            }
            _ => None,
        });
        let each = self.allowance.units();
        let outer = at_the_ends.min().unwrap_or(u128::MAX).clamp(each, each.saturating_mul(2));
        self.total = each.saturating_mul(self.turns - 2).saturating_add(outer);
    }
}
