//! The commands in the life of one action.

use super::{pairs, request::RequestFlags};
use crate::context::Context;
use crate::exit::{self, Ended, Exit, Failure};
use crate::{output, show};
use clap::Args;
use outlay::ledger::command::{self, ById, Nothing};
use outlay::types::{Digest, Duration, Name, Number};
use outlay::{Command, Json, Outcome, Request};

const AUTHORIZE_EXAMPLES: &str = "\
Examples:
  outlay authorize --amount 0.25 --counterparty acme --resource /data/quote
  outlay authorize --channel internal --amount 0.02 --resource llm:small --agent writer
  outlay authorize --tool fs.delete --risk destructive --resource /srv/old --wait

It exits 0 only if the action may proceed, and 2 if it may not.";

#[derive(Args)]
#[command(after_help = AUTHORIZE_EXAMPLES)]
pub(crate) struct Authorize {
    /// Decide, but record nothing and never proceed
    #[arg(long, alias = "dry_run")]
    dry_run: bool,
    /// If a person must answer, block until they have or time has run out; or for at most this long
    #[arg(long, value_name = "LENGTH", num_args = 0..=1, conflicts_with = "dry_run")]
    wait: Option<Option<Duration>>,
    #[command(flatten)]
    request: RequestFlags,
}

impl Authorize {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let mut request = Request::try_from(self.request)?;
        request.dry_run = self.dry_run;
        let mut outcome = context.execute(request.into())?.into_action()?;
        if let Some(patience) = self.wait.filter(|_| outcome.is_pending()) {
            output::note(&format!("waiting for a person: {}", show::how_to_answer(&outcome)));
            let repeat = outcome.repeat;
            outcome = context.backend()?.gate().wait(outcome, patience.map(Into::into))?;
            (outcome.repeat, outcome.request) = (repeat, None);
        }
        let exit = if outcome.proceed { Exit::DONE } else { Exit::MAY_NOT_PROCEED };
        context.print("authorize", &Outcome::Action(Box::new(outcome)))?;
        Ok(exit)
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  outlay status\n  outlay status --agent writer --channel internal"
)]
pub(crate) struct Status {
    #[command(flatten)]
    request: RequestFlags,
}

impl Status {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let request = Request::try_from(self.request)?;
        // An agent's token has no overview.
        let identity = context.client()?.map(|client| client.whoami()).transpose()?;
        if request != Request::new() || identity.is_some_and(|token| token.role == "agent") {
            return context.answer(Command::Status(request));
        }
        if !context.global.json {
            return context.answer(Command::Overview(Nothing::default()));
        }
        // A program gets the `envelopes` that `status` always has, with the overview beside them.
        let mut members = std::collections::BTreeMap::new();
        for command in [Command::Status(request), Command::Overview(Nothing::default())] {
            if let Ok(Json::Object(more)) = context.execute(command)?.to_json().parse() {
                members.extend(more);
            }
        }
        output::print(&Json::Object(members).to_string())?;
        Ok(Exit::DONE)
    }
}

#[derive(Args)]
pub(crate) struct Id {
    /// The action's id
    id: String,
}

impl From<Id> for ById {
    fn from(flags: Id) -> Self {
        Self::new(&flags.id)
    }
}

#[derive(Args)]
#[command(after_help = "Examples:\n  outlay settle a1\n  outlay settle a1 --amount 0.20")]
pub(crate) struct Settle {
    /// The action's id
    id: String,
    /// What it cost [default: as held]; less frees the rest, and more is recorded in full
    #[arg(long, allow_hyphen_values = true)]
    amount: Option<String>,
    /// The same in millionths
    #[arg(long, value_name = "INTEGER", allow_negative_numbers = true, conflicts_with = "amount")]
    amount_atomic: Option<Number>,
    /// What it really used, such as tokens=900; may be repeated [default: as held]
    #[arg(long, value_name = "NAME=COUNT", value_parser = pairs::quantity)]
    quantity: Vec<(Name, u64)>,
    /// Mark the amount as an estimate
    #[arg(long)]
    estimated: bool,
}

impl TryFrom<Settle> for Command {
    type Error = Failure;

    fn try_from(flags: Settle) -> Result<Self, Failure> {
        let mut settle = command::Settle::new(&flags.id, None);
        (settle.amount, settle.amount_atomic, settle.estimated) =
            (flags.amount, flags.amount_atomic, flags.estimated);
        settle.quantities = pairs::once_each("--quantity", flags.quantity)?;
        Ok(Self::Settle(settle))
    }
}

#[derive(Args)]
#[command(after_help = "Example:\n  outlay refund a1 --amount 4 --key credit-note-17")]
pub(crate) struct Refund {
    /// The action's id
    id: String,
    /// How much came back [default: all that is left]
    #[arg(long, allow_hyphen_values = true)]
    amount: Option<String>,
    /// The same in millionths
    #[arg(long, value_name = "INTEGER", allow_negative_numbers = true, conflicts_with = "amount")]
    amount_atomic: Option<Number>,
    /// Names this refund, so that sending it again changes nothing
    #[arg(long)]
    key: Option<String>,
}

impl From<Refund> for Command {
    fn from(flags: Refund) -> Self {
        let mut refund = command::Refund::default();
        (refund.id, refund.key) = (flags.id.into(), flags.key.map(Name::from));
        (refund.amount, refund.amount_atomic) = (flags.amount, flags.amount_atomic);
        Self::Refund(refund)
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  outlay approve a1 --by finance --note 'agreed in the March plan'\n  outlay deny a2 --by finance"
)]
pub(crate) struct Answer {
    /// The action's id
    id: String,
    /// Who answers; required, except with --server, where the token says
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    /// The `seen` of the outcome that you looked at; it fails if the findings have changed since
    #[arg(long, value_name = "DIGEST")]
    seen: Option<Digest>,
}

impl Answer {
    pub(crate) fn run(self, context: &Context, ask: fn(command::Answer) -> Command) -> Ended {
        if self.by.is_none() && context.client()?.is_none() {
            let kind = clap::error::ErrorKind::MissingRequiredArgument;
            return Ok(exit::usage(&clap::Error::raw(kind, "--by <NAME> is required\n")));
        }
        let mut answer = command::Answer::new(&self.id, &self.by.unwrap_or_default());
        (answer.note, answer.seen) = (self.note, self.seen);
        context.answer(ask(answer))
    }
}
