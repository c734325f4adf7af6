//! What the envelopes leave for one call.

use outlay::ledger::view::EnvelopeUse;
use outlay::{AsyncOutlay, Command, Outcome, Request};
use outlay_core_types::{Mode, Name, Quantity};
use outlay_pricing::Quote;
use std::collections::BTreeMap;

/// The envelopes that a call touches, each by its bucket with the least room.
#[derive(Default)]
pub(crate) struct Room(BTreeMap<Name, EnvelopeUse>);

impl Room {
    /// A ledger that cannot say has no envelope in the way, and refuses the hold itself.
    pub(crate) async fn for_request(ledger: &AsyncOutlay, request: Request) -> Self {
        let Ok(Outcome::Status(mut status)) = ledger.execute(Command::Status(request)).await else {
            return Self::default();
        };
        status.envelopes.retain(|_, envelope| envelope.mode == Mode::Enforce);
        Self(status.envelopes)
    }

    /// Whether so many calls like this one fit now.
    pub(crate) fn fits(&self, quote: &Quote, calls: usize) -> bool {
        self.0.values().all(|envelope| {
            // A ceiling on each action is not shared.
            let calls = if envelope.used.is_some() { calls as u128 } else { 1 };
            asked(envelope, quote).saturating_mul(calls) <= envelope.headroom.units()
        })
    }

    /// Whether it would fit if the calls that are under way all cost nothing.
    pub(crate) fn fits_but_for_holds(&self, quote: &Quote) -> bool {
        self.0.values().any(|envelope| envelope.held.is_some())
            && self
                .0
                .values()
                .all(|it| asked(it, quote) <= it.limit.units().saturating_sub(spent(it)))
    }

    /// The first envelope with no room for the call, and its bucket.
    pub(crate) fn obstacle(&self, quote: &Quote) -> Option<(Name, Name)> {
        let mut full = self.0.iter().filter(|(_, it)| asked(it, quote) > it.headroom.units());
        full.next().map(|(name, envelope)| (name.clone(), envelope.bucket.clone()))
    }

    /// Says what was spent of an envelope, what is held, and when it opens again.
    pub(crate) fn account_of(&self, name: &str) -> Option<String> {
        let envelope = self.0.get(name).filter(|envelope| envelope.used.is_some())?;
        let spent = envelope.limit.with_units(spent(envelope));
        let held = envelope.held.unwrap_or(envelope.limit.with_units(0));
        let opens = match envelope.opens {
            Some(time) => format!("it opens again at {time}"),
            None => "time alone will not make room for this call".into(),
        };
        Some(format!("{spent} is spent, {held} is held for calls under way, and {opens}"))
    }
}

fn asked(envelope: &EnvelopeUse, quote: &Quote) -> u128 {
    match (envelope.limit, &envelope.unit) {
        (Quantity::Money(_), _) => quote.hold().atomic(),
        (Quantity::Count(_), None) => 1,
        (Quantity::Count(_), Some(unit)) => {
            quote.quantities().get(unit).map_or(0, |&count| count.into())
        }
    }
}

fn spent(envelope: &EnvelopeUse) -> u128 {
    envelope
        .used
        .map_or(0, Quantity::units)
        .saturating_sub(envelope.held.map_or(0, Quantity::units))
}
