//! The one vocabulary of commands, shared by every way in.

pub(crate) mod fields;
pub(crate) mod table;

pub use fields::*;
pub use table::Command;

use crate::Error;
use crate::effects::{Begin, Observe};
use outlay_core_types::{Amount, Json, Name, Request};
use std::str::FromStr;

impl Command {
    /// The longest command, as JSON, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    /// Takes the one permit to run an allowed action.
    pub fn claim(id: &str) -> Self {
        Self::Claim(ById::new(id))
    }

    /// Settles for `amount`, or else as held.
    pub fn settle(id: &str, amount: Option<Amount>) -> Self {
        Self::Settle(Settle::new(id, amount))
    }

    /// Frees the hold of an action that did not happen.
    pub fn void(id: &str) -> Self {
        Self::Void(ById::new(id))
    }

    /// Asks how an action stands.
    pub fn show(id: &str) -> Self {
        Self::Show(ById::new(id))
    }

    /// Approves a pending action, as the person `by`.
    pub fn approve(id: &str, by: &str) -> Self {
        Self::Approve(Answer::new(id, by))
    }

    /// Denies a pending action, as the person `by`.
    pub fn deny(id: &str, by: &str) -> Self {
        Self::Deny(Answer::new(id, by))
    }

    /// Puts this policy document in force.
    pub fn apply(policy: Json) -> Self {
        Self::Apply(Apply { policy, by: None })
    }

    /// Where an operator's command names who gives it. `None` for a command with no such field.
    pub fn operator_mut(&mut self) -> Option<&mut Option<Name>> {
        match self {
            Self::Freeze(why) | Self::Thaw(why) | Self::ResetClock(why) => Some(&mut why.by),
            Self::SuspendAgent(it) | Self::ResumeAgent(it) | Self::RevokeAgent(it) => {
                Some(&mut it.by)
            }
            Self::DeclareIntent(DeclareIntent { by, .. })
            | Self::RegisterAgent(RegisterAgent { by, .. })
            | Self::RevokeIntent(ByIntent { by, .. })
            | Self::Grant(GiveGrant { by, .. })
            | Self::RevokeGrant(RevokeGrant { by, .. })
            | Self::Refund(Refund { by, .. })
            | Self::Apply(Apply { by, .. }) => Some(by),
            _ => None,
        }
    }

    /// The id of the action that it is about.
    pub fn id(&self) -> Option<&Name> {
        match self {
            Self::Authorize(request)
            | Self::Advised(Advised { request, .. })
            | Self::Import(Import { request, .. }) => request.id.as_ref(),
            Self::Claim(by) | Self::Void(by) | Self::Dispute(by) | Self::Show(by) => Some(&by.id),
            Self::Approve(answer) | Self::Deny(answer) => Some(&answer.id),
            Self::Settle(Settle { id, .. }) | Self::Refund(Refund { id, .. }) => Some(id),
            Self::Attempt(Begin { id, .. }) | Self::Observe(Observe { id, .. }) => Some(id),
            Self::Record(record) => Some(&record.id),
            Self::Status(_) | Self::Overview(_) | Self::Apply(_) => None,
            Self::Reviews(_) | Self::Holds(_) | Self::Attempts(_) | Self::Alerts(_) => None,
            Self::Agents(_) | Self::Intents(_) | Self::DeclareIntent(_) | Self::RevokeIntent(_) => {
                None
            }
            Self::RegisterAgent(_)
            | Self::SuspendAgent(_)
            | Self::ResumeAgent(_)
            | Self::RevokeAgent(_) => None,
            Self::Grant(_) | Self::RevokeGrant(_) | Self::Grants(_) => None,
            Self::Freeze(_) | Self::Thaw(_) | Self::ResetClock(_) => None,
        }
    }
}

impl From<Request> for Command {
    fn from(request: Request) -> Self {
        Self::Authorize(request)
    }
}

impl FromStr for Command {
    type Err = Error;

    /// Reads `{"name": {fields}}`.
    fn from_str(text: &str) -> Result<Self, Error> {
        read(text).map_err(|error| match text.get(..Self::MAX_BYTES).map_or_else(|| text.parse().ok(), |_| None) {
            Some(Json::Object(members)) if members.len() == 1 => error,
            Some(_) => Error::invalid(r#"a command is an object with one key, as in {"authorize": {"amount": "0.25"}}"#),
            None => error,
        })
    }
}

fn read<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, Error> {
    if text.len() > Command::MAX_BYTES {
        return Err(Error::invalid(format!(
            "a command is at most {} bytes long",
            Command::MAX_BYTES
        )));
    }
    let text = outlay_core_types::unmarked(text);
    if !text.trim_start().starts_with('{') {
        return Err(Error::invalid("expected a JSON object"));
    }
    // Tracking the path costs time, so it is done only to explain a failure.
    serde_json::from_str(text).map_err(|error| {
        let mut again = serde_json::Deserializer::from_str(text);
        let explained = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let message =
            explained.filter(|_| error.is_data()).map_or(error.to_string(), |e| e.to_string());
        Error::invalid(
            message
                .replace("unknown variant", "unknown command")
                .replace(" at line 1 column", " at column"),
        )
    })
}
