//! The command that an entry records.

use crate::command::{Advised, ById, Command, Import};
use crate::entry::{AboutAgent, Body};
use outlay_core_types::{Amount, Json, Name};
use outlay_protocol::parts;

impl Body {
    /// As [`Body::to_command`], with the arguments that [`crate::Recorded::take_arguments`] took.
    pub fn to_command_with(&self, arguments: Option<Json>) -> Option<Command> {
        let mut command = self.to_command()?;
        match &mut command {
            Command::Authorize(request) => request.args = arguments,
            Command::Advised(advised) => advised.request.args = arguments,
            Command::Import(import) => import.request.args = arguments,
            _ => {}
        }
        Some(command)
    }

    /// The command that writes this entry: what an audit or a what-if runs again. `None` for a
    /// change of policy, an expiry and an erasure, which the ledger may write by itself.
    pub fn to_command(&self) -> Option<Command> {
        let text = |amount: Option<Amount>| amount.map(|amount| amount.to_string());
        let answer = |id: &Name, by: &Name, note: &Option<String>, identity: &Option<String>| {
            let (note, identity) = (note.clone(), identity.clone());
            parts::Answer { id: id.clone(), by: by.clone(), note, seen: None, identity }.into()
        };
        let reason = |reason: &Option<String>, by: &Option<Name>| {
            parts::Reason { reason: reason.clone(), by: by.clone() }.into()
        };
        let agent = |about: &AboutAgent| {
            parts::ByAgent { agent: about.agent.clone(), by: about.by.clone() }.into()
        };
        Some(match self {
            Self::Policy(_) | Self::Expire(_) | Self::Erase(_) => return None,
            Self::Authorize(body) => match body.ruling.snapshot.advice.clone() {
                Some(advice) => Command::Advised(Advised::new(
                    body.request.clone(),
                    advice,
                    body.advice.clone(),
                )),
                None => Command::Authorize(body.request.clone()),
            },
            Self::Import(body) => Command::Import(Import::new(body.request.clone(), &body.source)),
            Self::Approve(body) => {
                Command::Approve(answer(&body.id, &body.by, &body.note, &body.identity))
            }
            Self::Deny(body) => {
                Command::Deny(answer(&body.id, &body.by, &body.note, &body.identity))
            }
            Self::Attempt(body) => body.into(),
            Self::Observe(body) => body.into(),
            Self::Claim(about) => Command::claim(&about.id),
            Self::Settle(body) => Command::Settle(
                parts::Settle {
                    id: body.id.clone(),
                    amount: text(body.amount),
                    amount_atomic: None,
                    estimated: body.estimated,
                    quantities: body.quantities.clone(),
                }
                .into(),
            ),
            Self::Void(about) => Command::void(&about.id),
            Self::Dispute(about) => Command::Dispute(ById::new(&about.id)),
            Self::Refund(body) => Command::Refund(
                parts::Refund {
                    id: body.id.clone(),
                    amount: text(Some(body.amount)),
                    amount_atomic: None,
                    key: body.key.clone(),
                    by: body.by.clone(),
                }
                .into(),
            ),
            Self::RegisterAgent(agent) => Command::RegisterAgent(
                parts::RegisterAgent {
                    agent: agent.agent.clone(),
                    parent: agent.parent.clone(),
                    team: agent.team.clone(),
                    max_amount: text(agent.max_amount),
                    expires: agent.expires,
                    capabilities: agent.capabilities.clone(),
                    labels: agent.labels.clone(),
                    by: agent.by.clone(),
                }
                .into(),
            ),
            Self::SuspendAgent(about) => Command::SuspendAgent(agent(about)),
            Self::ResumeAgent(about) => Command::ResumeAgent(agent(about)),
            Self::RevokeAgent(about) => Command::RevokeAgent(agent(about)),
            Self::DeclareIntent(body) => Command::DeclareIntent(
                parts::DeclareIntent {
                    intent: body.intent.intent.clone(),
                    agent: Some(body.intent.agent.clone()),
                    purpose: body.purpose.clone(),
                    channel: Some(body.intent.channel),
                    total: text(body.intent.total),
                    max_amount: text(body.intent.max_amount),
                    resources: body.intent.resources.clone(),
                    asset: body.intent.asset.clone(),
                    expires: body.intent.expires,
                    by: body.by.clone(),
                }
                .into(),
            ),
            Self::RevokeIntent(about) => Command::RevokeIntent(
                parts::ByIntent { intent: about.intent.clone(), by: about.by.clone() }.into(),
            ),
            Self::Grant(body) => Command::Grant(
                parts::GiveGrant {
                    grant: body.grant.grant.clone(),
                    channel: Some(body.grant.channel),
                    envelope: body.grant.envelope.clone(),
                    bucket: Some(body.grant.bucket.clone()),
                    limit: body.grant.limit.map(|limit| limit.to_string()),
                    extra: body.grant.extra.map(|extra| extra.to_string()),
                    expires: body.grant.expires,
                    by: Some(body.by.clone()),
                    reason: body.reason.clone(),
                }
                .into(),
            ),
            Self::RevokeGrant(body) => Command::RevokeGrant(
                parts::RevokeGrant {
                    grant: body.grant.clone(),
                    by: body.by.clone(),
                    reason: body.reason.clone(),
                }
                .into(),
            ),
            Self::Freeze(body) => Command::Freeze(reason(&body.reason, &body.by)),
            Self::Thaw(body) => Command::Thaw(reason(&body.reason, &body.by)),
            Self::ResetClock(body) => Command::ResetClock(reason(&body.reason, &body.by)),
        })
    }
}
