//! The flags that describe an action.

use super::pairs;
use crate::exit::Failure;
use clap::Args;
use outlay::types::{Name, Number};
use outlay::{Channel, Json, Request, Resource, Risk};

#[derive(Args)]
#[command(next_help_heading = "The action")]
pub(crate) struct RequestFlags {
    /// What it costs, such as 0.25; leave it out for a plain tool call
    #[arg(long, allow_hyphen_values = true)]
    amount: Option<String>,
    /// The same in millionths
    #[arg(
        long,
        alias = "amount_atomic",
        value_name = "INTEGER",
        allow_negative_numbers = true,
        conflicts_with = "amount"
    )]
    amount_atomic: Option<Number>,
    /// Who is paid
    #[arg(long, visible_alias = "vendor", value_name = "NAME")]
    counterparty: Option<String>,
    /// What it touches: a path, a URL or a name; may be repeated
    #[arg(long)]
    resource: Vec<String>,
    /// The same, with its kind; may be repeated
    #[arg(long, value_name = "KIND=VALUE", value_parser = target)]
    target: Vec<Resource>,
    /// Your own id for it; sending it again is safe, and holds nothing more
    #[arg(long)]
    id: Option<String>,
    /// Who acts [default: default]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// external (payments) or internal (the agent's running costs) [default: external]
    #[arg(long)]
    channel: Option<Channel>,
    /// The currency [default: the channel's first]
    #[arg(long)]
    asset: Option<String>,
    /// The tool that is called
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments, as a JSON object
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>)]
    args: Option<Json>,
    /// read, write, destructive or irreversible
    #[arg(long)]
    risk: Option<Risk>,
    /// Why, in your own words; it is recorded, and never decides
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    purpose: Option<String>,
    /// A label for budgets and rules, such as customer=acme; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pairs::label)]
    label: Vec<(Name, Name)>,
    /// What it uses besides money, such as tokens=1200; may be repeated
    #[arg(long, value_name = "NAME=COUNT", value_parser = pairs::quantity)]
    quantity: Vec<(Name, u64)>,
    /// The run that it is part of
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// The intent that it is made under
    #[arg(long, value_name = "NAME")]
    intent: Option<String>,
    /// Treat the counterparty as sanctioned
    #[arg(long)]
    sanctioned: bool,
    /// The id of an action that this one builds on; may be repeated
    #[arg(long, value_name = "ID")]
    upstream: Vec<String>,
    /// For auditors: a JSON list of {"text", "source", "verified"}
    #[arg(long, value_name = "JSON", value_parser = str::parse::<Json>)]
    claims: Option<Json>,
}

impl TryFrom<RequestFlags> for Request {
    type Error = Failure;

    fn try_from(flags: RequestFlags) -> Result<Self, Failure> {
        let name = |text: Option<String>| text.map(Name::from);
        let mut request = Self::new();
        (request.amount, request.amount_atomic) = (flags.amount, flags.amount_atomic);
        (request.id, request.agent, request.asset) =
            (name(flags.id), name(flags.agent), name(flags.asset));
        (request.counterparty, request.tool) = (name(flags.counterparty), name(flags.tool));
        (request.run, request.intent) = (name(flags.run), name(flags.intent));
        (request.channel, request.risk, request.sanctioned) =
            (flags.channel, flags.risk, flags.sanctioned);
        (request.args, request.purpose) = (flags.args, flags.purpose);
        request.labels = pairs::once_each("--label", flags.label)?;
        request.quantities = pairs::once_each("--quantity", flags.quantity)?;
        let mut resources = flags.resource.into_iter();
        request.resource = name(resources.next());
        request.targets =
            resources.map(|value| Resource::inferred(&value)).chain(flags.target).collect();
        request.upstream = flags.upstream.into_iter().map(Name::from).collect();
        let claims = flags.claims.map(|claims| claims.decode()).transpose();
        request.claims = claims
            .map_err(|error| Failure::invalid(format!("--claims: {error}")))?
            .unwrap_or_default();
        Ok(request)
    }
}

fn target(text: &str) -> Result<Resource, &'static str> {
    let (kind, value) = text.split_once('=').ok_or("write the kind first, as in path=/srv/app")?;
    Ok(Resource::new(kind, value))
}
