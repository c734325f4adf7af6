//! Checks a command against the state, and gives the entry that records it. Planning changes nothing.

mod alerts;
mod authorize;
mod grants;
mod money;
mod registry;
mod review;

use crate::arguments::lend;
use crate::command::{Command, read_amount};
use crate::entry::{Body, ClockReset, Explained, Ruled};
use crate::state::{Books, Tracked};
use crate::{Error, Result};
use outlay_core_types::{Action, Advice, AgentStatus, Request, Snapshot, Standing, Timestamp};
use outlay_governor::Governor;
use outlay_protocol::parts::Asked;
use std::sync::Arc;

/// The state, the time and the policy that one command is planned on.
pub(crate) struct Planner<'a, 'b> {
    pub(crate) books: &'a mut Books<'b>,
    pub(crate) now: Timestamp,
    /// The policy in force, or why no new decision can be made.
    pub(crate) governor: &'a Result<Arc<Governor>>,
}

impl Planner<'_, '_> {
    /// `None` when the command has already taken effect.
    pub(crate) fn plan(&mut self, command: &Command) -> Result<Option<Body>> {
        let body = self.plan_unchecked(command)?;
        if let Some(by) = body.as_ref().and_then(Body::operator) {
            Request::check_name("by", by)?;
        }
        Ok(body)
    }

    fn plan_unchecked(&mut self, command: &Command) -> Result<Option<Body>> {
        let frozen = self.books.summary.frozen;
        match command.into() {
            Asked::Authorize(request) => self.authorize(request.clone(), None),
            Asked::Advised(advised) => self.authorize(advised.request.clone(), Some(advised)),
            Asked::Import(import) => self.import(import.request.clone(), &import.source),
            Asked::Attempt(begin) => Ok(Some(Body::Attempt(self.begin(begin)?))),
            Asked::Observe(observe) => Ok(self.observe(observe)?.map(Body::Observe)),
            Asked::Claim(by) => self.claim(&by.id),
            Asked::Settle(settle) => self.settle(settle),
            Asked::Void(by) => self.void(&by.id),
            Asked::Dispute(by) => self.dispute(&by.id),
            Asked::Refund(refund) => self.refund(refund),
            Asked::Approve(answer) => self.approve(answer),
            Asked::Deny(answer) => self.deny(answer),
            Asked::RegisterAgent(register) => self.register_agent(register),
            Asked::SuspendAgent(by) => self.set_status(by, AgentStatus::Suspended),
            Asked::ResumeAgent(by) => self.set_status(by, AgentStatus::Active),
            Asked::RevokeAgent(by) => self.set_status(by, AgentStatus::Revoked),
            Asked::DeclareIntent(declare) => self.declare_intent(declare),
            Asked::RevokeIntent(by) => self.revoke_intent(by),
            Asked::Grant(give) => self.give_grant(give),
            Asked::RevokeGrant(revoke) => self.revoke_grant(revoke),
            Asked::Freeze(why) => Ok((!frozen).then(|| {
                Body::Freeze(Explained { by: why.by.clone(), reason: why.reason.clone() })
            })),
            Asked::Thaw(why) => Ok(frozen
                .then(|| Body::Thaw(Explained { by: why.by.clone(), reason: why.reason.clone() }))),
            Asked::ResetClock(why) => {
                let from = self.books.summary.head.at;
                Ok((from > self.now).then(|| {
                    Body::ResetClock(ClockReset {
                        by: why.by.clone(),
                        from,
                        reason: why.reason.clone(),
                    })
                }))
            }
            Asked::Apply(_)
            | Asked::Show(_)
            | Asked::Record(_)
            | Asked::Status(_)
            | Asked::Overview(_)
            | Asked::Reviews(_)
            | Asked::Holds(_)
            | Asked::Attempts(_)
            | Asked::Alerts(_)
            | Asked::Agents(_)
            | Asked::Grants(_)
            | Asked::Intents(_) => {
                Err(Error::invalid(format!("{} writes no entry of its own", command.name())))
            }
        }
    }

    /// As [`Planner::plan`], but a request is not copied.
    pub(crate) fn plan_owned(&mut self, command: Command) -> Result<Option<Body>> {
        match command {
            Command::Authorize(request) => self.authorize(request, None),
            Command::Advised(mut advised) => {
                self.authorize(std::mem::take(&mut advised.request), Some(&advised))
            }
            Command::Import(import) => self.import(import.request, &import.source),
            other => self.plan(&other),
        }
    }

    pub(crate) fn governor(&self) -> Result<Arc<Governor>> {
        self.governor.clone()
    }

    /// Decides an action on the state as it is now.
    ///
    /// Only a decision says which buckets the action touches, so where those turn out to have
    /// grants, it is made a second time with them.
    pub(crate) fn decide(
        &mut self,
        action: &Action,
        standing: Standing,
        advice: Option<Advice>,
    ) -> Result<Ruled> {
        let ruled = self.decide_on(action, standing, advice)?;
        let grants = self.books.grants_for(action.channel, &ruled.decision.envelopes, self.now)?;
        if grants == ruled.snapshot.standing.grants {
            return Ok(ruled);
        }
        let Snapshot { mut standing, advice, .. } = ruled.snapshot;
        standing.grants = grants;
        self.decide_on(action, standing, advice)
    }

    fn decide_on(
        &mut self,
        action: &Action,
        standing: Standing,
        advice: Option<Advice>,
    ) -> Result<Ruled> {
        let (mut governor, now) = (self.governor()?, self.now);
        if let Some(excerpts) = self.books.excerpts.clone() {
            governor = excerpts.governor_for(self.books, action, &standing)?;
        }
        let tally =
            |need: &outlay_core_types::Need| self.books.tally(need.meter, &need.bucket, need.since);
        let mut snapshot = governor.snapshot(standing, action, now, tally)?;
        snapshot.advice = advice;
        Ok(Ruled::new(governor.decide(&snapshot, action, now), snapshot))
    }

    /// Decides a recorded action again. It has its place in the queue already, or needs none.
    fn decide_again(&mut self, tracked: &Tracked) -> Result<Ruled> {
        let action = lend(&mut tracked.request(), self.books.semantics()?);
        let mut standing = self.books.standing(&action, self.now)?;
        standing.pending = 0;
        self.decide(&action, standing, tracked.latest().snapshot.advice.clone())
    }

    fn cannot(&self, verb: &str, action: &Tracked) -> Error {
        Error::wrong_state(format!(
            "cannot {verb} {:?}: it is {}",
            action.id,
            action.state(self.now)
        ))
    }
}
