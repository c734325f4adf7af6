//! Why a command did nothing.

use outlay_core_types::{RequestError, Timestamp};
use serde::{Deserialize, Serialize};
use std::{any::Any, fmt, panic::RefUnwindSafe, sync::Arc};

/// The kind of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// The command or the policy is malformed.
    Invalid,
    /// Nothing has this id.
    UnknownId,
    /// The id is taken by a different request.
    IdConflict,
    /// The action is not in a state that allows the command.
    WrongState,
    /// An agent tried to approve its own action.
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
    /// The caller has used its share of the review queue or of the journal. It may try again later.
    OverShare,
}

/// An error changes nothing, save that [`Code::Uncertain`] cannot tell.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What sort of error it is, for programs.
    pub code: Code,
    /// What is wrong, in a sentence.
    pub message: String,
    /// For an action that `rate_limit` holds back: when there is room again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Timestamp>,
    #[serde(skip)]
    origin: Option<Arc<dyn Origin>>,
}

/// The value that an error's message was made from.
trait Origin: Any + fmt::Debug + Send + Sync + RefUnwindSafe {}

impl<T: Any + fmt::Debug + Send + Sync + RefUnwindSafe> Origin for T {}

/// What is damaged, without the advice that the message adds.
#[derive(Debug)]
struct Damage(String);

impl Eq for Error {}

/// Two errors are equal if they read the same, so one stays equal to itself across the wire.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        (self.code, &self.message, self.retry_at) == (other.code, &other.message, other.retry_at)
    }
}

impl Error {
    /// An error with this code.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string(), retry_at: None, origin: None }
    }

    /// An error for bad input.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::new(Code::Invalid, message)
    }

    /// An error for a store or a server that cannot be used now.
    pub fn unavailable(message: impl fmt::Display) -> Self {
        Self::new(Code::Unavailable, message)
    }

    /// Says what is damaged, and what to do about it.
    pub fn damaged(what: impl fmt::Display) -> Self {
        let message = format!("the ledger is damaged: {what}; `outlay audit` lists every problem");
        Self::new(Code::Damaged, message).with_origin(Damage(what.to_string()))
    }

    /// What went wrong, without the advice that the message adds.
    pub fn cause(&self) -> &str {
        self.origin().map_or(&self.message, |Damage(what)| what)
    }

    /// Keeps the value that the message was made from, so that nobody has to read the message.
    #[must_use]
    pub fn with_origin(self, origin: impl Any + fmt::Debug + Send + Sync + RefUnwindSafe) -> Self {
        Self { origin: Some(Arc::new(origin)), ..self }
    }

    /// The value given to [`Error::with_origin`], if it has this type. It does not cross the wire.
    pub fn origin<T: Any>(&self) -> Option<&T> {
        let origin: &dyn Any = self.origin.as_deref()?;
        origin.downcast_ref()
    }

    /// The action is past this step, or not yet at it.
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
