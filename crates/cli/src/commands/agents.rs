//! The operator's commands: agents, intents and the freeze.

use super::pairs;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::show;
use clap::Args;
use outlay::ledger::command::{ByAgent, ByIntent, DeclareIntent, Reason, RegisterAgent};
use outlay::ledger::{Clock, SystemClock};
use outlay::types::{Duration, Glob, Grant, Name, TimeError, Timestamp};
use outlay::{Channel, Command, Json};

/// Names an agent, as a word or with the flag that other commands use.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Agent {
    /// The agent's name
    #[arg(value_name = "AGENT")]
    name: Option<String>,
    #[arg(long, hide = true)]
    agent: Option<String>,
}

impl From<Agent> for ByAgent {
    fn from(flags: Agent) -> Self {
        Self::new(&flags.name.or(flags.agent).unwrap_or_default())
    }
}

/// Names an intent, in the same two ways.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Intent {
    /// The intent's name
    #[arg(value_name = "INTENT")]
    name: Option<String>,
    #[arg(long, hide = true)]
    intent: Option<String>,
}

impl From<Intent> for ByIntent {
    fn from(flags: Intent) -> Self {
        Self::new(&flags.name.or(flags.intent).unwrap_or_default())
    }
}

#[derive(Args)]
#[command(after_help = "Examples:
  outlay register-agent lead --team research --max-amount 6 --capability 'pay=/market/**'
  outlay register-agent helper --parent lead --expires 24h")]
pub(crate) struct Register {
    #[command(flatten)]
    who: Agent,
    /// The agent that delegates to it; it never has more than its parent
    #[arg(long, value_name = "AGENT")]
    parent: Option<String>,
    /// Its team [default: the parent's]
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// The most that one action may cost
    #[arg(long, alias = "max_amount", value_name = "AMOUNT", allow_hyphen_values = true)]
    max_amount: Option<String>,
    /// A time, or a length of time from now
    #[arg(long, value_name = "WHEN", value_parser = when)]
    expires: Option<Timestamp>,
    /// A label that its requests and its delegates' always have; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pairs::label)]
    label: Vec<(Name, Name)>,
    /// A tool that it may use, and the targets; may be repeated [default: any]
    #[arg(long, value_name = "TOOL[=PATTERN,...]")]
    capability: Vec<String>,
    /// The same as a JSON list of {"tool", "targets", "expires"}; [] allows nothing
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>, conflicts_with = "capability")]
    capabilities: Option<Json>,
    #[command(flatten)]
    signed: By,
}

impl Register {
    /// Says what the agent now has, since a flag that is left out takes that away.
    pub(crate) fn run(self, context: &Context) -> Ended {
        let register = RegisterAgent::try_from(self)?;
        let terms = show::terms(&register);
        let outcome = context.execute(Command::RegisterAgent(register))?;
        let for_people = || format!("{}\n{terms}", show::outcome("register_agent", &outcome));
        context.say(|| outcome.to_json(), for_people)?;
        Ok(Exit::DONE)
    }
}

impl TryFrom<Register> for RegisterAgent {
    type Error = Failure;

    fn try_from(flags: Register) -> Result<Self, Failure> {
        let grant = |text: &String| {
            let (tool, targets) = text
                .split_once('=')
                .map_or((text.as_str(), None), |(tool, targets)| (tool, Some(targets)));
            let mut grant = Grant::default();
            (grant.tool, grant.targets) = (
                Some(Glob::new(tool)),
                targets.map(|list| list.split(',').map(Glob::new).collect()),
            );
            grant
        };
        let mut register = Self::default();
        register.agent = ByAgent::from(flags.who).agent;
        (register.parent, register.team) =
            (flags.parent.map(Name::from), flags.team.map(Name::from));
        (register.max_amount, register.expires) = (flags.max_amount, flags.expires);
        register.by = flags.signed.by.map(Name::from);
        register.labels = pairs::once_each("--label", flags.label)?;
        register.capabilities = match flags.capabilities {
            Some(list) => Some(
                list.decode()
                    .map_err(|error| Failure::invalid(format!("--capabilities: {error}")))?,
            ),
            None => Some(flags.capability.iter().map(grant).collect())
                .filter(|list: &Vec<_>| !list.is_empty()),
        };
        Ok(register)
    }
}

#[derive(Args)]
#[command(after_help = "Example:
  outlay declare-intent data --agent buyer --total 20 --resource '/market/*' --expires 2h")]
pub(crate) struct Declare {
    #[command(flatten)]
    which: Intent,
    /// Whose it is [default: default]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// What it is for, in your own words
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    /// external or internal [default: external]
    #[arg(long)]
    channel: Option<Channel>,
    /// The most that may be spent under it
    #[arg(long, value_name = "AMOUNT", allow_hyphen_values = true)]
    total: Option<String>,
    /// The most that one action may cost
    #[arg(long, alias = "max_amount", value_name = "AMOUNT", allow_hyphen_values = true)]
    max_amount: Option<String>,
    /// What it may touch; may be repeated [default: anything]
    #[arg(long, alias = "resources", value_name = "PATTERN")]
    resource: Vec<String>,
    /// The only currency that it may spend
    #[arg(long)]
    asset: Option<String>,
    /// A time, or a length of time from now
    #[arg(long, value_name = "WHEN", value_parser = when)]
    expires: Option<Timestamp>,
}

impl From<Declare> for Command {
    fn from(flags: Declare) -> Self {
        let mut declare = DeclareIntent::default();
        declare.intent = ByIntent::from(flags.which).intent;
        (declare.agent, declare.asset) = (flags.agent.map(Name::from), flags.asset.map(Name::from));
        (declare.purpose, declare.channel, declare.expires) =
            (flags.purpose, flags.channel, flags.expires);
        (declare.total, declare.max_amount) = (flags.total, flags.max_amount);
        let resources: Vec<Glob> =
            flags.resource.iter().map(|pattern| Glob::new(pattern)).collect();
        declare.resources = Some(resources).filter(|list| !list.is_empty());
        Self::DeclareIntent(declare)
    }
}

/// Who gives an operator's command.
#[derive(Args)]
pub(crate) struct By {
    /// Who does this, for the record; with --server, the token says
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl By {
    /// Runs the command in this operator's name.
    pub(crate) fn answer(self, context: &Context, mut command: Command) -> Ended {
        if let Some(by) = command.operator_mut() {
            *by = self.by.map(Name::from);
        }
        context.answer(command)
    }
}

/// A command's own flags, and `--by`.
#[derive(Args)]
pub(crate) struct Signed<T: Args> {
    #[command(flatten)]
    pub(crate) flags: T,
    #[command(flatten)]
    pub(crate) by: By,
}

#[derive(Args)]
pub(crate) struct Why {
    /// Why, for the record
    #[arg(value_name = "REASON")]
    words: Option<String>,
    /// The same, as a flag
    #[arg(long, conflicts_with = "words", allow_hyphen_values = true)]
    reason: Option<String>,
}

impl From<Why> for Reason {
    fn from(flags: Why) -> Self {
        flags.words.or(flags.reason).as_deref().map_or_else(Self::default, Self::new)
    }
}

pub(super) fn when(text: &str) -> Result<Timestamp, TimeError> {
    text.parse::<Duration>().map(|length| SystemClock.now().plus(length)).or_else(|_| text.parse())
}
