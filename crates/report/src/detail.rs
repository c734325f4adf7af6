//! One action in full, and the actions that wait for a person.

use outlay::ledger::view::EnvelopeUse;
use outlay::ledger::{Ledger, Recorded, command, entry::Body};
use outlay::types::{Action, Name, Timestamp};
use outlay::{ActionOutcome, Amount, Command, Error, Outcome};
use serde::Serialize;
use std::collections::BTreeMap;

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
    /// In the inbox: the envelopes as they stand today, if they can be told.
    envelopes_now: Option<BTreeMap<Name, EnvelopeUse>>,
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
}

/// What waits for a person, the most urgent first.
#[derive(Debug, Serialize)]
pub struct Inbox {
    now: Timestamp,
    timezone: String,
    reviews: Vec<Detail>,
    more: bool,
}

impl Detail {
    pub fn read(ledger: &mut Ledger, id: &str) -> Result<Self, Error> {
        let outcome = ledger.execute(Command::show(id))?.into_action()?;
        Self::of(ledger, outcome)
    }

    fn of(ledger: &mut Ledger, mut outcome: ActionOutcome) -> Result<Self, Error> {
        let history = ledger.history(&outcome.id)?;
        let history =
            history.iter().map(|line| line.parse().map(Event::of)).collect::<Result<_, _>>()?;
        let arguments = outcome.request.as_mut().and_then(|request| request.args.take());
        let arguments = arguments.as_ref().map(serde_json::to_string_pretty).transpose();
        let asked = outcome.request.as_deref().and_then(|request| Action::new(request).amount);
        Ok(Self {
            outcome,
            asked,
            arguments: arguments.map_err(Error::invalid)?,
            history,
            envelopes_now: None,
        })
    }
}

impl Event {
    fn of(Recorded { seq, at, body, .. }: Recorded) -> Self {
        let kind = body.kind();
        let (by, note, amount) = match body {
            Body::Approve(approved) => (Some(approved.by), approved.note, None),
            Body::Deny(denied) => (Some(denied.by), denied.note, None),
            Body::Settle(settled) => (None, None, settled.amount),
            Body::Refund(refunded) => (None, None, Some(refunded.amount)),
            _ => (None, None, None),
        };
        Self { entry: seq, at, kind, by, note, amount }
    }
}

impl Inbox {
    pub fn read(ledger: &mut Ledger, limit: usize) -> Result<Self, Error> {
        let mut page = command::Page::default();
        page.limit = Some(limit);
        let Outcome::Reviews(waiting) = ledger.execute(Command::Reviews(page))? else {
            return Err(Error::unavailable("the ledger gave no list of reviews"));
        };
        let mut reviews = Vec::new();
        for outcome in waiting.reviews {
            let status =
                outcome.request.clone().map(|request| ledger.execute(Command::Status(*request)));
            let envelopes_now = match status {
                Some(Ok(Outcome::Status(status))) => Some(status.envelopes),
                _ => None,
            };
            reviews.push(Detail { envelopes_now, ..Detail::of(ledger, outcome)? });
        }
        Ok(Self {
            now: ledger.now().max(ledger.head()?.at),
            timezone: crate::calendar::Calendar::of(ledger.governor()?.document())?.name().into(),
            reviews,
            more: waiting.next.is_some(),
        })
    }
}
