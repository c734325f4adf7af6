//! One action in full, and the actions that wait for a person.

use crate::calendar::Calendar;
use outlay::ledger::view::EnvelopeUse;
use outlay::ledger::{Ledger, Recorded, command, entry::Body};
use outlay::types::{Action, Name, Timestamp};
use outlay::{ActionOutcome, Amount, Command, Error, Json, Outcome};
use outlay_audit::Entry;
use serde::Serialize;
use std::collections::BTreeMap;

const MAX_REVIEWS: usize = 1000;
const REVIEWS_AT_A_TIME: usize = 4;
const MAX_INBOX_BYTES: usize = 4 << 20;
const MAX_INDENTED_BYTES: usize = 4096;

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
    /// Reads all that is recorded of one action.
    pub fn read(ledger: &mut Ledger, id: &str) -> Result<Self, Error> {
        let outcome = ledger.execute(Command::show(id))?.into_action()?;
        Self::of(ledger, outcome)
    }

    fn of(ledger: &mut Ledger, mut outcome: ActionOutcome) -> Result<Self, Error> {
        let history = ledger.history(&outcome.id)?;
        let event =
            |line: &String| Recorded::without_arguments(&Entry::parse(line)?).map(Event::of);
        let history = history.iter().map(event).collect::<Result<_, _>>()?;
        let arguments = outcome.request.as_mut().and_then(|request| request.args.take());
        let asked = outcome.request.as_deref().and_then(|request| Action::new(request).amount);
        let arguments = arguments.as_ref().map(spell);
        Ok(Self { outcome, asked, arguments, history, envelopes_now: None })
    }

    fn waiting(ledger: &mut Ledger, outcome: ActionOutcome) -> Result<Self, Error> {
        let status = outcome.request.clone().map(|request| Command::Status(*request));
        let envelopes_now = match status.map(|status| ledger.execute(status)) {
            Some(Ok(Outcome::Status(status))) => Some(status.envelopes),
            _ => None,
        };
        Ok(Self { envelopes_now, ..Self::of(ledger, outcome)? })
    }

    /// Roughly what it takes in memory.
    fn bytes(&self) -> usize {
        serde_json::to_string(self).map_or(0, |json| json.len())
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
    /// Up to `limit` actions, and fewer if they are very large.
    pub fn read(ledger: &mut Ledger, limit: usize) -> Result<Self, Error> {
        if !(1..=MAX_REVIEWS).contains(&limit) {
            return Err(Error::invalid(format!("limit must be from 1 to {MAX_REVIEWS}")));
        }
        let (mut page, mut reviews, mut bytes) = (command::Page::default(), Vec::new(), 0);
        loop {
            page.limit = Some(REVIEWS_AT_A_TIME.min(limit - reviews.len()));
            let Outcome::Reviews(waiting) = ledger.execute(Command::Reviews(page.clone()))? else {
                return Err(Error::unavailable("the ledger gave no list of reviews"));
            };
            for outcome in waiting.reviews {
                let review = Detail::waiting(ledger, outcome)?;
                bytes += review.bytes();
                reviews.push(review);
            }
            page.after = waiting.next;
            if page.after.is_none() || reviews.len() >= limit || bytes >= MAX_INBOX_BYTES {
                break;
            }
        }
        Ok(Self {
            now: ledger.now().max(ledger.head()?.at),
            timezone: Calendar::of(ledger.governor()?.document())?.name().into(),
            reviews,
            more: page.after.is_some(),
        })
    }
}

/// Indenting can make deep arguments a hundred times as long, so long ones stay on one line.
fn spell(arguments: &Json) -> String {
    let line = arguments.to_string();
    match line.len() <= MAX_INDENTED_BYTES {
        true => serde_json::to_string_pretty(arguments).unwrap_or(line),
        false => line,
    }
}
