//! What each kind of entry does to the state. It depends on nothing but the journal.

use super::actions::{Mark, Opening, Record};
use super::{Books, Tracked, keys};
use crate::State;
use crate::entry::{Approval, Approved, Body};
use crate::{Error, Result};
use outlay_core_types::{AgentStatus, Event, Name, Timestamp, Verdict};
use std::sync::Arc;

impl Books<'_> {
    /// Projects the next entry, of so many bytes. Gives the action that it is about, as it now stands.
    pub(super) fn project(
        &mut self,
        body: Body,
        at: Timestamp,
        bytes: usize,
    ) -> Result<Option<Tracked>> {
        if let Some(id) = body.id().cloned() {
            body.alerts().iter().try_for_each(|alert| self.raise(alert, &id, at))?;
            return self.project_onto_action(id, body, at, bytes).map(Some);
        }
        match body {
            Body::Policy(change) => self.change_policy(change)?,
            Body::RegisterAgent(agent) => self.put_agent(&agent),
            Body::SuspendAgent(about) => self.set_status(&about.agent, AgentStatus::Suspended)?,
            Body::ResumeAgent(about) => self.set_status(&about.agent, AgentStatus::Active)?,
            Body::RevokeAgent(about) => self.set_status(&about.agent, AgentStatus::Revoked)?,
            Body::DeclareIntent(declared) => self.declare(declared.intent, at)?,
            Body::RevokeIntent(about) => self.revoke_intent(&about.intent)?,
            Body::Grant(granted) => self.give_grant(*granted, at)?,
            Body::RevokeGrant(revoked) => self.revoke_grant(&revoked.grant, at)?,
            Body::Freeze(_) => self.summary.frozen = true,
            Body::Thaw(_) => self.summary.frozen = false,
            Body::ResetClock(reset) => self.bring_back(at, reset.from.since(at))?,
            other => {
                return Err(Error::damaged(format!("a {} entry names no action", other.kind())));
            }
        }
        Ok(None)
    }

    fn project_onto_action(
        &mut self,
        id: Name,
        body: Body,
        at: Timestamp,
        bytes: usize,
    ) -> Result<Tracked> {
        let seq = self.summary.head.entries;
        let (before, mut action, event) = match body {
            Body::Authorize(body) => {
                let (action, event) =
                    self.open_action(id, Opening::new(seq, at, body.request, body.ruling), bytes);
                self.note_observations(&action)?;
                self.forget_ended_intents(&action)?;
                (None, action, event)
            }
            Body::Import(body) => {
                let ruling = body.stand_in();
                let (mut action, event) =
                    self.open_action(id, Opening::new(seq, at, body.request, ruling), bytes);
                action.record.claimed = true;
                (None, action, event)
            }
            body => {
                let before = self.find_action(&id)?;
                let before =
                    before.ok_or_else(|| Error::damaged(format!("there is no action {id:?}")))?;
                let mut action = before.clone();
                match &body {
                    Body::Attempt(entry) => self.begin_attempt(&mut action, entry, at)?,
                    Body::Observe(entry) => self.observe_attempt(&mut action, entry)?,
                    _ => {}
                }
                let event = self.advance(&mut action, body);
                (Some(before), action, event)
            }
        };
        let record = &mut action.record;
        record.entries.push(seq);
        record.marks.extend(event.map(|event| Mark { event, at, seq }));
        record.deadline = record.deadline.filter(|_| record.state == State::Pending);
        self.save(before.as_ref(), &action)?;
        Ok(action)
    }

    fn open_action(
        &mut self,
        id: Name,
        opening: Opening,
        bytes: usize,
    ) -> (Tracked, Option<Event>) {
        let Opening { at, ruling, .. } = &opening;
        let (state, event) = match ruling.decision.verdict {
            Verdict::Approve => (State::Held, Some(Event::Allowed)),
            Verdict::Review | Verdict::Escalate => (State::Pending, None),
            Verdict::Reject => (State::Refused, Some(Event::Refused)),
        };
        let mut record = Record::new(state);
        record.deadline =
            Some(ruling.decision.review.as_ref().map_or(*at, |review| review.deadline));
        let opening = self.cache.openings.remember(opening, bytes);
        let (shown, latest) = (opening.ruling.clone(), opening.ruling.clone());
        (Tracked { id, record, opening, shown, latest }, event)
    }

    /// Moves an action on, and gives the event that meters should count.
    fn advance(&mut self, action: &mut Tracked, body: Body) -> Option<Event> {
        let first_seq = action.seq();
        let record = &mut action.record;
        match body {
            Body::Approve(approved) => {
                return approve(action, *approved, self.summary.head.entries);
            }
            Body::Deny(denied) => {
                (record.state, record.denied_by) = (State::Denied, Some(denied.by))
            }
            Body::Expire(_) => record.state = State::Expired,
            Body::Claim(_) => record.claimed = true,
            Body::Settle(settled) => {
                record.settle(&settled);
                return Some(Event::Settled);
            }
            Body::Void(_) => {
                let before = std::mem::replace(&mut record.state, State::Voided);
                return (before == State::Held).then_some(Event::Voided);
            }
            Body::Dispute(_) => return Some(Event::Disputed),
            Body::Refund(refund) => {
                record.refunded =
                    Some(record.refunded.unwrap_or_default().saturating_add(refund.amount));
                if let Some(key) = refund.key {
                    self.put(keys::refund(first_seq, &key), &refund.amount);
                }
            }
            _ => {}
        }
        None
    }
}

fn approve(action: &mut Tracked, approved: Approved, seq: u64) -> Option<Event> {
    let record = &mut action.record;
    (action.latest, record.latest) = (Arc::new(approved.ruling), Some(seq));
    match approved.result {
        Approval::Counted | Approval::Held => {
            if !crate::plan::has_approved(&record.approvals, &approved.by, action.latest.semantics)
            {
                record.approvals.push(approved.by);
            }
        }
        Approval::NewFinding | Approval::Refused => {
            (action.shown, record.shown) = (action.latest.clone(), Some(seq));
            record.approvals.clear();
        }
    }
    match approved.result {
        Approval::Counted => None,
        Approval::NewFinding => {
            // A graver finding may shorten the wait. Nothing lengthens it.
            let review = action.latest.decision.review.as_ref();
            record.deadline =
                record.deadline.into_iter().chain(review.map(|review| review.deadline)).min();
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
