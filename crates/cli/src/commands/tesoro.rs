//! tesoro's spellings of commands that we have too. Each becomes our own command.

use super::listing;
use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::show;
use clap::{Args, ValueEnum};
use outlay::ledger::command::{Answer, ByAgent, ByIntent, DeclareIntent, Page, RegisterAgent};
use outlay::ledger::{Clock, SystemClock};
use outlay::types::{Action, Duration, Name, Number};
use outlay::{Channel, Command, Outcome};
use outlay_aegs::Audience;

#[derive(Args)]
pub(crate) struct Reviews {
    #[command(flatten)]
    page: listing::Page,
    /// Answer this action, as `approve` and `deny` do
    #[arg(long, value_name = "ID", hide = true)]
    resolve: Option<String>,
    #[arg(long = "as", default_value = "approved", requires = "resolve", hide = true)]
    resolution: Resolution,
    #[arg(long, requires = "resolve", hide = true)]
    note: Option<String>,
    #[arg(long, default_value = "cli", requires = "resolve", hide = true)]
    by: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Resolution {
    Approved,
    Denied,
    Expired,
}

impl From<Reviews> for Command {
    fn from(flags: Reviews) -> Self {
        let Some(id) = flags.resolve else { return Self::Reviews(flags.page.into()) };
        let mut answer = Answer::new(&id, &flags.by);
        answer.note = flags.note;
        match flags.resolution {
            Resolution::Approved => Self::Approve(answer),
            Resolution::Denied | Resolution::Expired => Self::Deny(answer),
        }
    }
}

#[derive(Args)]
pub(crate) struct Intent {
    /// Declare an intent with this purpose
    #[arg(long, value_name = "PURPOSE", conflicts_with = "revoke")]
    declare: Option<String>,
    #[arg(long, default_value = Action::DEFAULT_AGENT)]
    agent: String,
    /// The most that may be spent under it
    #[arg(long, default_value = "1.00")]
    maximum: String,
    #[arg(long)]
    max_per_action: Option<String>,
    /// USDC, or USD for the internal channel
    #[arg(long, default_value = "USDC")]
    asset: String,
    /// What it may touch, where * crosses /; may be repeated
    #[arg(long, value_name = "PATTERN")]
    resource: Vec<String>,
    #[arg(long)]
    channel: Option<Channel>,
    #[arg(long, value_name = "HOURS")]
    expires_in: Option<Number>,
    #[arg(long, value_name = "INTENT")]
    revoke: Option<String>,
}

impl From<Intent> for Command {
    fn from(flags: Intent) -> Self {
        if let Some(intent) = flags.revoke {
            return Self::RevokeIntent(ByIntent::new(&intent));
        }
        if flags.declare.is_none() {
            return Self::Intents(Page::default());
        }
        let now = SystemClock.now();
        let length = |hours: Number| {
            let millionths = hours.scaled(6).filter(|_| !hours.is_negative()).unwrap_or(0);
            Duration::from_micros(i64::try_from(millionths.saturating_mul(3600)).unwrap_or(0))
        };
        let mut declare = DeclareIntent::default();
        declare.intent = format!("int-{:x}", now.micros()).into();
        (declare.agent, declare.purpose) = (Some(flags.agent.into()), flags.declare);
        (declare.total, declare.max_amount) = (Some(flags.maximum), flags.max_per_action);
        declare.channel = flags.channel.or((flags.asset == "USD").then_some(Channel::Internal));
        declare.asset = Some(flags.asset.into());
        let patterns = flags.resource.iter().map(|pattern| outlay_import::glob(pattern));
        declare.resources = (!flags.resource.is_empty()).then(|| patterns.collect());
        declare.expires = flags.expires_in.map(|hours| now.plus(length(hours)));
        Self::DeclareIntent(declare)
    }
}

#[derive(Args)]
pub(crate) struct Identity {
    /// Register the agent; the purpose is not kept
    #[arg(long, value_name = "PURPOSE", conflicts_with_all = ["status", "show"])]
    register: Option<String>,
    #[arg(long, default_value = Action::DEFAULT_AGENT)]
    agent: String,
    #[arg(long, requires = "register")]
    parent: Option<String>,
    /// The most that one action may cost
    #[arg(long, requires = "register")]
    per_action: Option<String>,
    #[arg(long, conflicts_with = "show")]
    status: Option<Status>,
    /// Print the agent's AEGS identity, for a vendor or an auditor
    #[arg(long, value_name = "AUDIENCE")]
    show: Option<Audience>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Status {
    Active,
    Suspended,
    Revoked,
}

impl Identity {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let who = ByAgent::new(&self.agent);
        context.answer(match (self.show, self.status) {
            (Some(audience), _) => return disclose(context, &self.agent, audience),
            (_, Some(Status::Active)) => Command::ResumeAgent(who),
            (_, Some(Status::Suspended)) => Command::SuspendAgent(who),
            (_, Some(Status::Revoked)) => Command::RevokeAgent(who),
            _ if self.register.is_none() => Command::Agents(Page::default()),
            _ => {
                let mut register = RegisterAgent::default();
                (register.agent, register.parent) = (who.agent, self.parent.map(Name::from));
                register.max_amount = self.per_action;
                Command::RegisterAgent(register)
            }
        })
    }
}

fn disclose(context: &Context, name: &str, audience: Audience) -> Ended {
    let mut page = Page::default();
    while let Outcome::Agents(listed) = context.execute(Command::Agents(page.clone()))? {
        if let Some(agent) = listed.agents.iter().find(|agent| agent.agent == name) {
            let identity = audience.disclose_identity(&outlay_aegs::identity(agent));
            context.say(|| &identity, || show::indented(&identity))?;
            return Ok(Exit::DONE);
        }
        page.after = listed.next;
        if page.after.is_none() {
            break;
        }
    }
    Err(Failure::invalid(format!("the agent {name:?} is not registered")))
}
