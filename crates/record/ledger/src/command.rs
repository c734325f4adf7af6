//! The one vocabulary of commands, shared by every way in.

use crate::{Error, effects::Step};
use outlay_core_types::{
    Advice, Amount, Channel, Digest, Grant, Json, Name, Number, Request, Timestamp, amount_text,
    is_default,
};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

macro_rules! commands {
    ($($(#[$doc:meta])* $name:literal => $variant:ident($fields:ty),)+) => {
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
            /// A step of the execution boundary. It cannot be sent from outside.
            #[serde(skip)]
            #[doc(hidden)]
            Effect(Step),
        }

        impl Command {
            /// The name of every command that can be sent as JSON.
            pub const NAMES: &'static [&'static str] = &[$($name,)+];

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    Self::Advised(_) => "authorize",
                    Self::Import(_) => "import",
                    Self::Effect(step) => step.name(),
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

commands! {
    "authorize" => Authorize(Request),
    /// Takes a held action for execution, once.
    "claim" => Claim(ById),
    "settle" => Settle(Settle),
    /// Frees a hold, or withdraws a pending action.
    "void" => Void(ById),
    /// Marks a settlement against its counterparty.
    "dispute" => Dispute(ById),
    "refund" => Refund(Refund),
    "approve" => Approve(Answer),
    "deny" => Deny(Answer),
    "show" => Show(ById),
    /// The AEGS Decision Record of an action.
    "record" => Record(Record),
    /// The envelopes that an action would touch.
    "status" => Status(Request),
    /// Every envelope's use, the holds, the queue and the latest alerts.
    "overview" => Overview(Nothing),
    /// What waits for a person, the most urgent first.
    "reviews" => Reviews(Page),
    /// What is held, the oldest first.
    "holds" => Holds(Page),
    /// Alerts, the oldest first.
    "alerts" => Alerts(Page),
    "agents" => Agents(Page),
    "intents" => Intents(Page),
    "register_agent" => RegisterAgent(RegisterAgent),
    "suspend_agent" => SuspendAgent(ByAgent),
    "resume_agent" => ResumeAgent(ByAgent),
    "revoke_agent" => RevokeAgent(ByAgent),
    "declare_intent" => DeclareIntent(DeclareIntent),
    "revoke_intent" => RevokeIntent(ByIntent),
    "freeze" => Freeze(Reason),
    "thaw" => Thaw(Reason),
    "apply" => Apply(Apply),
    /// Brings the ledger's time back to the clock's, and counts future-dated spend as spent now.
    "reset_clock" => ResetClock(Reason),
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
            Self::Record(record) => Some(&record.id),
            Self::Effect(step) => step.id(),
            _ => None,
        }
    }

    /// Whether it only asks.
    pub fn is_query(&self) -> bool {
        match self {
            Self::Authorize(request) | Self::Advised(Advised { request, .. }) => request.dry_run,
            Self::Show(_) | Self::Status(_) | Self::Overview(_) | Self::Reviews(_) => true,
            Self::Holds(_) | Self::Alerts(_) | Self::Agents(_) | Self::Intents(_) => true,
            Self::Record(_) => true,
            Self::Effect(step) => matches!(step, Step::Open(_)),
            _ => false,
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
    let text = text.trim_start_matches('\u{feff}');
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

macro_rules! fields {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }
    )+};
}

fields! {
    /// No fields.
    Nothing {}
    /// Names an action.
    ById { id: Name, }
    /// Asks for an action's Decision Record.
    Record {
        id: Name,
        /// `aegs-1` (the default), `aegs-2` or `none`. It never changes a verdict.
        profile: Option<Name>,
        /// `auditor` (the default) or `vendor`.
        audience: Option<Name>,
    }
    /// Names an agent.
    ByAgent { agent: Name, }
    /// Names an intent.
    ByIntent { intent: Name, }
    /// Why an operator did something.
    Reason { reason: Option<String>, }
    /// A part of a listing.
    Page {
        /// The `next` of the page before.
        after: Option<String>,
        /// At most 1,000, which is the default.
        limit: Option<usize>,
    }
    /// Records what an action really cost.
    Settle {
        id: Name,
        #[serde(default, deserialize_with = "amount_text")]
        amount: Option<String>,
        amount_atomic: Option<Number>,
        /// The true cost could not be learnt.
        #[serde(default, skip_serializing_if = "is_default")]
        estimated: bool,
    }
    /// Gives a settlement's money back to the windows that it was counted in.
    Refund {
        id: Name,
        /// All that is left, by default.
        #[serde(default, deserialize_with = "amount_text")]
        amount: Option<String>,
        amount_atomic: Option<Number>,
        /// The same key again changes nothing.
        key: Option<Name>,
    }
    /// A person's answer to a pending action.
    Answer {
        id: Name,
        by: Name,
        note: Option<String>,
        /// The pending outcome's digest of the findings that this person saw.
        seen: Option<Digest>,
    }
    /// Registers an agent, or replaces its limits.
    RegisterAgent {
        agent: Name,
        parent: Option<Name>,
        team: Option<Name>,
        #[serde(default, deserialize_with = "amount_text")]
        max_amount: Option<String>,
        expires: Option<Timestamp>,
        capabilities: Option<Vec<Grant>>,
    }
    /// Says what an agent is sent to do.
    DeclareIntent {
        intent: Name,
        agent: Option<Name>,
        purpose: Option<String>,
        channel: Option<Channel>,
        #[serde(default, deserialize_with = "amount_text")]
        total: Option<String>,
        #[serde(default, deserialize_with = "amount_text")]
        max_amount: Option<String>,
        resources: Option<Vec<outlay_core_types::Glob>>,
        asset: Option<Name>,
        expires: Option<Timestamp>,
    }
    /// Puts a policy in force.
    Apply { policy: Json, }
}

impl ById {
    pub fn new(id: &str) -> Self {
        Self { id: Name::new(id) }
    }
}

impl Record {
    pub fn new(id: &str) -> Self {
        Self { id: Name::new(id), ..Self::default() }
    }
}

impl ByAgent {
    pub fn new(agent: &str) -> Self {
        Self { agent: Name::new(agent) }
    }
}

impl ByIntent {
    pub fn new(intent: &str) -> Self {
        Self { intent: Name::new(intent) }
    }
}

impl Reason {
    pub fn new(reason: &str) -> Self {
        Self { reason: Some(reason.into()) }
    }
}

impl Settle {
    pub fn new(id: &str, amount: Option<Amount>) -> Self {
        Self {
            id: Name::new(id),
            amount: amount.map(|amount| amount.to_string()),
            ..Self::default()
        }
    }

    /// The amount that it names, in either spelling. `None` settles as held.
    #[doc(hidden)]
    pub fn stated_amount(&self) -> Result<Option<Amount>, Error> {
        crate::plan::read_amount("amount", self.amount.as_deref(), self.amount_atomic.as_ref())
    }
}

impl Answer {
    pub fn new(id: &str, by: &str) -> Self {
        Self { id: Name::new(id), by: Name::new(by), ..Self::default() }
    }
}

/// A request, with what the advisor said of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advised {
    pub request: Request,
    pub advice: Advice,
    /// The advisor's reasons, or why there was no answer. Sealed in the entry.
    pub words: Option<String>,
}

impl Advised {
    pub fn new(request: Request, advice: Advice, words: Option<String>) -> Self {
        Self { request, advice, words }
    }
}

/// An action that another tool allowed, at the ledger's present time. It is recorded as held and
/// claimed, so that it counts and never proceeds; settle or void it as usual.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Import {
    /// It counts in the intent that it names, and must name its asset.
    pub request: Request,
    /// The tool that it comes from.
    pub source: Name,
}

impl Import {
    pub fn new(request: Request, source: &str) -> Self {
        Self { request, source: Name::new(source) }
    }
}
