//! Why a command did nothing.

use outlay_core_types::RequestError;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The command or the policy is malformed.
    Invalid,
    UnknownId,
    /// The id is taken by a different request.
    IdConflict,
    WrongState,
    SelfApproval,
    /// The person is on no list of approvers for this action.
    NotApprover,
    /// A server was given no token, or one that is unknown, expired or revoked.
    Unauthenticated,
    /// The token does not allow this.
    Forbidden,
    /// The store cannot be reached or written. Trying again is safe.
    Unavailable,
    /// The commit's answer was lost. Repeating the command with the same id tells what happened.
    Uncertain,
    /// What is stored is not what the ledger wrote.
    Damaged,
    /// A custom engine panicked.
    Internal,
}

/// An error changes nothing, save that [`Code::Uncertain`] cannot tell.
#[derive(Clone, Debug, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    pub code: Code,
    pub message: String,
    #[serde(skip)]
    damage: Option<Box<str>>,
}

/// Two errors are equal if they read the same, so one stays equal to itself across the wire.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.code, &self.message) == (other.code, &other.message)
    }
}

impl Error {
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), damage: None }
    }

    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(Code::Unavailable, message)
    }

    /// Says what is damaged, and what to do about it.
    pub fn damaged(what: impl fmt::Display) -> Self {
        let message = format!("the ledger is damaged: {what}; `outlay audit` lists every problem");
        Self { damage: Some(what.to_string().into()), ..Self::new(Code::Damaged, message) }
    }

    /// What went wrong, without the advice that the message adds.
    pub fn cause(&self) -> &str {
        self.damage.as_deref().unwrap_or(&self.message)
    }

    pub fn wrong_state(message: impl fmt::Display) -> Self {
        Self::new(Code::WrongState, message)
    }

    /// `{"error": {"code": …, "message": …}}`
    pub fn to_json(&self) -> String {
        format!(r#"{{"error":{}}}"#, serde_json::to_string(self).unwrap_or_default())
    }

    /// Whether the store is at fault rather than the command, which ends the transaction.
    pub fn is_fault(&self) -> bool {
        matches!(self.code, Code::Unavailable | Code::Uncertain | Code::Damaged | Code::Internal)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl From<RequestError> for Error {
    fn from(error: RequestError) -> Self {
        Self::invalid(error)
    }
}

#[cfg(feature = "journal")]
impl From<outlay_audit::EntryError> for Error {
    fn from(error: outlay_audit::EntryError) -> Self {
        match error {
            outlay_audit::EntryError::Newer(_) => Self::invalid(error),
            _ => Self::damaged(error),
        }
    }
}
