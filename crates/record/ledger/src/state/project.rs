//! What each kind of entry does to the state. It depends on nothing but the journal.

use super::actions::Opening;
use super::{Books, Tracked, keys};
use crate::entry::{Body, Refunded};
use crate::{Error, Result};
use outlay_core_types::{AgentStatus, Name, Semantics, Timestamp};

impl Books<'_> {
    /// Projects the next entry, whose footprint is `bytes`. Gives the action that it is about, as it now stands.
    pub(super) fn project(
        &mut self,
        body: Body,
        at: Timestamp,
        bytes: usize,
    ) -> Result<Option<Tracked>> {
        if let Some(id) = body.id().cloned() {
            for (index, alert) in body.alerts().iter().enumerate() {
                self.raise(index, alert, &id, at)?;
            }
            return self.project_onto_action(id, body, at, bytes).map(Some);
        }
        match body {
            Body::Policy(change) => self.change_policy(change)?,
            Body::RegisterAgent(mut agent) => {
                // Every decision repeats the agent as it is kept, and none needs this.
                agent.by = None;
                self.put_agent(&agent);
            }
            Body::SuspendAgent(about) => self.set_status(&about.agent, AgentStatus::Suspended)?,
            Body::ResumeAgent(about) => self.set_status(&about.agent, AgentStatus::Active)?,
            Body::RevokeAgent(about) => self.set_status(&about.agent, AgentStatus::Revoked)?,
            Body::DeclareIntent(declared) => self.declare(declared.intent, at)?,
            Body::RevokeIntent(about) => self.revoke_intent(&about.intent)?,
            Body::Grant(granted) => self.give_grant(*granted, at)?,
            Body::RevokeGrant(revoked) => self.revoke_grant(&revoked.grant, at)?,
            Body::Freeze(freeze) => {
                let is_kept = freeze.by.is_some() || self.semantics()? > Semantics::V1;
                self.summary.frozen = true;
                self.summary.frozen_by_entry = is_kept.then_some(self.summary.head.entries);
            }
            Body::Thaw(_) => {
                self.summary.frozen = false;
                self.summary.frozen_by_entry = None;
            }
            Body::ResetClock(reset) => self.bring_back(at, reset.from.since(at))?,
            Body::Erase(erased) => self.project_erasure(erased)?,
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
        let erased = if self.cache.knows_erasures { self.residue(&id)? } else { None };
        let open = |opening| Tracked {
            erased,
            ..Tracked::open(id.clone(), self.cache.openings.remember(opening, bytes))
        };
        let (before, action) = match body {
            Body::Authorize(body) => {
                let action = open(Opening::new(seq, at, body.request, body.ruling));
                self.note_observations(&action)?;
                self.forget_ended_intents(&action)?;
                (None, action)
            }
            Body::Import(body) => {
                let ruling = body.stand_in();
                let mut action = open(Opening::new(seq, at, body.request, ruling));
                action.record.claimed = true;
                (None, action)
            }
            body => {
                let before = self.find_action(&id)?;
                let before =
                    before.ok_or_else(|| Error::damaged(format!("there is no action {id:?}")))?;
                let mut action = before.clone();
                action.advance(&body, seq, at)?;
                self.index_effect(&action, &body, at)?;
                if let Body::Refund(Refunded { key: Some(key), amount, .. }) = &body {
                    self.put(keys::refund(action.seq(), key), amount);
                }
                (Some(before), action)
            }
        };
        self.save(before.as_ref(), &action)?;
        Ok(action)
    }
}
