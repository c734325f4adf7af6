//! People's answers to pending actions.

use super::Planner;
use crate::State;
use crate::command::Answer;
use crate::entry::{Approval, Approved, Body, Denied, Ruled};
use crate::state::{Step, Tracked};
use crate::view::GivenAnswer;
use crate::{Code, Error, Result};
use outlay_core_types::{Decision, Finding, Name, Request, Semantics, Verdict};

const MAX_IDENTITY_BYTES: usize = 4096;

impl Planner<'_, '_> {
    /// Decides again on today's state, and lifts only the findings that the approver was shown.
    pub(super) fn approve(&mut self, answer: &Answer) -> Result<Option<Body>> {
        let action = self.awaiting("approve", answer)?;
        self.refuse_self_approval(&action, &answer.by)?;
        let ruling = self.decide_again(&action)?;
        let result = action.approval_by(&answer.by, &ruling)?;
        let again = action.approvals_with(&answer.by, ruling.semantics) == action.record.approvals;
        let is_noted = |given: &GivenAnswer| {
            ruling.semantics.fold(&given.by) == ruling.semantics.fold(&answer.by)
                && given.note == answer.note
        };
        let has_new_note = answer.note.is_some() && !action.answers.iter().any(is_noted);
        if again && result == Approval::Counted && !has_new_note {
            return Ok(None);
        }
        let verdict = match result {
            Approval::Held => Verdict::Approve,
            _ => ruling.decision.verdict.max(Verdict::Review),
        };
        let alerts =
            self.decision_alerts(action.bare_request(), action.action(), &ruling, verdict)?;
        let (by, note) = (answer.by.clone(), answer.note.clone());
        Ok(Some(Body::Approve(Box::new(Approved {
            alerts,
            by,
            id: action.id,
            identity: answer.identity.clone(),
            note,
            result,
            ruling,
        }))))
    }

    pub(super) fn deny(&mut self, answer: &Answer) -> Result<Option<Body>> {
        if self.books.action(&answer.id)?.record.state == State::Denied {
            return Ok(None);
        }
        let id = self.awaiting("deny", answer)?.id;
        Ok(Some(Body::Deny(Denied {
            by: answer.by.clone(),
            id,
            identity: answer.identity.clone(),
            note: answer.note.clone(),
        })))
    }

    fn awaiting(&mut self, verb: &str, answer: &Answer) -> Result<Tracked> {
        Request::check_name("by", &answer.by)?;
        if answer.identity.as_ref().is_some_and(|identity| identity.len() > MAX_IDENTITY_BYTES) {
            return Err(Error::invalid(format!(
                "identity is at most {MAX_IDENTITY_BYTES} bytes long"
            )));
        }
        let action = self.books.action(&answer.id)?;
        if !action.can(Step::Answer, self.now) {
            return Err(self.cannot(verb, &action));
        }
        if answer.seen.is_some_and(|seen| seen != action.seen()) {
            let id = &action.id;
            return Err(Error::wrong_state(format!(
                "the findings on {id:?} have changed since they were seen: look again"
            )));
        }
        Ok(action)
    }

    /// Neither the agent nor its ancestors may approve, nor a delegate that it could have minted.
    pub(crate) fn refuse_self_approval(&mut self, action: &Tracked, by: &Name) -> Result<()> {
        let agent = &action.action().agent;
        let semantics = self.books.semantics()?;
        let person = semantics.fold(by);
        let ancestors = self.books.lineage(agent)?;
        let mut chain = [agent].into_iter().chain(ancestors.iter().map(|ancestor| &ancestor.agent));
        let is_delegate = self
            .books
            .lineage(semantics.visible(by).trim())?
            .iter()
            .any(|above| above.agent == *agent);
        if is_delegate || chain.any(|name| semantics.fold(name) == person) {
            let message = format!(
                "{by:?} cannot approve an action of {agent:?}: an agent, its ancestors and its delegates never may"
            );
            return Err(Error::new(Code::SelfApproval, message));
        }
        Ok(())
    }
}

impl Tracked {
    /// What this person's approval comes to, given the decision on today's state.
    pub(crate) fn approval_by(&self, person: &Name, today: &Ruled) -> Result<Approval> {
        let review = today.decision.review.as_ref().or(self.review());
        if let Some(review) = review.filter(|review| !review.admits_under(person, today.semantics))
        {
            let people: Vec<&str> = review.approvers.iter().flatten().map(Name::as_str).collect();
            let message =
                format!("{person:?} may not approve {:?}; these may: {people:?}", self.id);
            return Err(Error::new(Code::NotApprover, message));
        }
        let people = self.approvals_with(person, today.semantics);
        Ok(if today.decision.verdict == Verdict::Reject {
            Approval::Refused
        } else if has_unseen_finding(&today.decision, &self.shown().decision) {
            Approval::NewFinding
        } else if review.is_some_and(|review| review.is_met_under(&people, today.semantics)) {
            Approval::Held
        } else {
            Approval::Counted
        })
    }

    /// Who has approved once this person has. One person is one vote, in whatever letter case.
    pub(crate) fn approvals_with(&self, person: &Name, semantics: Semantics) -> Vec<Name> {
        let mut people = self.record.approvals.clone();
        if !people.iter().any(|name| semantics.fold(name) == semantics.fold(person)) {
            people.push(person.clone());
        }
        people
    }
}

fn has_unseen_finding(today: &Decision, shown: &Decision) -> bool {
    let unseen = |finding: &Finding| !shown.findings.iter().any(|seen| seen.is_same_as(finding));
    today
        .findings
        .iter()
        .any(|finding| finding.verdict.is_some_and(Verdict::waits) && unseen(finding))
}
