//! The life of one action: which steps it can take, and what each does to it.
//!
//! The ledger plans and projects with this, and a [`Course`] checks a bundle's entries with it.

use super::Tracked;
use super::actions::{Mark, Opening, Record};
use crate::effects::{Attempt, effect_of};
use crate::entry::{Approval, Approved, Body};
use crate::{Error, Recorded, Result, State};
use outlay_core_types::{Amount, Decision, Event, Name, Timestamp, Verdict};
use std::sync::Arc;

/// A step after an action's first.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    /// A person approves or denies.
    Answer,
    Expire,
    Claim,
    Attempt,
    Observe,
    Settle,
    Void,
    /// A refund or a dispute.
    Amend,
}

impl Tracked {
    /// The action as its first entry leaves it.
    pub(super) fn open(id: Name, opening: Arc<Opening>) -> Self {
        let (seq, at, decision) = (opening.seq, opening.at, &opening.ruling.decision);
        let (state, event) = match decision.verdict {
            Verdict::Approve => (State::Held, Some(Event::Allowed)),
            Verdict::Review | Verdict::Escalate => (State::Pending, None),
            Verdict::Reject => (State::Refused, Some(Event::Refused)),
        };
        let mut record = Record::new(state);
        record.deadline = Some(decision.review.as_ref().map_or(at, |review| review.deadline));
        record.note(event, seq, at);
        Self {
            id,
            record,
            shown: opening.ruling.clone(),
            latest: opening.ruling.clone(),
            opening,
            answers: Vec::new(),
            erased: None,
        }
    }

    /// Whether the action can take this step now.
    pub(crate) fn can(&self, step: Step, now: Timestamp) -> bool {
        let (record, state) = (&self.record, self.state(now));
        match step {
            Step::Answer => state == State::Pending,
            Step::Expire => record.state == State::Pending && state == State::Expired,
            Step::Claim => state == State::Held && !record.claimed,
            Step::Attempt => self.can(Step::Claim, now) && record.attempt.is_none(),
            Step::Observe => {
                record.attempt.as_ref().is_some_and(|attempt| attempt.refusal.is_none())
            }
            // An effect that turns up after its hold was freed is spend all the same.
            Step::Settle => state == State::Held || (state == State::Voided && self.took_effect()),
            Step::Void => matches!(state, State::Held | State::Pending),
            Step::Amend => state == State::Settled,
        }
    }

    /// Moves the action on by the entry `seq`. It does not ask whether the step could be taken.
    pub(super) fn advance(&mut self, body: &Body, seq: u64, at: Timestamp) -> Result<()> {
        super::answers::follow(&mut self.answers, body, at);
        let (record, mut event) = (&mut self.record, None);
        match body {
            Body::Approve(approved) => event = self.approve(approved, seq),
            Body::Deny(denied) => {
                record.state = State::Denied;
                record.denied_by = Some(denied.by.clone());
            }
            Body::Expire(_) => record.state = State::Expired,
            Body::Claim(_) => record.claimed = true,
            Body::Attempt(entry) => record.attempt = Some(Box::new(Attempt::begun(entry, at))),
            Body::Observe(entry) => {
                let lacking = || Error::damaged(format!("{:?} has no attempt", entry.id));
                record.attempt.as_mut().ok_or_else(lacking)?.observe(entry);
            }
            Body::Settle(settled) => {
                record.settle(settled);
                event = Some(Event::Settled);
            }
            Body::Void(_) => {
                event = (record.state == State::Held).then_some(Event::Voided);
                record.state = State::Voided;
            }
            Body::Dispute(_) => event = Some(Event::Disputed),
            Body::Refund(refund) => {
                record.refunded =
                    Some(record.refunded.unwrap_or_default().saturating_add(refund.amount));
            }
            other => {
                return Err(Error::damaged(format!(
                    "a {} entry is no step of an action",
                    other.kind()
                )));
            }
        }
        self.record.note(event, seq, at);
        Ok(())
    }

    /// Gives the event that meters should count.
    fn approve(&mut self, approved: &Approved, seq: u64) -> Option<Event> {
        self.latest = Arc::new(approved.ruling.clone());
        self.record.latest = Some(seq);
        match approved.result {
            Approval::Counted | Approval::Held => {
                self.record.approvals =
                    self.approvals_with(&approved.by, approved.ruling.semantics);
            }
            Approval::NewFinding | Approval::Refused => {
                self.shown = self.latest.clone();
                self.record.shown = Some(seq);
                self.record.approvals.clear();
            }
        }
        let record = &mut self.record;
        match approved.result {
            Approval::Counted => None,
            Approval::NewFinding => {
                // A graver finding may shorten the wait. Nothing lengthens it.
                let sooner = self.latest.decision.review.as_ref().map(|review| review.deadline);
                record.deadline = record.deadline.into_iter().chain(sooner).min();
                None
            }
            Approval::Held => {
                record.state = State::Held;
                Some(Event::Allowed)
            }
            Approval::Refused => {
                record.state = State::Refused;
                Some(Event::Refused)
            }
        }
    }
}

impl Record {
    fn note(&mut self, event: Option<Event>, seq: u64, at: Timestamp) {
        self.entries.push(seq);
        self.marks.extend(event.map(|event| Mark { event, at, seq }));
        self.deadline = self.deadline.filter(|_| self.state == State::Pending);
    }
}

/// One action, followed through its entries with no ledger, by the rules that a ledger follows.
pub struct Course {
    action: Tracked,
    is_imported: bool,
    /// Whether its request has all its parts, and so gives the digest of its effect.
    is_whole: bool,
}

impl Course {
    /// `None` unless this is an action's first entry.
    pub fn begin(first: &Recorded) -> Option<Self> {
        let opening = Arc::new(Opening::of(first.seq, first.clone())?);
        let mut action = Tracked::open(first.body.id()?.clone(), opening);
        let is_imported = first.body.ruling().is_none();
        action.record.claimed = is_imported;
        Some(Self { action, is_imported, is_whole: first.withheld.is_empty() })
    }

    /// Takes the next entry, or says why no ledger would have written it.
    pub fn follow(&mut self, entry: &Recorded) -> std::result::Result<(), String> {
        let action = &self.action;
        let step = match &entry.body {
            Body::Approve(_) | Body::Deny(_) => Step::Answer,
            Body::Expire(_) => Step::Expire,
            Body::Claim(_) => Step::Claim,
            Body::Attempt(_) => Step::Attempt,
            Body::Observe(_) => Step::Observe,
            Body::Settle(_) => Step::Settle,
            Body::Void(_) => Step::Void,
            Body::Refund(_) | Body::Dispute(_) => Step::Amend,
            _ => return Err("is no step of an action".into()),
        };
        // A reset of the clock brings a deadline back, and a bundle does not show that.
        let is_expiry = matches!(step, Step::Expire) && self.state() == State::Pending;
        let is_its_attempt = |id: &Name| self.attempt().is_some_and(|attempt| attempt.id == *id);
        match &entry.body {
            Body::Approve(_) if action.can(Step::Expire, entry.at) => {
                return Err("comes after the review's deadline".into());
            }
            Body::Observe(observed)
                if !(action.can(step, entry.at) && is_its_attempt(&observed.attempt)) =>
            {
                return Err("follows no attempt".into());
            }
            _ if !(action.can(step, entry.at) || is_expiry) => {
                return Err(format!(
                    "cannot follow: the action is {} by then",
                    action.state(entry.at)
                ));
            }
            Body::Approve(approved) => self.check_approval(approved)?,
            Body::Attempt(attempted) => {
                let can_tell = self.is_whole && !entry.withheld.iter().any(|name| name == "effect");
                if can_tell && effect_of(&action.request()) != attempted.effect {
                    return Err("is of another operation than the one that was allowed".into());
                }
            }
            Body::Refund(refund) if refund.amount > action.net() => {
                return Err("cannot follow: it gives back more than is left".into());
            }
            _ => {}
        }
        self.action.advance(&entry.body, entry.seq, entry.at).map_err(|error| error.cause().into())
    }

    fn check_approval(&self, approved: &Approved) -> std::result::Result<(), String> {
        let Approved { by, ruling, result, .. } = approved;
        let is_by = |name: &Name| ruling.semantics.fold(name) == ruling.semantics.fold(by);
        if is_by(&self.action.action().agent) || ruling.snapshot.standing.ancestors().any(is_by) {
            return Err(format!("is by {by:?}, which is the agent or one of its ancestors"));
        }
        match self.action.approval_by(by, ruling) {
            Err(_) => Err(format!("is by {by:?}, who is on no list of approvers")),
            Ok(due) if due == *result => Ok(()),
            Ok(_) => Err("records another result than its findings and the approvals give".into()),
        }
    }

    /// The state that its entries have left it in.
    pub fn state(&self) -> State {
        self.action.record.state
    }

    /// Whether it was ever held.
    pub fn was_allowed(&self) -> bool {
        self.action.time_of(Event::Allowed).is_some()
    }

    /// The decision whose findings stand. An imported action has none.
    pub fn decision(&self) -> Option<&Decision> {
        (!self.is_imported).then(|| &self.action.shown().decision)
    }

    /// The different people whose approvals count.
    pub fn approvers(&self) -> &[Name] {
        &self.action.record.approvals
    }

    /// Its attempt, if it has had one.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.action.record.attempt.as_deref()
    }

    /// What it was settled for.
    pub fn settled(&self) -> Option<Amount> {
        self.action.record.settled
    }
}

impl std::fmt::Debug for Course {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Course").field("id", &self.action.id).finish_non_exhaustive()
    }
}
