//! What another policy would have done.

use outlay_core_types::{Action, Amount, Channel, Digest, Name, Timestamp, Verdict};
use outlay_ledger::{ActionOutcome, Recorded, entry::Authorized};
use serde::Serialize;

/// What another policy would have done.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WhatIfReport {
    /// The policy's name.
    pub policy: Name,
    /// The policy's digest.
    pub policy_digest: Digest,
    /// How many actions were decided again.
    pub decisions: u64,
    /// How many of them got another verdict.
    pub changed: u64,
    /// How many of them were decided with no arguments, because those have been erased.
    #[serde(skip_serializing_if = "outlay_core_types::is_default")]
    pub erased: u64,
    /// Every change, grouped; the largest group first.
    pub shifts: Vec<Shift>,
    /// The first 10,000 changes.
    pub changes: Vec<Change>,
    /// What these actions really hold and have settled, less refunds.
    pub spent: Money,
    /// The same under the other policy.
    pub would_spend: Money,
}

/// The actions that go from one verdict to another, by one control.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Shift {
    /// The recorded verdict.
    pub from: Verdict,
    /// The verdict under the new policy.
    pub to: Verdict,
    /// The control that gives the new verdict.
    pub control: Name,
    /// How many actions.
    pub count: u64,
    /// What they asked for. A model call counts at what it cost.
    pub amount: Money,
}

/// One action whose verdict changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The action's id.
    pub id: Name,
    /// The entry's number in the journal.
    pub seq: u64,
    /// When it was decided.
    pub at: Timestamp,
    /// The channel that the money leaves by.
    pub channel: Channel,
    /// The amount asked for, or what a model call cost.
    pub amount: Option<Amount>,
    /// The recorded decision.
    pub before: Decided,
    /// The decision under the new policy.
    pub after: Decided,
}

/// A verdict, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The verdict.
    pub verdict: Verdict,
    /// The control that decided it.
    pub control: Name,
    /// Why, in a sentence.
    pub reason: String,
}

/// A sum for each channel, since the channels share nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Money {
    /// The money on the external channel.
    pub external: Amount,
    /// The money on the internal channel.
    pub internal: Amount,
}

impl WhatIfReport {
    /// The most changed decisions that it lists. All of them are counted.
    pub const MAX_LISTED: usize = 10_000;

    /// `cost` is what the action came to, where that is known and what it asked for was only a bound.
    pub(super) fn compare(
        &mut self,
        entry: &Recorded,
        then: &Authorized,
        now: &ActionOutcome,
        cost: Option<Amount>,
    ) {
        self.decisions += 1;
        self.erased += u64::from(entry.withheld.iter().any(|name| name == "args"));
        let decision = &then.ruling.decision;
        let (from, to, control) = (decision.verdict, now.verdict, now.control.clone());
        if from == to {
            return;
        }
        self.changed += 1;
        let Action { channel, amount, .. } = Action::new(&then.request);
        let amount = cost.or(amount);
        let is_ours =
            |shift: &Shift| (shift.from, shift.to, &shift.control) == (from, to, &control);
        if !self.shifts.iter().any(is_ours) {
            let (control, amount) = (control.clone(), Money::default());
            self.shifts.push(Shift { from, to, control, count: 0, amount });
        }
        if let Some(shift) = self.shifts.iter_mut().find(|shift| is_ours(shift)) {
            shift.count += 1;
            shift.amount.add(channel, amount.unwrap_or_default());
        }
        if self.changes.len() < Self::MAX_LISTED {
            let reason = decision.deciding_finding().map_or("", |finding| &finding.detail).into();
            self.changes.push(Change {
                id: now.id.clone(),
                seq: entry.seq,
                at: entry.at,
                channel,
                amount,
                before: Decided { verdict: from, control: decision.control.clone(), reason },
                after: Decided { verdict: to, control, reason: now.reason().into() },
            });
        }
    }
}

impl Money {
    pub(super) fn add(&mut self, channel: Channel, amount: Amount) {
        let sum = self.on(channel);
        *sum = sum.saturating_add(amount);
    }

    pub(super) fn subtract(&mut self, channel: Channel, amount: Amount) {
        let sum = self.on(channel);
        *sum = sum.saturating_sub(amount);
    }

    fn on(&mut self, channel: Channel) -> &mut Amount {
        match channel {
            Channel::External => &mut self.external,
            Channel::Internal => &mut self.internal,
        }
    }
}
