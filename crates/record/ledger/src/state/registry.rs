//! Agents and intents.

use super::{Books, keys, unreadable};
use crate::{Error, Result};
use outlay_core_types::{Action, Agent, AgentStatus, Channel, Intent, Name, Standing, Timestamp};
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
        intents
            .retain(|intent| !intent.revoked && intent.expires.is_none_or(|expires| now < expires));
        Ok(intents)
    }

    /// The records that bear on an action.
    pub(crate) fn standing(&mut self, action: &Action) -> Result<Standing> {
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
                intents.extend(self.intents_of(agent, action.channel)?);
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
