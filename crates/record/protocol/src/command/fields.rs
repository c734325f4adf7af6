//! The fields of each command.

use crate::{Error, parts::growing};
use outlay_core_types::{
    Advice, Amount, Channel, Digest, Grant, Json, Labels, Name, Number, Quantities, Request,
    Timestamp, amount_text, is_default, named_once,
};
use serde::{Deserialize, Deserializer, de};

growing! {
    [derive(Default), serde(deny_unknown_fields)]
    /// No fields.
    Nothing {}
    /// Names an action.
    ById {
        /// The action's id.
        id: Name,
    }
    /// Asks for an action's Decision Record.
    Record {
        /// The action's id.
        id: Name,
        /// `aegs-1` (the default), `aegs-2` or `none`. It never changes a verdict.
        profile: Option<Name>,
        /// `auditor` (the default) or `vendor`.
        audience: Option<Name>,
    }
    /// Names an agent.
    ByAgent {
        /// The agent's name.
        agent: Name,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// Names an intent.
    ByIntent {
        /// The intent's name.
        intent: Name,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// Why an operator did something.
    Reason {
        /// Why, in the operator's words.
        reason: Option<String>,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// A part of a listing.
    Page {
        /// The `next` of the page before, which is null on the last page.
        after: Option<String>,
        /// At most 1,000, which is the default.
        limit: Option<usize>,
    }
    /// Records what an action really cost.
    Settle {
        /// The action's id.
        id: Name,
        /// Decimal text. By default, as held.
        #[serde(default, deserialize_with = "amount_text")]
        amount: Option<String>,
        /// In millionths, in place of `amount`.
        #[cfg_attr(feature = "schema", schemars(with = "Option<i128>"))]
        amount_atomic: Option<Number>,
        /// The true cost could not be learnt.
        #[serde(default, skip_serializing_if = "is_default")]
        estimated: bool,
        /// What it really used. A quantity that is left out stays as held.
        #[serde(default, skip_serializing_if = "is_default", deserialize_with = "named_once")]
        quantities: Quantities,
    }
    /// An action that another tool allowed, at the ledger's present time. It is recorded as held and
    /// claimed, so that it counts and never proceeds; settle or void it as usual.
    Import {
        /// It counts in the intent that it names, and must name its asset.
        request: Request,
        /// The tool that it comes from.
        source: Name,
    }
    /// Gives a settlement's money back to the windows that it was counted in.
    Refund {
        /// The action's id.
        id: Name,
        /// All that is left, by default.
        #[serde(default, deserialize_with = "amount_text")]
        amount: Option<String>,
        /// In millionths, in place of `amount`.
        #[cfg_attr(feature = "schema", schemars(with = "Option<i128>"))]
        amount_atomic: Option<Number>,
        /// The same key again changes nothing.
        key: Option<Name>,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// A person's answer to a pending action.
    Answer {
        /// The action's id.
        id: Name,
        /// Through a server it is the token's name by default, and a reviewer's token allows no other.
        by: Name,
        /// What the person wrote.
        note: Option<String>,
        /// The pending outcome's digest of the findings that this person saw.
        seen: Option<Digest>,
        /// The issuer and subject that the person signed in as. Only a server fills it in.
        #[serde(default, skip_serializing_if = "is_default")]
        identity: Option<String>,
    }
    /// Registers an agent, or replaces its limits.
    RegisterAgent {
        /// The agent's name.
        agent: Name,
        /// The agent that delegates to it.
        parent: Option<Name>,
        /// Its team.
        team: Option<Name>,
        /// The most that one action may ask for.
        #[serde(default, deserialize_with = "amount_text")]
        max_amount: Option<String>,
        /// When it can no longer act.
        expires: Option<Timestamp>,
        /// The tools and targets that it may use, or any if none are given.
        capabilities: Option<Vec<Grant>>,
        /// Labels that are added to its requests and its delegates', and that none may contradict.
        #[serde(default, skip_serializing_if = "is_default", deserialize_with = "named_once")]
        labels: Labels,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// Says what an agent is sent to do.
    DeclareIntent {
        /// The intent's name.
        intent: Name,
        /// The agent that declared it.
        agent: Option<Name>,
        /// What it is for.
        purpose: Option<String>,
        /// The channel that it covers.
        channel: Option<Channel>,
        /// The most that its actions may spend together.
        #[serde(default, deserialize_with = "amount_text")]
        total: Option<String>,
        /// The most that one action may ask for.
        #[serde(default, deserialize_with = "amount_text")]
        max_amount: Option<String>,
        /// The resources that it covers.
        resources: Option<Vec<outlay_core_types::Glob>>,
        /// The only asset that it covers.
        asset: Option<Name>,
        /// When it ends.
        expires: Option<Timestamp>,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
    /// Gives one bucket of an envelope another limit, or adds to its limit.
    GiveGrant {
        /// Its name. The same request again changes nothing.
        grant: Name,
        /// The envelope's channel, `external` by default.
        channel: Option<Channel>,
        /// The envelope that it raises.
        envelope: Name,
        /// As `status` shows it. Left out where the envelope has no `per`.
        bucket: Option<Name>,
        /// Replaces the envelope's limit for the bucket. Give this or `extra`.
        #[serde(default, deserialize_with = "figure_text")]
        limit: Option<String>,
        /// Adds to the limit, in every window until the grant ends.
        #[serde(default, deserialize_with = "figure_text")]
        extra: Option<String>,
        /// When it ends.
        expires: Option<Timestamp>,
        /// Who gives it. Through a server, the token's name by default.
        by: Option<Name>,
        /// Why it was given.
        reason: Option<String>,
    }
    /// Ends a grant.
    RevokeGrant {
        /// The grant's id.
        grant: Name,
        /// Who ends it. Through a server, the token's name by default.
        by: Option<Name>,
        /// Why it was ended.
        reason: Option<String>,
    }
    /// Puts a policy in force.
    Apply {
        /// The policy document.
        #[cfg_attr(feature = "schema", schemars(extend("type" = "object")))]
        policy: Json,
        /// Who does this. Through a server, the token's name by default.
        #[serde(default, skip_serializing_if = "is_default")]
        by: Option<Name>,
    }
}

/// Reads money or a number of things as text. Which of them it is, only the envelope can say.
fn figure_text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    match Json::deserialize(input)? {
        Json::Null => Ok(None),
        Json::String(text) => Ok(Some(text)),
        Json::Number(number) => Ok(Some(number.to_string())),
        other => Err(de::Error::custom(format!(
            "expected an amount such as \"2.50\" or a whole number, not {}",
            other.kind()
        ))),
    }
}

impl ById {
    /// Names the action with this id.
    pub fn new(id: &str) -> Self {
        Self { id: Name::new(id) }
    }
}

impl Page {
    /// The first `limit` rows.
    pub fn first(limit: usize) -> Self {
        Self { after: None, limit: Some(limit) }
    }
}

impl Record {
    /// Names the action with this id.
    pub fn new(id: &str) -> Self {
        Self { id: Name::new(id), ..Self::default() }
    }
}

impl ByAgent {
    /// Names this agent.
    pub fn new(agent: &str) -> Self {
        Self { agent: Name::new(agent), by: None }
    }
}

impl ByIntent {
    /// Names this intent.
    pub fn new(intent: &str) -> Self {
        Self { intent: Name::new(intent), by: None }
    }
}

impl Reason {
    /// Gives this reason.
    pub fn new(reason: &str) -> Self {
        Self { reason: Some(reason.into()), by: None }
    }
}

impl Settle {
    /// Settles an action, at the amount held if none is given.
    pub fn new(id: &str, amount: Option<Amount>) -> Self {
        Self {
            id: Name::new(id),
            amount: amount.map(|amount| amount.to_string()),
            ..Self::default()
        }
    }

    /// The amount that it names, in either spelling. `None` settles as held.
    pub fn stated_amount(&self) -> Result<Option<Amount>, Error> {
        read_amount("amount", self.amount.as_deref(), self.amount_atomic.as_ref())
    }
}

impl Answer {
    /// The answer of the person `by`.
    pub fn new(id: &str, by: &str) -> Self {
        Self { id: Name::new(id), by: Name::new(by), ..Self::default() }
    }
}

/// A request, with what the advisor said of it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advised {
    /// The request to decide.
    pub request: Request,
    /// The advisor's answer.
    pub advice: Advice,
    /// The advisor's reasons, or why there was no answer. Sealed in the entry.
    pub words: Option<String>,
}

impl Advised {
    /// A request with the advisor's verdict and words.
    pub fn new(request: Request, advice: Advice, words: Option<String>) -> Self {
        Self { request, advice, words }
    }
}

impl Import {
    /// Spend that the tool `source` allowed.
    pub fn new(request: Request, source: &str) -> Self {
        Self { request, source: Name::new(source) }
    }
}

/// Reads an amount that a command gives in either of its two spellings.
pub fn read_amount(
    field: &str,
    text: Option<&str>,
    atomic: Option<&Number>,
) -> Result<Option<Amount>, Error> {
    match (text, atomic) {
        (Some(_), Some(_)) => Err(Error::invalid("give amount or amount_atomic, not both")),
        (Some(text), None) => {
            text.parse().map(Some).map_err(|error| Error::invalid(format!("{field}: {error}")))
        }
        (None, Some(atomic)) => Amount::from_atomic_number(atomic)
            .map(Some)
            .map_err(|error| Error::invalid(format!("amount_atomic: {error}"))),
        (None, None) => Ok(None),
    }
}
