//! The one vocabulary of commands, shared by every way in.

pub(crate) mod fields;

pub use fields::*;

use crate::{
    Error, Outcome,
    effects::{Begin, Observe},
};
use outlay_core_types::{Amount, Json, Name, Request};
use serde::{Deserialize, Deserializer, Serialize};
use std::str::FromStr;

macro_rules! commands {
    ($($(#[$doc:meta])* $name:literal => $variant:ident($fields:ty) $effect:ident $answer:ident,)+) => {
        /// What the ledger can be asked. In JSON: `{"settle": {"id": "a"}}`.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Command {
            $($(#[$doc])* #[serde(rename = $name)] $variant($fields),)+
            /// An authorization with the advisor's answer. It cannot be sent from outside.
            #[serde(skip)]
            Advised(Advised),
            /// Spend that another tool allowed. It cannot be sent from outside.
            #[serde(skip)]
            Import(Import),
        }

        /// A [`Command`], in a form that a `match` can cover with no `_ =>`.
        #[derive(Clone, Copy, Debug)]
        pub enum Asked<'a> {
            $($variant(&'a $fields),)+
            Advised(&'a Advised),
            Import(&'a Import),
        }

        impl<'a> From<&'a Command> for Asked<'a> {
            fn from(command: &'a Command) -> Self {
                match command {
                    $(Command::$variant(fields) => Self::$variant(fields),)+
                    Command::Advised(advised) => Self::Advised(advised),
                    Command::Import(import) => Self::Import(import),
                }
            }
        }

        impl Outcome {
            /// Reads the answer to the command with this name, from any deserializer.
            #[doc(hidden)]
            pub fn deserialize_for<'de, D: Deserializer<'de>>(
                command: &str,
                text: D,
            ) -> Result<Self, D::Error> {
                match command {
                    $($name => Deserialize::deserialize(text).map(Self::$answer),)+
                    _ => Deserialize::deserialize(text).map(Self::Done),
                }
            }
        }

        impl Command {
            /// The name of every command that can be sent as JSON.
            pub const NAMES: &'static [&'static str] = &[$($name,)+];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    Self::Advised(_) => "authorize",
                    Self::Import(_) => "import",
                }
            }

            /// Whether it only asks.
            pub fn is_query(&self) -> bool {
                if let Self::Authorize(request) | Self::Advised(Advised { request, .. }) = self {
                    return request.dry_run;
                }
                match self {
                    $(Self::$variant(_) => matches!(Effect::$effect, Effect::Reads),)+
                    Self::Advised(_) | Self::Import(_) => false,
                }
            }

            /// Reads a command from its name and the JSON of its fields.
            pub fn from_parts(name: &str, fields: &str) -> Result<Self, Error> {
                match name {
                    $($name => read(fields).map(Self::$variant),)+
                    _ => Err(Error::invalid(format!(
                        "there is no command {name:?}; the commands are {}", Self::NAMES.join(", ")
                    ))),
                }
            }

            /// The JSON of its fields.
            pub fn fields(&self) -> Result<String, Error> {
                match self {
                    $(Self::$variant(fields) => serde_json::to_string(fields).map_err(Error::invalid),)+
                    _ => Err(Error::invalid("this command can be run only in the ledger's own process")),
                }
            }
        }
    };
}

/// Whether a command can change the ledger.
enum Effect {
    Reads,
    Writes,
}

// Each row has a command's name, its fields, its `Effect`, and the variant of `Outcome` that answers it.
commands! {
    "authorize" => Authorize(Request) Writes Action,
    /// Takes a held action for execution, once.
    "claim" => Claim(ById) Writes Action,
    /// Claims a held action and records that it is about to run, or records why it will not.
    "attempt" => Attempt(Begin) Writes Action,
    /// Records what became of an attempt, and settles or voids the action if that is now known.
    "observe" => Observe(Observe) Writes Action,
    "settle" => Settle(Settle) Writes Action,
    /// Frees a hold, or withdraws a pending action.
    "void" => Void(ById) Writes Action,
    /// Marks a settlement against its counterparty.
    "dispute" => Dispute(ById) Writes Action,
    "refund" => Refund(Refund) Writes Action,
    "approve" => Approve(Answer) Writes Action,
    "deny" => Deny(Answer) Writes Action,
    "show" => Show(ById) Reads Action,
    /// The AEGS Decision Record of an action.
    "record" => Record(Record) Reads Record,
    /// The envelopes that an action would touch.
    "status" => Status(Request) Reads Status,
    /// Every envelope's use, the holds, the queue and the latest alerts.
    "overview" => Overview(Nothing) Reads Overview,
    /// What waits for a person, the most urgent first.
    "reviews" => Reviews(Page) Reads Reviews,
    /// What is held, the oldest first.
    "holds" => Holds(Page) Reads Holds,
    /// The attempts whose effect is not known, the oldest first.
    "attempts" => Attempts(Page) Reads Attempts,
    /// Alerts, the oldest first.
    "alerts" => Alerts(Page) Reads Alerts,
    "agents" => Agents(Page) Reads Agents,
    "intents" => Intents(Page) Reads Intents,
    "register_agent" => RegisterAgent(RegisterAgent) Writes Done,
    "suspend_agent" => SuspendAgent(ByAgent) Writes Done,
    "resume_agent" => ResumeAgent(ByAgent) Writes Done,
    "revoke_agent" => RevokeAgent(ByAgent) Writes Done,
    "declare_intent" => DeclareIntent(DeclareIntent) Writes Done,
    "revoke_intent" => RevokeIntent(ByIntent) Writes Done,
    "freeze" => Freeze(Reason) Writes Done,
    "thaw" => Thaw(Reason) Writes Done,
    "apply" => Apply(Apply) Writes Done,
    /// Brings the ledger's time back to the clock's, and counts future-dated spend as spent now.
    "reset_clock" => ResetClock(Reason) Writes Done,
}

impl Command {
    /// The longest command, as JSON, in bytes.
    pub const MAX_BYTES: usize = 16 << 20;

    pub fn claim(id: &str) -> Self {
        Self::Claim(ById::new(id))
    }

    /// Settles for `amount`, or else as held.
    pub fn settle(id: &str, amount: Option<Amount>) -> Self {
        Self::Settle(Settle::new(id, amount))
    }

    pub fn void(id: &str) -> Self {
        Self::Void(ById::new(id))
    }

    pub fn show(id: &str) -> Self {
        Self::Show(ById::new(id))
    }

    pub fn approve(id: &str, by: &str) -> Self {
        Self::Approve(Answer::new(id, by))
    }

    pub fn deny(id: &str, by: &str) -> Self {
        Self::Deny(Answer::new(id, by))
    }

    pub fn apply(policy: Json) -> Self {
        Self::Apply(Apply { policy })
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
