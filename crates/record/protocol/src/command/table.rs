//! The table of commands. Their JSON, their routes, who may use them and the server's OpenAPI
//! document are all made from it.

use super::{fields::*, read};
use crate::effects::{Begin, Observe};
use crate::{Error, Outcome};
use outlay_core_types::Request;
#[cfg(feature = "schema")]
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize};

macro_rules! commands {
    ($(
        $(#[doc = $doc:literal])+
        $name:literal => $variant:ident($fields:ty) $effect:ident $answer:ident for $callers:ident,
    )+) => {
        /// What the ledger can be asked. In JSON: `{"settle": {"id": "a"}}`.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Command {
            $($(#[doc = $doc])+ #[serde(rename = $name)] $variant($fields),)+
            /// An authorization with the advisor's answer. It cannot be sent from outside.
            #[serde(skip)]
            Advised(Advised),
        }

        /// A [`Command`], in a form that a `match` can cover with no `_ =>`.
        #[derive(Clone, Copy, Debug)]
        pub enum Asked<'a> {
            $($(#[doc = $doc])+ $variant(&'a $fields),)+
            /// An authorization with the advisor's answer.
            Advised(&'a Advised),
        }

        impl<'a> From<&'a Command> for Asked<'a> {
            fn from(command: &'a Command) -> Self {
                match command {
                    $(Command::$variant(fields) => Self::$variant(fields),)+
                    Command::Advised(advised) => Self::Advised(advised),
                }
            }
        }

        /// Every command that can be sent as JSON.
        pub const COMMANDS: &[Row] = &[$(Row {
            name: $name,
            summary: concat!($($doc),+).trim_ascii_start(),
            callers: Callers::$callers,
            #[cfg(feature = "schema")]
            fields: SchemaGenerator::subschema_for::<$fields>,
            #[cfg(feature = "schema")]
            outcome: |generator| schema_inside(Outcome::$answer, generator),
        },)+];

        impl Outcome {
            /// Reads the answer to the command with this name, from any deserializer.
            pub(crate) fn deserialize_for<'de, D: Deserializer<'de>>(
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

            /// The command's name in JSON and in routes.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                    Self::Advised(_) => "authorize",
                }
            }

            /// Whether it only asks.
            pub fn is_query(&self) -> bool {
                if let Self::Authorize(request) | Self::Advised(Advised { request, .. }) = self {
                    return request.dry_run;
                }
                match self {
                    $(Self::$variant(_) => matches!(Effect::$effect, Effect::Reads),)+
                    Self::Advised(_) => false,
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
                    Self::Advised(_) => {
                        Err(Error::invalid("this command can be run only in the ledger's own process"))
                    }
                }
            }
        }
    };
}

// A row has a summary, a name, the fields, the `Effect`, the variant of `Outcome` that answers, and the `Callers`.
commands! {
    /// Decides an action, and holds its money if it may proceed.
    "authorize" => Authorize(Request) Writes Action for Agents,
    /// Takes a held action for execution, once.
    "claim" => Claim(ById) Writes Action for Agents,
    /// Claims a held action and records that it is about to run, or records why it will not.
    "attempt" => Attempt(Begin) Writes Action for Agents,
    /// Records what became of an attempt, and settles or voids the action if that is now known.
    "observe" => Observe(Observe) Writes Action for Agents,
    /// Records what an action really cost.
    "settle" => Settle(Settle) Writes Action for Agents,
    /// Frees a hold, or withdraws a pending action.
    "void" => Void(ById) Writes Action for Releasers,
    /// Records an action that another tool has allowed, as held and claimed, so that it counts.
    "import" => Import(Import) Writes Action for Importers,
    /// Marks a settlement against its counterparty.
    "dispute" => Dispute(ById) Writes Action for Admins,
    /// Gives a settlement's money back to the budgets.
    "refund" => Refund(Refund) Writes Action for Admins,
    /// Approves a pending action.
    "approve" => Approve(Answer) Writes Action for Reviewers,
    /// Denies a pending action.
    "deny" => Deny(Answer) Writes Action for Reviewers,
    /// An action as it stands.
    "show" => Show(ById) Reads Action for Everyone,
    /// The AEGS Decision Record of an action.
    "record" => Record(Record) Reads Record for Readers,
    /// The envelopes that an action would touch.
    "status" => Status(Request) Reads Status for Everyone,
    /// Every envelope's use, the holds, the queue and the latest alerts.
    "overview" => Overview(Nothing) Reads Overview for Readers,
    /// What waits for a person, the most urgent first.
    "reviews" => Reviews(Page) Reads Reviews for Readers,
    /// What is held, the oldest first.
    "holds" => Holds(Page) Reads Holds for Readers,
    /// The attempts whose effect is not known, the oldest first.
    "attempts" => Attempts(Page) Reads Attempts for Readers,
    /// Alerts, the oldest first.
    "alerts" => Alerts(Page) Reads Alerts for Readers,
    /// The registered agents.
    "agents" => Agents(Page) Reads Agents for Readers,
    /// The intents, with what has been spent under each.
    "intents" => Intents(Page) Reads Intents for Readers,
    /// The grants, by name, ended ones too.
    "grants" => Grants(Page) Reads Grants for Readers,
    /// Registers an agent, or replaces its limits.
    "register_agent" => RegisterAgent(RegisterAgent) Writes Done for Admins,
    /// Makes an agent and its delegates wait for a person.
    "suspend_agent" => SuspendAgent(ByAgent) Writes Done for Admins,
    /// Ends a suspension.
    "resume_agent" => ResumeAgent(ByAgent) Writes Done for Admins,
    /// Refuses an agent and its delegates for good.
    "revoke_agent" => RevokeAgent(ByAgent) Writes Done for Admins,
    /// Says what an agent is sent to do, and holds it to that.
    "declare_intent" => DeclareIntent(DeclareIntent) Writes Done for Admins,
    /// Ends an intent.
    "revoke_intent" => RevokeIntent(ByIntent) Writes Done for Admins,
    /// Gives one bucket of an envelope another limit, or adds to its limit.
    "grant" => Grant(GiveGrant) Writes Done for Admins,
    /// Ends a grant.
    "revoke_grant" => RevokeGrant(RevokeGrant) Writes Done for Admins,
    /// Refuses every action until a thaw.
    "freeze" => Freeze(Reason) Writes Done for Admins,
    /// Ends a freeze.
    "thaw" => Thaw(Reason) Writes Done for Admins,
    /// Puts a policy in force.
    "apply" => Apply(Apply) Writes Done for Admins,
    /// Brings the ledger's time back to the clock's, and counts future-dated spend as spent now.
    "reset_clock" => ResetClock(Reason) Writes Done for Admins,
}

/// Whether a command can change the ledger.
enum Effect {
    Reads,
    Writes,
}

/// Whose tokens may send a command to a server. An admin's may send any, and an agent's only for
/// its own actions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callers {
    /// Every role.
    Everyone,
    /// Agents.
    Agents,
    /// Agents whose tokens may free money.
    Releasers,
    /// Agents whose tokens may record what was allowed elsewhere.
    Importers,
    /// Auditors and reviewers.
    Readers,
    /// Reviewers.
    Reviewers,
    /// Admins alone.
    Admins,
}

/// What the table says of one command.
#[derive(Debug)]
pub struct Row {
    /// The command's name in JSON and in routes.
    pub name: &'static str,
    /// What it does, in a sentence.
    pub summary: &'static str,
    /// Who may send it, besides admins.
    pub callers: Callers,
    /// Gives the schema of its fields.
    #[cfg(feature = "schema")]
    pub fields: fn(&mut SchemaGenerator) -> Schema,
    /// Gives the schema of its answer.
    #[cfg(feature = "schema")]
    pub outcome: fn(&mut SchemaGenerator) -> Schema,
}

/// The schema of what a variant of [`Outcome`] holds.
#[cfg(feature = "schema")]
fn schema_inside<T: JsonSchema>(_: fn(T) -> Outcome, generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}
