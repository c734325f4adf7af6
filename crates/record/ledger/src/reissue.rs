//! The command that an entry records.

use crate::command::{self, Advised, Answer, ByAgent, ById, ByIntent, Command, Import, Reason};
use crate::entry::Body;
use outlay_core_types::{Amount, Name};

impl Body {
    /// The command that writes this entry: what an audit or a what-if runs again. `None` for a
    /// change of policy and an expiry, which the ledger may write by itself.
    pub fn to_command(&self) -> Option<Command> {
        let text = |amount: Option<Amount>| amount.map(|amount| amount.to_string());
        let answer = |id: &Name, by: &Name, note: &Option<String>| Answer {
            note: note.clone(),
            ..Answer::new(id, by)
        };
        Some(match self {
            Self::Policy(_) | Self::Expire(_) => return None,
            Self::Authorize(body) => match body.ruling.snapshot.advice.clone() {
                Some(advice) => Command::Advised(Advised::new(
                    body.request.clone(),
                    advice,
                    body.advice.clone(),
                )),
                None => Command::Authorize(body.request.clone()),
            },
            Self::Import(body) => Command::Import(Import::new(body.request.clone(), &body.source)),
            Self::Approve(body) => Command::Approve(answer(&body.id, &body.by, &body.note)),
            Self::Deny(body) => Command::Deny(answer(&body.id, &body.by, &body.note)),
            Self::Attempt(body) => body.into(),
            Self::Observe(body) => body.into(),
            Self::Claim(about) => Command::claim(&about.id),
            Self::Settle(body) => Command::Settle(command::Settle {
                estimated: body.estimated,
                ..command::Settle::new(&body.id, body.amount)
            }),
            Self::Void(about) => Command::void(&about.id),
            Self::Dispute(about) => Command::Dispute(ById::new(&about.id)),
            Self::Refund(body) => Command::Refund(command::Refund {
                id: body.id.clone(),
                amount: text(Some(body.amount)),
                amount_atomic: None,
                key: body.key.clone(),
            }),
            Self::RegisterAgent(agent) => Command::RegisterAgent(command::RegisterAgent {
                agent: agent.agent.clone(),
                parent: agent.parent.clone(),
                team: agent.team.clone(),
                max_amount: text(agent.max_amount),
                expires: agent.expires,
                capabilities: agent.capabilities.clone(),
            }),
            Self::SuspendAgent(about) => Command::SuspendAgent(ByAgent::new(&about.agent)),
            Self::ResumeAgent(about) => Command::ResumeAgent(ByAgent::new(&about.agent)),
            Self::RevokeAgent(about) => Command::RevokeAgent(ByAgent::new(&about.agent)),
            Self::DeclareIntent(body) => Command::DeclareIntent(command::DeclareIntent {
                intent: body.intent.intent.clone(),
                agent: Some(body.intent.agent.clone()),
                purpose: body.purpose.clone(),
                channel: Some(body.intent.channel),
                total: text(body.intent.total),
                max_amount: text(body.intent.max_amount),
                resources: body.intent.resources.clone(),
                asset: body.intent.asset.clone(),
                expires: body.intent.expires,
            }),
            Self::RevokeIntent(about) => Command::RevokeIntent(ByIntent::new(&about.intent)),
            Self::Freeze(body) => Command::Freeze(Reason { reason: body.reason.clone() }),
            Self::Thaw(body) => Command::Thaw(Reason { reason: body.reason.clone() }),
            Self::ResetClock(body) => Command::ResetClock(Reason { reason: body.reason.clone() }),
        })
    }
}
