//! An action as engines read it.

use crate::{
    Amount, AmountError, Glob, Json, Labels, Name, Quantities, Request, Resource, Semantics,
    normalize, text::keywords,
};
use alloc::vec::Vec;

keywords! {
    /// Where money leaves. The channels share nothing.
    #[derive(Default)]
    pub enum Channel {
        /// Payments to others.
        #[default]
        External = "external",
        /// The agent's own running costs, such as model calls.
        Internal = "internal",
    }
}

keywords! {
    /// How consequential an action is, from least to most.
    pub enum Risk {
        /// It changes nothing.
        Read = "read",
        /// It changes something.
        Write = "write",
        /// It removes or overwrites something.
        Destructive = "destructive",
        /// It cannot be undone.
        Irreversible = "irreversible",
    }
}

/// A request with its defaults filled in and one spelling for each thing.
///
/// It carries no `purpose` or `claims`: free text cannot reach an engine.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action {
    /// The agent that asks.
    pub agent: Name,
    /// The channel that the money leaves by.
    pub channel: Channel,
    /// `None` for a plain tool call, and when `bad_amount` is set.
    pub amount: Option<Amount>,
    /// Why the request's amount is not one. The governor refuses these before any engine runs.
    pub bad_amount: Option<AmountError>,
    /// As asked for; [`crate::Case::asset`] has the channel's default filled in.
    pub asset: Option<Name>,
    /// Trimmed and normalized, in its own letter case.
    pub counterparty: Option<Name>,
    /// The counterparty folded, for buckets and sanctions.
    pub counterparty_key: Option<Name>,
    /// `resource`, then `targets`, normalized.
    pub targets: Vec<Resource>,
    /// The tool that would run.
    pub tool: Option<Name>,
    /// A mapping, or null.
    pub args: Json,
    /// How consequential the caller says that it is.
    pub risk: Option<Risk>,
    /// The run that it is part of.
    pub run: Option<Name>,
    /// The declared intent that it names.
    pub intent: Option<Name>,
    /// Whether the caller says that the counterparty is sanctioned.
    pub sanctioned: bool,
    /// The request's labels. A ledger has added those that are fixed on the agent.
    pub labels: Labels,
    /// What it asks to hold besides money.
    pub quantities: Quantities,
    /// The version of the semantics under which it was spelt, and is decided.
    pub semantics: Semantics,
}

impl Action {
    /// The agent of a request that names none.
    pub const DEFAULT_AGENT: &'static str = "default";

    /// Reads a request for a new decision.
    pub fn new(request: &Request) -> Self {
        Self::under(request, Semantics::CURRENT)
    }

    /// Reads a request as a version of the semantics reads it.
    pub fn under(request: &Request, semantics: Semantics) -> Self {
        let amount = request.read_amount();
        let counterparty = request.counterparty.as_deref().map(str::trim);
        let counterparty = counterparty.filter(|name| !name.is_empty());
        let resource = request.resource.as_deref().map(Resource::inferred);
        Self {
            agent: request.agent.clone().unwrap_or(Name::fixed(Self::DEFAULT_AGENT)),
            channel: request.channel.unwrap_or_default(),
            amount: amount.unwrap_or(None),
            bad_amount: amount.err(),
            asset: request.asset.clone(),
            counterparty: counterparty.map(|name| Name::new(&normalize(name))),
            counterparty_key: counterparty.map(|name| semantics.fold(name).into()),
            targets: resource.iter().chain(&request.targets).map(Resource::normalized).collect(),
            tool: request.tool.clone(),
            args: request.args.clone().unwrap_or_default(),
            risk: request.risk,
            run: request.run.clone(),
            intent: request.intent.clone(),
            sanctioned: request.sanctioned,
            labels: request.labels.clone(),
            quantities: request.quantities.clone(),
            semantics,
        }
    }

    /// Whether it has targets, and each matches one of these patterns.
    #[inline]
    pub fn stays_within(&self, patterns: &[Glob]) -> bool {
        let inside = |target: &Resource| patterns.iter().any(|glob| glob.matches(&target.value));
        !self.targets.is_empty() && self.targets.iter().all(inside)
    }

    /// The argument at a dotted path, such as `query.rows`. A null argument is absent.
    pub fn arg(&self, path: &str) -> Option<&Json> {
        path.split('.').try_fold(&self.args, Json::step).filter(|value| !value.is_null())
    }
}

/// A plain tool call with no name, by the default agent.
impl Default for Action {
    fn default() -> Self {
        Self {
            agent: Name::fixed(Self::DEFAULT_AGENT),
            channel: Channel::default(),
            amount: None,
            bad_amount: None,
            asset: None,
            counterparty: None,
            counterparty_key: None,
            targets: Vec::new(),
            tool: None,
            args: Json::Null,
            risk: None,
            run: None,
            intent: None,
            sanctioned: false,
            labels: Labels::new(),
            quantities: Quantities::new(),
            semantics: Semantics::CURRENT,
        }
    }
}

impl From<Request> for Action {
    fn from(request: Request) -> Self {
        Self::new(&request)
    }
}
