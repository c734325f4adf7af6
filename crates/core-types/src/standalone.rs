//! Engines with counters in memory, for a program that wants no governor and no ledger.

use crate::counters::Counters;
use crate::{
    Action, Amount, Case, Engine, Event, FactSpec, Json, Meter, Name, Opinion, Panel, Per, Request,
    RequestError, Role, Setting, SettingError, Standing, Tally, Timestamp, Verdict,
};
use alloc::{sync::Arc, vec::Vec};
use core::convert::Infallible;

/// Runs any engines together as a governor would, and keeps their counters in memory.
///
/// It keeps no journal, so its totals end with the program. They take about 32 bytes for each
/// action in each bucket that it counts in.
///
/// ```
/// use outlay_core_types::*;
///
/// struct ThreeADay([Meter; 1]);
///
/// impl Engine for ThreeADay {
///     fn name(&self) -> &'static str {
///         "three-a-day"
///     }
///
///     fn meters(&self) -> &[Meter] {
///         &self.0
///     }
///
///     fn needs(&self, case: &Case<'_>, needs: &mut Needs) {
///         needs.buckets(&self.0[0], case, case.now.window_start(Duration::from_seconds(86_400)));
///     }
///
///     fn judge(&self, _: &Case<'_>, tallies: &[Tally], _: &Facts, out: &mut Findings) {
///         if tallies.first().is_none_or(|today| today.count >= 3) {
///             out.add(Finding::new(Verdict::Reject, "enough", "three a day are enough"));
///         }
///     }
/// }
///
/// let engine = ThreeADay([Meter::new(Event::Allowed, None, Per::All)]);
/// let mut alone = Standalone::new().with(engine)?;
/// let mut ask = || alone.authorize(&Request::new(), Timestamp::EPOCH).map(|t| t.is_allowed());
/// assert_eq!([ask()?, ask()?, ask()?, ask()?], [true, true, true, false]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Standalone {
    panel: Panel,
    counters: Counters,
    /// Time never runs backwards here, or a window would lose what was spent in it.
    latest: Timestamp,
}

/// An action that a [`Standalone`] has decided. Give it back to say how the action ended.
#[derive(Debug)]
#[must_use = "an action may run only if `is_allowed`"]
pub struct Ticket {
    opinion: Opinion,
    action: Action,
    standing: Standing,
    asset: Name,
    events: Vec<(Event, Timestamp)>,
    /// What it really cost.
    settled: Option<Amount>,
}

/// A step that does not fit how a [`Ticket`] stands, such as a second settlement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("only an action that is {needed} can be {step}")]
pub struct WrongStep {
    step: &'static str,
    needed: &'static str,
}

impl Standalone {
    /// With no engines yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an engine, which runs after the others. It fails if a name or a fact is taken, or if an
    /// action has been counted already, which the new engine's counters would lack.
    pub fn with(self, engine: impl Engine + 'static) -> Result<Self, SettingError> {
        self.with_facts(|_| Ok(engine))
    }

    /// Adds an engine that is loaded knowing the facts of those before it, as `policy` must be.
    pub fn with_facts<E: Engine + 'static>(
        mut self,
        load: impl FnOnce(&[FactSpec]) -> Result<E, SettingError>,
    ) -> Result<Self, SettingError> {
        let nowhere = Setting::root(&Json::Null);
        if !self.counters.is_empty() {
            return Err(nowhere.error("add every engine before the first action"));
        }
        let engine = load(self.panel.facts())?;
        let role = Role::of_built_in(engine.name());
        self.panel.push(Arc::new(engine), role).map_err(|error| nowhere.error(error))?;
        Ok(self)
    }

    /// Decides a request of an agent that has no records. Unless an engine objects, or it is a dry
    /// run, its amount counts as spent from `now` on.
    pub fn authorize(&mut self, request: &Request, now: Timestamp) -> Result<Ticket, RequestError> {
        self.authorize_with(request, Standing::default(), now)
    }

    /// The same, with the agent's registration and intents, which `identity` and `intent` read.
    pub fn authorize_with(
        &mut self,
        request: &Request,
        standing: Standing,
        now: Timestamp,
    ) -> Result<Ticket, RequestError> {
        request.check()?;
        let (action, now) = (Action::new(request), now.max(self.latest));
        let tally = |need: &_| Ok::<_, Infallible>(self.counters.tally(need));
        let Ok(snapshot) = self.panel.snapshot(standing, &action, now, tally);
        let decision = self.panel.decide(&snapshot, &action, now);
        let mut ticket = Ticket {
            asset: decision.asset.clone(),
            opinion: Opinion::from_decision(decision),
            action,
            standing: snapshot.standing,
            events: Vec::new(),
            settled: None,
        };
        match ticket.opinion.verdict() {
            _ if request.dry_run => {}
            None | Some(Verdict::Approve) => self.record(&mut ticket, Event::Allowed, None, now),
            Some(Verdict::Reject) => self.record(&mut ticket, Event::Refused, None, now),
            Some(Verdict::Review | Verdict::Escalate) => {}
        }
        Ok(ticket)
    }

    /// Allows an action that got REVIEW or ESCALATE, once a person has agreed to it.
    pub fn approve(&mut self, ticket: &mut Ticket, now: Timestamp) -> Result<(), WrongStep> {
        if !(ticket.events.is_empty() && ticket.opinion.verdict().is_some_and(Verdict::waits)) {
            return Err(WrongStep { step: "approved", needed: "waiting" });
        }
        self.record(ticket, Event::Allowed, None, now);
        Ok(())
    }

    /// Says that an allowed action ran, and what it cost. `None` is the amount that it asked for.
    pub fn settle(
        &mut self,
        ticket: &mut Ticket,
        cost: Option<Amount>,
        now: Timestamp,
    ) -> Result<(), WrongStep> {
        ticket.require(Event::Allowed, WrongStep { step: "settled", needed: "held" })?;
        self.record(ticket, Event::Settled, cost, now);
        Ok(())
    }

    /// Says that an allowed action did not run, which gives its amount back.
    pub fn void(&mut self, ticket: &mut Ticket, now: Timestamp) -> Result<(), WrongStep> {
        ticket.require(Event::Allowed, WrongStep { step: "voided", needed: "held" })?;
        self.record(ticket, Event::Voided, None, now);
        Ok(())
    }

    /// Says that a settled action went wrong, which `trust` and `risk` hold against its payee.
    pub fn dispute(&mut self, ticket: &mut Ticket, now: Timestamp) -> Result<(), WrongStep> {
        ticket.require(Event::Settled, WrongStep { step: "disputed", needed: "settled" })?;
        self.record(ticket, Event::Disputed, None, now);
        Ok(())
    }

    /// Adds an event to an action, and corrects what its earlier events weigh.
    fn record(&mut self, ticket: &mut Ticket, event: Event, cost: Option<Amount>, now: Timestamp) {
        self.latest = self.latest.max(now);
        let meters = self.panel.meters();
        let before: Vec<_> = meters.iter().map(|meter| ticket.weight_in(meter)).collect();
        ticket.events.push((event, self.latest));
        ticket.settled = ticket.settled.or(cost);
        for (meter, before) in meters.iter().zip(before) {
            let after = ticket.weight_in(meter).filter(|&after| Some(after) != before);
            let Some((at, new)) = after else { continue };
            let old = before.map_or_else(Tally::default, |(_, old)| old);
            for bucket in ticket.buckets_in(meter, at) {
                self.counters.change((meter.id(), bucket), at, old, new);
            }
        }
    }
}

impl Ticket {
    /// Whether the action may run now: it was allowed, and is not yet settled or voided.
    pub fn is_allowed(&self) -> bool {
        matches!(self.events.last(), Some((Event::Allowed, _)))
    }

    /// What the engines made of it. [`Opinion::objection`] says why it is not allowed.
    pub fn opinion(&self) -> &Opinion {
        &self.opinion
    }

    fn require(&self, last: Event, otherwise: WrongStep) -> Result<(), WrongStep> {
        self.events.last().filter(|(event, _)| *event == last).map(drop).ok_or(otherwise)
    }

    fn time_of(&self, event: Event) -> Option<Timestamp> {
        self.events.iter().find(|(own, _)| *own == event).map(|(_, at)| *at)
    }

    /// When it counts in a meter, and with how much.
    fn weight_in(&self, meter: &Meter) -> Option<(Timestamp, Tally)> {
        let (asked, settled) = match meter.quantity() {
            None => (self.action.amount.unwrap_or_default(), self.settled),
            Some(name) => {
                (Amount::total(self.action.quantities.get(name).map_or(0, |&n| n.into())), None)
            }
        };
        let at = self.time_of(meter.event().counted_at())?;
        Some((at, meter.weight(asked, settled, self.time_of(Event::Voided).is_some())))
    }

    fn buckets_in(&self, meter: &Meter, at: Timestamp) -> Vec<Name> {
        let case = Case { asset: &self.asset, ..Case::new(&self.action, &self.standing, at) };
        if meter.per() == Per::Intent && meter.counts(&case) {
            return self.opinion.intents.clone();
        }
        let mut buckets = Vec::new();
        meter.each_bucket(&case, |bucket| buckets.push(bucket.clone()));
        buckets
    }
}
