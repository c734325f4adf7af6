//! Agents and intents.

use super::{Books, Tracked, keys, unreadable};
use crate::{Error, Result};
use outlay_core_types::{
    Action, Agent, AgentStatus, Change, Channel, Intent, Name, Standing, Timestamp,
};
use serde::{Deserialize, Serialize};

/// An intent, with the entry that holds its purpose.
#[derive(Serialize, Deserialize)]
pub(crate) struct Declaration {
    pub(crate) intent: Intent,
    pub(crate) seq: u64,
}

impl Books<'_> {
    /// The longest chain of delegation, the agent included.
    pub(crate) const MAX_LINEAGE: usize = 64;

    pub(crate) fn agent(&mut self, name: &str) -> Result<Option<Agent>> {
        self.get(&keys::named(keys::AGENTS, name))
    }

    /// The agent and its ancestors; nothing for one that is not registered.
    pub(crate) fn lineage(&mut self, name: &str) -> Result<Vec<Agent>> {
        let mut lineage = Vec::from_iter(self.agent(name)?);
        while let Some(parent) = lineage.last().and_then(|agent| agent.parent.clone()) {
            let found = self.agent(&parent)?.filter(|_| lineage.len() < Self::MAX_LINEAGE);
            lineage.push(
                found.ok_or_else(|| Error::damaged(format!("the parent {parent:?} is missing")))?,
            );
        }
        Ok(lineage)
    }

    pub(crate) fn declaration(&mut self, name: &str) -> Result<Option<Declaration>> {
        self.get(&keys::named(keys::INTENTS, name))
    }

    /// An agent's intents on a channel: those that were live when it last declared one, and that one.
    pub(crate) fn intents_of(&mut self, agent: &str, channel: Channel) -> Result<Vec<Intent>> {
        let key = keys::agent_intents(agent, channel);
        let names: Vec<Name> = self.get(&key)?.unwrap_or_default();
        names
            .iter()
            .map(|name| Ok(self.declaration(name)?.ok_or_else(|| unreadable(&key))?.intent))
            .collect()
    }

    /// The same, without those that have ended.
    pub(crate) fn live_intents_of(
        &mut self,
        agent: &str,
        channel: Channel,
        now: Timestamp,
    ) -> Result<Vec<Intent>> {
        let mut intents = self.intents_of(agent, channel)?;
        intents.retain(|intent| is_live(intent, now));
        Ok(intents)
    }

    /// Those that can bear on an action: the live ones, or else the oldest, which then refuses it.
    fn bearing_intents_of(
        &mut self,
        agent: &str,
        action: &Action,
        now: Timestamp,
    ) -> Result<Vec<Intent>> {
        let mut intents = self.intents_of(agent, action.channel)?;
        if !action.semantics.has(Change::EndedIntentsLeftOut) {
            return Ok(intents);
        }
        if intents.iter().any(|intent| is_live(intent, now)) {
            intents.retain(|intent| is_live(intent, now));
        } else {
            intents.truncate(1);
        }
        Ok(intents)
    }

    /// Takes the intents that a new action's snapshot left out off their agents' lists, so that the
    /// next action need not read them.
    pub(super) fn forget_ended_intents(&mut self, tracked: &Tracked) -> Result<()> {
        let (action, bearing) = (tracked.action(), &tracked.latest().snapshot.standing.intents);
        // The snapshot of an action that names an intent has no other intent of that agent.
        if action.intent.is_some() || !action.semantics.has(Change::EndedIntentsLeftOut) {
            return Ok(());
        }
        for intents in bearing.chunk_by(|one, next| one.agent == next.agent) {
            let Some(first) = intents.first() else { continue };
            let key = keys::agent_intents(&first.agent, action.channel);
            if self.get::<Vec<Name>>(&key)?.is_some_and(|names| names.len() > intents.len()) {
                self.put(key, &Vec::from_iter(intents.iter().map(|intent| &intent.intent)));
            }
        }
        Ok(())
    }

    /// The records that bear on an action.
    pub(crate) fn standing(&mut self, action: &Action, now: Timestamp) -> Result<Standing> {
        let mut standing = Standing::default();
        (standing.frozen, standing.pending) = (self.summary.frozen, self.summary.pending);
        standing.lineage = self.lineage(&action.agent)?;
        let named = action.intent.as_deref().map(|name| self.declaration(name)).transpose()?;
        let named = named.flatten().map(|declaration| declaration.intent);
        let mut intents = Vec::new();
        for agent in [&action.agent].into_iter().chain(standing.ancestors()) {
            // Where the action names one of an agent's intents, the others do not matter.
            if named
                .as_ref()
                .is_none_or(|named| named.agent != *agent || named.channel != action.channel)
            {
                intents.extend(self.bearing_intents_of(agent, action, now)?);
            }
        }
        intents.extend(named);
        standing.intents = intents;
        Ok(standing)
    }

    pub(super) fn put_agent(&mut self, agent: &Agent) {
        self.put(keys::named(keys::AGENTS, &agent.agent), agent);
    }

    pub(super) fn set_status(&mut self, name: &str, status: AgentStatus) -> Result<()> {
        let mut agent =
            self.agent(name)?.ok_or_else(|| unreadable(&keys::named(keys::AGENTS, name)))?;
        agent.status = status;
        self.put_agent(&agent);
        Ok(())
    }

    pub(super) fn declare(&mut self, intent: Intent, now: Timestamp) -> Result<()> {
        let live = self.live_intents_of(&intent.agent, intent.channel, now)?;
        let names: Vec<&Name> = live.iter().chain([&intent]).map(|intent| &intent.intent).collect();
        self.put(keys::agent_intents(&intent.agent, intent.channel), &names);
        let key = keys::named(keys::INTENTS, &intent.intent);
        self.put(key, &Declaration { intent, seq: self.summary.head.entries });
        Ok(())
    }

    pub(super) fn revoke_intent(&mut self, name: &str) -> Result<()> {
        let key = keys::named(keys::INTENTS, name);
        let mut declaration = self.declaration(name)?.ok_or_else(|| unreadable(&key))?;
        declaration.intent.revoked = true;
        self.put(key, &declaration);
        Ok(())
    }
}

fn is_live(intent: &Intent, now: Timestamp) -> bool {
    !intent.revoked && intent.expires.is_none_or(|expires| now < expires)
}
