//! Registering agents and declaring intents.

use super::{Planner, read_amount};
use crate::command::{ByAgent, ByIntent, DeclareIntent, RegisterAgent};
use crate::entry::{AboutAgent, AboutIntent, Body, Declared};
use crate::state::Books;
use crate::{Code, Error, Result};
use outlay_core_types::{Action, Agent, AgentStatus, Glob, Intent, Name, Request, check_labels};

/// Each is read on every action of the agent that names none.
const MAX_LIVE_INTENTS: usize = 1024;

impl Planner<'_, '_> {
    pub(super) fn register_agent(&mut self, register: &RegisterAgent) -> Result<Option<Body>> {
        let name = &register.agent;
        check_names([
            ("agent", Some(name)),
            ("parent", register.parent.as_ref()),
            ("team", register.team.as_ref()),
        ])?;
        let mut agent = Agent::new(name);
        (agent.parent, agent.team) = (register.parent.clone(), register.team.clone());
        agent.max_amount = read_amount("max_amount", register.max_amount.as_deref(), None)?;
        (agent.expires, agent.capabilities) = (register.expires, register.capabilities.clone());
        check_labels(&register.labels)?;
        agent.labels.clone_from(&register.labels);
        self.check_inherited_labels(&agent)?;
        check_length("capabilities", agent.capabilities.as_deref())?;
        for grant in agent.capabilities.iter_mut().flatten() {
            grant.targets = resource_patterns("targets", grant.targets.as_deref())?;
        }
        match self.books.agent(name)? {
            Some(known) if known.status == AgentStatus::Revoked => return Err(revoked(name)),
            Some(known) if known.parent != agent.parent => {
                let parent = known
                    .parent
                    .map_or("no parent".into(), |parent| format!("the parent {parent:?}"));
                return Err(Error::wrong_state(format!(
                    "{name:?} has {parent}, and registering again cannot change that"
                )));
            }
            Some(known) => {
                agent.status = known.status;
                if agent == known {
                    return Ok(None);
                }
            }
            None => {
                register.parent.iter().try_for_each(|parent| self.check_parent(name, parent))?
            }
        }
        agent.by.clone_from(&register.by);
        Ok(Some(Body::RegisterAgent(agent)))
    }

    /// A delegate that contradicted a label which it inherits could never act.
    fn check_inherited_labels(&mut self, agent: &Agent) -> Result<()> {
        let Some(parent) = &agent.parent else { return Ok(()) };
        for ancestor in self.books.lineage(parent)? {
            for (name, fixed) in &ancestor.labels {
                if agent.labels.get(name).is_some_and(|own| own != fixed) {
                    return Err(Error::invalid(format!(
                        "labels.{name} is fixed as {fixed:?} on {:?}, and its delegates inherit that",
                        ancestor.agent
                    )));
                }
            }
        }
        Ok(())
    }

    fn check_parent(&mut self, name: &Name, parent: &Name) -> Result<()> {
        if parent == name {
            return Err(Error::invalid(format!("{name:?} cannot be its own parent")));
        }
        match self.books.lineage(parent)?.len() {
            0 => Err(unknown_agent(parent)),
            Books::MAX_LINEAGE.. => {
                Err(Error::invalid(format!("delegation is at most {} deep", Books::MAX_LINEAGE)))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn set_status(
        &mut self,
        asked: &ByAgent,
        status: AgentStatus,
    ) -> Result<Option<Body>> {
        let name = &asked.agent;
        Request::check_name("agent", name)?;
        let about = AboutAgent { agent: name.clone(), by: asked.by.clone() };
        match self.books.agent(name)?.ok_or_else(|| unknown_agent(name))?.status {
            known if known == status => Ok(None),
            AgentStatus::Revoked => Err(revoked(name)),
            _ => Ok(Some(match status {
                AgentStatus::Active => Body::ResumeAgent(about),
                AgentStatus::Suspended => Body::SuspendAgent(about),
                _ => Body::RevokeAgent(about),
            })),
        }
    }

    pub(super) fn declare_intent(&mut self, declare: &DeclareIntent) -> Result<Option<Body>> {
        let name = &declare.intent;
        check_names([
            ("intent", Some(name)),
            ("agent", declare.agent.as_ref()),
            ("asset", declare.asset.as_ref()),
        ])?;
        let mut intent =
            Intent::new(name, declare.agent.as_deref().unwrap_or(Action::DEFAULT_AGENT));
        (intent.channel, intent.expires) = (declare.channel.unwrap_or_default(), declare.expires);
        intent.asset.clone_from(&declare.asset);
        intent.total = read_amount("total", declare.total.as_deref(), None)?;
        intent.max_amount = read_amount("max_amount", declare.max_amount.as_deref(), None)?;
        intent.resources = resource_patterns("resources", declare.resources.as_deref())?;
        match self.books.declaration(name)? {
            Some(known) if known.intent.revoked => Err(Error::wrong_state(format!(
                "the intent {name:?} has been revoked: declare a new one"
            ))),
            Some(known) if known.intent == intent => Ok(None),
            Some(_) => Err(Error::new(
                Code::IdConflict,
                format!(
                    "the intent {name:?} exists with other terms: revoke it, and declare a new one"
                ),
            )),
            None if self.books.live_intents_of(&intent.agent, intent.channel, self.now)?.len()
                >= MAX_LIVE_INTENTS =>
            {
                Err(Error::invalid(format!(
                    "{:?} has {MAX_LIVE_INTENTS} live intents: revoke some",
                    intent.agent
                )))
            }
            None => Ok(Some(Body::DeclareIntent(Declared {
                by: declare.by.clone(),
                intent,
                purpose: declare.purpose.clone(),
            }))),
        }
    }

    pub(super) fn revoke_intent(&mut self, asked: &ByIntent) -> Result<Option<Body>> {
        let name = &asked.intent;
        Request::check_name("intent", name)?;
        let unknown = || Error::new(Code::UnknownId, format!("there is no intent {name:?}"));
        let revoked = self.books.declaration(name)?.ok_or_else(unknown)?.intent.revoked;
        Ok((!revoked).then(|| {
            Body::RevokeIntent(AboutIntent { by: asked.by.clone(), intent: name.clone() })
        }))
    }
}

fn check_names(names: [(&str, Option<&Name>); 3]) -> Result<()> {
    let mut given = names.into_iter().filter_map(|(field, name)| Some((field, name?)));
    Ok(given.try_for_each(|(field, name)| Request::check_name(field, name))?)
}

fn check_length<T>(field: &str, items: Option<&[T]>) -> Result<()> {
    match items.map_or(0, <[T]>::len) {
        ..=Request::MAX_ITEMS => Ok(()),
        length => Err(Error::invalid(format!(
            "{field} has {length} items; the limit is {}",
            Request::MAX_ITEMS
        ))),
    }
}

fn resource_patterns(field: &str, patterns: Option<&[Glob]>) -> Result<Option<Vec<Glob>>> {
    check_length(field, patterns)?;
    let normalized = |pattern: &Glob| match Glob::for_resource(pattern.as_str()) {
        glob if glob.as_str().len() <= Glob::MAX_BYTES => Ok(glob),
        _ => Err(Error::invalid(format!(
            "{field}: a pattern is at most {} bytes long",
            Glob::MAX_BYTES
        ))),
    };
    patterns.map(|patterns| patterns.iter().map(normalized).collect()).transpose()
}

fn unknown_agent(name: &Name) -> Error {
    Error::new(Code::UnknownId, format!("the agent {name:?} is not registered: register it first"))
}

fn revoked(name: &Name) -> Error {
    Error::wrong_state(format!("the agent {name:?} has been revoked, and that is final"))
}
