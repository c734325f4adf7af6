//! Counters: what an engine asks the ledger to keep, and what it gets back.

use crate::{
    Amount, Case, Channel, Digest, Domain, Filter, Key, Name, Timestamp, is_default, text::keywords,
};
use alloc::{format, vec::Vec};
use serde::{Deserialize, Serialize};

keywords! {
    /// What a meter counts. Each action counts at most once in each.
    #[non_exhaustive]
    pub enum Event {
        /// At the time that it was allowed: the hold, then the settlement less refunds. A voided
        /// action still counts, with no amount.
        Allowed = "allowed",
        /// At the time of settlement: the amount less refunds.
        Settled = "settled",
        /// At the time of the dispute: the amount less refunds.
        Disputed = "disputed",
        /// A hold that was voided, with the amount held.
        Voided = "voided",
        /// A REJECT, with the amount asked for.
        Refused = "refused",
        /// As `Allowed`, but an action that is voided leaves the count too.
        Unvoided = "unvoided",
    }
}

impl Event {
    /// The step in an action's life at whose time this event is counted.
    #[inline]
    pub fn counted_at(self) -> Self {
        if self == Self::Unvoided { Self::Allowed } else { self }
    }
}

keywords! {
    /// What a meter's buckets are keyed by. Actions that lack the key share the bucket `""`.
    #[non_exhaustive]
    pub enum Per {
        /// One bucket.
        All = "all",
        /// The agent, and each of its ancestors.
        Agent = "agent",
        /// The agent alone, without its ancestors.
        Actor = "actor",
        /// The agent's team.
        Team = "team",
        /// Who is paid.
        Counterparty = "counterparty",
        /// Each target that passes the filter.
        Resource = "resource",
        /// The run that the action is part of.
        Run = "run",
        /// The counterparty with the first target: one thing from one seller.
        Offer = "offer",
        /// Each intent that the action was charged to.
        Intent = "intent",
        /// The counterparty, for the agent and for each of its ancestors.
        AgentCounterparty = "agent+counterparty",
        /// Each target that passes the filter, for the agent and for each of its ancestors.
        AgentResource = "agent+resource",
        /// The offer, with the [`Meter::band`] of the amount asked.
        PriceBand = "price-band",
        /// Any other [`Key`], which [`Meter::keyed`] is given.
        Key = "key",
    }
}

keywords! {
    /// What a meter adds up.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Sum {
        /// The amount that its [`Event`] describes.
        #[default]
        Event = "event",
        /// The amount asked for, whatever was settled.
        Asked = "asked",
        /// The square of that in atomic units, at most [`Amount::MAX`]. It gives a variance.
        AskedSquared = "asked-squared",
    }
}

static SHARED: Name = Name::fixed("");

/// Names a meter by its definition, so that equal meters share their counters.
pub type MeterId = Digest;

/// A counter that the ledger keeps over time. Any window can be read from it, exactly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Definition", into = "Definition")]
pub struct Meter {
    id: MeterId,
    definition: Definition,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    channel: Option<Channel>,
    event: Event,
    #[serde(default, skip_serializing_if = "is_default")]
    filter: Filter,
    /// Empty unless `per` is [`Per::Key`].
    #[serde(default, skip_serializing_if = "is_default")]
    key: Key,
    per: Per,
    #[serde(default, skip_serializing_if = "is_default")]
    quantity: Option<Name>,
    #[serde(default, skip_serializing_if = "is_default")]
    sum: Sum,
}

impl From<Definition> for Meter {
    fn from(definition: Definition) -> Self {
        let text = serde_json::to_vec(&definition).unwrap_or_default();
        Self { id: Digest::of(Domain::new("outlay/meter/v1"), &[&text]), definition }
    }
}

impl From<Meter> for Definition {
    fn from(meter: Meter) -> Self {
        meter.definition
    }
}

impl Meter {
    /// Counts `event` on one channel, or on both when `channel` is `None`.
    pub fn new(event: Event, channel: Option<Channel>, per: Per) -> Self {
        let (filter, key) = (Filter::default(), Key::default());
        Definition { channel, event, filter, key, per, quantity: None, sum: Sum::Event }.into()
    }

    /// The same, with a bucket for each value of any key.
    pub fn keyed(event: Event, channel: Option<Channel>, key: &Key) -> Self {
        let meter = Self::new(event, channel, key.per());
        match key.per() {
            Per::Key => Definition { key: key.clone(), ..meter.definition }.into(),
            _ => meter,
        }
    }

    /// The same, adding up a named quantity in place of money. [`Tally::quantity`] reads the sum.
    #[must_use]
    pub fn of_quantity(self, name: &str) -> Self {
        Definition { quantity: Some(Name::new(name)), ..self.definition }.into()
    }

    /// The same, for only the actions that pass a filter.
    #[must_use]
    pub fn matching(self, filter: Filter) -> Self {
        Definition { filter, ..self.definition }.into()
    }

    /// The same, adding up something else.
    #[must_use]
    pub fn summing(self, sum: Sum) -> Self {
        Definition { sum, ..self.definition }.into()
    }

    /// What an action adds to the sum, from its amount in the event and the amount that it asked
    /// for. Whoever keeps the counters calls this.
    #[inline]
    pub fn weigh(&self, in_event: Amount, asked: Amount) -> Amount {
        match self.definition.sum {
            Sum::Event => in_event,
            Sum::Asked => asked,
            Sum::AskedSquared => Amount::total(asked.atomic().saturating_pow(2)).min(Amount::MAX),
        }
    }

    /// What an action counts for, as it now stands: `asked` until it is `settled`, unless it is voided.
    #[inline]
    pub fn weight(&self, asked: Amount, settled: Option<Amount>, is_voided: bool) -> Tally {
        let in_event = match (self.event(), is_voided) {
            (Event::Unvoided, true) => return Tally::default(),
            (Event::Allowed, true) => Amount::ZERO,
            _ => settled.unwrap_or(asked),
        };
        Tally { count: 1, amount: self.weigh(in_event, asked) }
    }

    /// Band 0 is zero, and band `n` is from `2^(n-1)` atomic units up to twice that.
    pub fn band(amount: Amount) -> u32 {
        u128::BITS.saturating_sub(amount.atomic().leading_zeros())
    }

    /// The bucket of [`Per::PriceBand`] for this action's offer, in any band.
    pub fn band_bucket(case: &Case<'_>, band: u32) -> Name {
        format!("{band}:{}", offer(case)).into()
    }

    /// The id that its counters are stored under.
    #[inline]
    pub fn id(&self) -> MeterId {
        self.id
    }

    /// What it counts.
    pub fn event(&self) -> Event {
        self.definition.event
    }

    /// What its buckets are keyed by.
    #[inline]
    pub fn per(&self) -> Per {
        self.definition.per
    }

    /// The channel that it counts on, or `None` for both.
    pub fn channel(&self) -> Option<Channel> {
        self.definition.channel
    }

    /// The quantity that it adds up, or `None` for money.
    #[inline]
    pub fn quantity(&self) -> Option<&Name> {
        self.definition.quantity.as_ref()
    }

    /// Whether its buckets are made from arguments. An engine may put such a bucket in a finding's
    /// `detail`, which is sealed, and must keep it out of a fact and a finding's `subject`.
    #[inline]
    pub fn has_sealed_buckets(&self) -> bool {
        self.definition.key.reads_arguments()
    }

    /// Whether its key or its filter names an argument, so that it cannot count without them.
    pub fn reads_arguments(&self) -> bool {
        self.has_sealed_buckets() || self.filter().reads_arguments()
    }

    /// Which actions it counts.
    pub fn filter(&self) -> &Filter {
        &self.definition.filter
    }

    /// Visits each bucket that this action counts in, once; none if the meter passes it by.
    /// `Per::Intent` has none here, because the decision chooses the intents.
    #[inline(always)]
    pub fn each_bucket(&self, case: &Case<'_>, mut visit: impl FnMut(&Name)) {
        let action = case.action;
        if !self.counts(case) {
            return;
        }
        let only = match self.definition.per {
            Per::All => None,
            Per::Agent if case.standing.ancestors().next().is_none() => Some(&action.agent),
            Per::Actor => Some(&action.agent),
            Per::Team => case.standing.team(),
            Per::Counterparty => action.counterparty_key.as_ref(),
            Per::Run => action.run.as_ref(),
            _ => return self.each_derived_bucket(case, &mut visit),
        };
        visit(only.unwrap_or(&SHARED));
    }

    /// The buckets that are several, or are not a field of the action as it stands.
    fn each_derived_bucket(&self, case: &Case<'_>, visit: &mut dyn FnMut(&Name)) {
        let action = case.action;
        match self.definition.per {
            Per::Agent => {
                [&action.agent].into_iter().chain(case.standing.ancestors()).for_each(visit)
            }
            Per::Resource => self.each_target(case, visit),
            Per::Offer => visit(&offer(case)),
            Per::AgentCounterparty => {
                for_each_agent(case, action.counterparty_key.as_ref().unwrap_or(&SHARED), visit)
            }
            Per::AgentResource => {
                self.each_target(case, |target| for_each_agent(case, target, visit))
            }
            Per::PriceBand => {
                visit(&Self::band_bucket(case, Self::band(action.amount.unwrap_or_default())))
            }
            Per::Key => self.definition.key.each_bucket(case, self.filter(), visit),
            Per::Intent | Per::All | Per::Actor | Per::Team | Per::Counterparty | Per::Run => {}
        }
    }

    /// Whether the action is on this meter's channel and passes its filter.
    #[inline]
    pub fn counts(&self, case: &Case<'_>) -> bool {
        self.definition.channel.is_none_or(|channel| channel == case.action.channel)
            && self.definition.filter.passes(case)
    }

    fn each_target(&self, case: &Case<'_>, mut visit: impl FnMut(&Name)) {
        if case.action.targets.is_empty() {
            return visit(&SHARED);
        }
        let mut values: Vec<&Name> = case.action.targets.iter().map(|t| &t.value).collect();
        values.sort_unstable();
        values.dedup();
        values.into_iter().filter(|value| self.filter().passes_target(value)).for_each(visit);
    }
}

fn offer(case: &Case<'_>) -> Name {
    let seller = case.action.counterparty_key.as_deref().unwrap_or("");
    let thing = case.action.targets.first().map_or("", |target| &target.value);
    format!("{}:{seller}{thing}", seller.len()).into()
}

/// The agent's name is escaped, so that no agent can spell another's bucket.
fn for_each_agent(case: &Case<'_>, key: &str, visit: &mut dyn FnMut(&Name)) {
    for agent in [&case.action.agent].into_iter().chain(case.standing.ancestors()) {
        visit(&[&crate::key::leading(agent), key].concat().into());
    }
}

/// How many events, and how much money. Stored as `[count, amount]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(u64, Amount)", into = "(u64, Amount)")]
pub struct Tally {
    /// How many actions.
    pub count: u64,
    /// Their sum.
    pub amount: Amount,
}

impl Tally {
    /// The sum of a meter of a named quantity, which `amount` holds as one atomic unit for each.
    pub fn quantity(self) -> u64 {
        u64::try_from(self.amount.atomic()).unwrap_or(u64::MAX)
    }
}

impl From<(u64, Amount)> for Tally {
    fn from((count, amount): (u64, Amount)) -> Self {
        Self { count, amount }
    }
}

impl From<Tally> for (u64, Amount) {
    fn from(tally: Tally) -> Self {
        (tally.count, tally.amount)
    }
}

/// One question for the ledger: the tally of a bucket from an instant on, that instant included.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Need {
    /// The meter to read.
    pub meter: MeterId,
    /// The bucket of that meter.
    pub bucket: Name,
    /// The first instant that counts.
    pub since: Timestamp,
}

/// An engine's questions. The answers reach it as a slice of tallies, in the order asked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs(Vec<Need>);

impl Needs {
    /// Asks for one bucket. [`Timestamp::EPOCH`] means all time.
    pub fn bucket(&mut self, meter: &Meter, bucket: &Name, since: Timestamp) {
        self.0.push(Need { meter: meter.id, bucket: bucket.clone(), since });
    }

    /// Asks for each bucket that the action counts in, in the order of [`Meter::each_bucket`].
    pub fn buckets(&mut self, meter: &Meter, case: &Case<'_>, since: Timestamp) {
        meter.each_bucket(case, |bucket| self.bucket(meter, bucket, since));
    }

    /// The questions, in the order in which they were asked.
    pub fn as_slice(&self) -> &[Need] {
        &self.0
    }
}
