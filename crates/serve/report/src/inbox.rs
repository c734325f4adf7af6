//! The actions that wait for a person, each with what an approval would meet today.

use crate::{Detail, budgets::overview, calendar::Calendar};
use outlay::ledger::view::EnvelopeUse;
use outlay::ledger::{Ledger, Recorded, command, entry::Ruled};
use outlay::types::{Finding, Name, Review, Timestamp, control, fold};
use outlay::{ActionOutcome, Code, Command, Error, Outcome, Request, Verdict};
use outlay_audit::Entry;
use serde::Serialize;
use std::collections::BTreeMap;

const MAX_REVIEWS: usize = 1000;
const REVIEWS_AT_A_TIME: usize = 4;
const MAX_INBOX_BYTES: usize = 4 << 20;
const QUEUE_FULL: &str = "queue-full";

/// What waits for a person, the most urgent first.
#[derive(Debug, Serialize)]
pub struct Inbox {
    now: Timestamp,
    timezone: String,
    reviews: Vec<Card>,
    more: bool,
    /// How many wait, listed or not.
    pending: u64,
    frozen: bool,
    frozen_by: Option<Name>,
    frozen_reason: Option<String>,
    frozen_at: Option<Timestamp>,
}

/// One action, as one person's inbox shows it.
#[derive(Debug, Serialize)]
pub struct Card {
    #[serde(flatten)]
    detail: Detail,
    /// None once it no longer waits, or if it cannot be decided again.
    today: Option<Today>,
    /// Whether the person is among those who may approve it.
    may_approve: bool,
    has_approved: bool,
    /// The quorum and the approvers are those of an earlier policy. Today's come from a dry run,
    /// which names none if the queue is full or nothing objects any more.
    has_old_terms: bool,
}

/// The decision that an approval would be given now.
#[derive(Debug, Serialize)]
struct Today {
    objections: Vec<Objection>,
    envelopes: BTreeMap<Name, EnvelopeUse>,
}

#[derive(Debug, Serialize)]
struct Objection {
    #[serde(flatten)]
    finding: Finding,
    /// The first decision did not have it.
    is_new: bool,
    /// No entry has it yet, so the next approval will record it and clear the votes.
    is_unrecorded: bool,
}

impl Inbox {
    /// Up to `limit` actions as `person` sees them, and fewer if they are very large.
    pub fn read(ledger: &mut Ledger, limit: usize, person: &str) -> Result<Self, Error> {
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
                let card = Card::of(ledger, outcome, person)?;
                bytes += serde_json::to_string(&card).map_or(0, |json| json.len());
                reviews.push(card);
            }
            page.after = waiting.next;
            if page.after.is_none() || reviews.len() >= limit || bytes >= MAX_INBOX_BYTES {
                break;
            }
        }
        let (more, status) =
            (page.after.is_some(), ledger.execute(Command::Status(Request::new()))?);
        let frozen = matches!(status, Outcome::Status(status) if status.frozen);
        // An overview reads every bucket, so it is asked for only when it has something to add.
        let overview = (frozen || more).then(|| overview(ledger)).transpose()?;
        Ok(Self {
            now: ledger.now().max(ledger.head()?.at),
            timezone: Calendar::of(ledger.governor()?.document())?.name().into(),
            pending: overview.as_ref().map_or(reviews.len() as u64, |all| all.pending),
            reviews,
            more,
            frozen,
            frozen_by: overview.as_ref().and_then(|all| all.frozen_by.clone()),
            frozen_at: overview.as_ref().and_then(|all| all.frozen_at),
            frozen_reason: overview.and_then(|all| all.frozen_reason),
        })
    }
}

impl Card {
    /// One action as `person` sees it, whether or not it still waits.
    pub fn read(ledger: &mut Ledger, id: &str, person: &str) -> Result<Self, Error> {
        let outcome = ledger.execute(Command::show(id))?.into_action()?;
        Self::of(ledger, outcome, person)
    }

    fn of(ledger: &mut Ledger, mut outcome: ActionOutcome, person: &str) -> Result<Self, Error> {
        let (mut today, mut has_old_terms) = (None, false);
        if let Some(again) = decide_again(ledger, &outcome)? {
            let first = first_ruling(ledger, &outcome.id)?;
            if again.quorum.is_some() {
                outcome.quorum = again.quorum;
                outcome.approvers.clone_from(&again.approvers);
            } else {
                has_old_terms = first.policy != ledger.governor()?.digest();
            }
            today = Some(Today::of(again, &outcome, &first.decision.findings));
        }
        let review = Review::new(Timestamp::EPOCH, 1, outcome.approvers.clone());
        // A card shows no facts, and they are much of what a phone would be sent.
        outcome.facts = Default::default();
        Ok(Self {
            today,
            has_old_terms,
            may_approve: review.admits(person),
            has_approved: outcome.approvals.iter().any(|name| fold(name) == fold(person)),
            detail: Detail::of(ledger, outcome)?,
        })
    }
}

impl Today {
    fn of(again: ActionOutcome, recorded: &ActionOutcome, first: &[Finding]) -> Self {
        // An approval differs from a dry run in two ways: the action has its place in the queue
        // already, and the advisor's opinion is carried over.
        let advised = recorded.reasons.iter().filter(|finding| finding.control == control::EIAP);
        let found = again.reasons.iter().filter(|finding| finding.code != QUEUE_FULL);
        let objects = |it: &&Finding| it.verdict.is_some_and(|verdict| verdict != Verdict::Approve);
        let objection = |finding: &Finding| {
            let is_lacking_in = |list: &[Finding]| !list.iter().any(|it| it.is_same_as(finding));
            Objection {
                finding: finding.clone(),
                is_new: is_lacking_in(first),
                is_unrecorded: is_lacking_in(&recorded.reasons),
            }
        };
        let objections = found.chain(advised).filter(objects).map(objection).collect();
        Self { objections, envelopes: again.envelopes }
    }
}

fn decide_again(
    ledger: &mut Ledger,
    waiting: &ActionOutcome,
) -> Result<Option<ActionOutcome>, Error> {
    let Some(mut request) = waiting.request.clone().filter(|_| waiting.is_pending()) else {
        return Ok(None);
    };
    request.id = None;
    match ledger.execute(request.dry_run().into()) {
        Err(error) if error.code != Code::Unavailable => Ok(None),
        outcome => outcome?.into_action().map(Some),
    }
}

fn first_ruling(ledger: &mut Ledger, id: &str) -> Result<Ruled, Error> {
    let history = ledger.history(id)?;
    let first = history.first().map(|line| Recorded::without_arguments(&Entry::parse(line)?));
    let ruling = first.transpose()?.and_then(|first| first.body.ruling().cloned());
    ruling.ok_or_else(|| Error::unavailable(format!("the journal has no decision on {id:?}")))
}
