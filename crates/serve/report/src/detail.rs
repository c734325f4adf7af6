//! One action in full.

use crate::arguments::spell;
use outlay::ledger::entry::{Approval, Body};
use outlay::ledger::{Ledger, Recorded};
use outlay::types::{Action, Name, Timestamp};
use outlay::{ActionOutcome, Amount, Command, Error};
use outlay_audit::Entry;
use serde::Serialize;

/// An action as it stands, with every engine's reading.
#[derive(Debug, Serialize)]
pub struct Detail {
    #[serde(flatten)]
    outcome: ActionOutcome,
    /// The outcome's `amount` becomes what was settled.
    asked: Option<Amount>,
    /// As text, because a browser would round the numbers in them.
    arguments: Option<String>,
    history: Vec<Event>,
}

/// One entry about an action.
#[derive(Debug, Serialize)]
struct Event {
    entry: u64,
    at: Timestamp,
    kind: &'static str,
    by: Option<Name>,
    note: Option<String>,
    amount: Option<Amount>,
    /// What came of an approval.
    result: Option<Approval>,
}

impl Detail {
    /// Reads all that is recorded of one action.
    pub fn read(ledger: &mut Ledger, id: &str) -> Result<Self, Error> {
        let outcome = ledger.execute(Command::show(id))?.into_action()?;
        Self::of(ledger, outcome)
    }

    pub(crate) fn of(ledger: &mut Ledger, mut outcome: ActionOutcome) -> Result<Self, Error> {
        let history = ledger.history(&outcome.id)?;
        let event =
            |line: &String| Recorded::without_arguments(&Entry::parse(line)?).map(Event::of);
        let history = history.iter().map(event).collect::<Result<_, _>>()?;
        let arguments = outcome.request.as_mut().and_then(|request| request.args.take());
        let asked = outcome.request.as_deref().and_then(|request| Action::new(request).amount);
        let arguments = arguments.as_ref().map(spell);
        Ok(Self { outcome, asked, arguments, history })
    }
}

impl Event {
    fn of(Recorded { seq, at, body, .. }: Recorded) -> Self {
        let kind = body.kind();
        let result = if let Body::Approve(approved) = &body { Some(approved.result) } else { None };
        let (by, note, amount) = match body {
            Body::Approve(approved) => (Some(approved.by), approved.note, None),
            Body::Deny(denied) => (Some(denied.by), denied.note, None),
            Body::Settle(settled) => (None, None, settled.amount),
            Body::Refund(refunded) => (None, None, Some(refunded.amount)),
            _ => (None, None, None),
        };
        Self { entry: seq, at, kind, by, note, amount, result }
    }
}
