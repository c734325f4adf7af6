//! A request for authorization, exactly as the caller sent it.

use crate::{
    Amount, AmountError, Channel, Json, Labels, Name, Number, Quantities, Resource, Risk,
    check_labels, check_quantities, is_default, named_once,
};
use alloc::{format, string::String, vec::Vec};
use serde::{Deserialize, Deserializer, Serialize, de};

/// The fields of `authorize`, verbatim. [`crate::Action`] is the form that engines read.
///
/// ```
/// use outlay_core_types::Request;
/// let request = Request::new().amount("0.25").counterparty("acme").resource("/data/quote");
/// assert_eq!(request.amount.as_deref(), Some("0.25"));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Request {
    /// Through a server, an agent's token fills it in, and allows no other.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<Name>,
    /// Decimal text such as "2.50", or absent for a plain tool call. If it is not an amount, the
    /// request is refused on the record.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "amount_text")]
    pub amount: Option<String>,
    /// In millionths, in place of `amount`.
    #[serde(skip_serializing_if = "is_default")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<i128>"))]
    pub amount_atomic: Option<Number>,
    /// The arguments of the tool.
    #[serde(skip_serializing_if = "is_default")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["object", "null"])))]
    pub args: Option<Json>,
    /// The currency or token.
    #[serde(skip_serializing_if = "is_default")]
    pub asset: Option<Name>,
    /// The channel that the money leaves by.
    #[serde(skip_serializing_if = "is_default")]
    pub channel: Option<Channel>,
    /// What the agent asserts. It is recorded, and no engine sees it.
    #[serde(skip_serializing_if = "is_default")]
    pub claims: Vec<Claim>,
    /// Who is paid.
    #[serde(skip_serializing_if = "is_default")]
    pub counterparty: Option<Name>,
    /// Decide, but record nothing and never proceed.
    #[serde(skip_serializing_if = "is_default")]
    pub dry_run: bool,
    /// Made if absent. Sending the same request again is safe, and holds nothing more.
    #[serde(skip_serializing_if = "is_default")]
    pub id: Option<Name>,
    /// The declared intent that the action serves.
    #[serde(skip_serializing_if = "is_default")]
    pub intent: Option<Name>,
    /// Short texts for grouping, such as the customer. They are recorded in the open.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "named_once")]
    pub labels: Labels,
    /// The amount and quantities are only the most that it can cost, as for a model call. Its hold
    /// binds as any other, but alerts count it only once it is settled.
    #[serde(skip_serializing_if = "is_default")]
    pub provisional: bool,
    /// Why the agent wants it. It is recorded, and no engine sees it.
    #[serde(skip_serializing_if = "is_default")]
    pub purpose: Option<String>,
    /// What it uses besides money, such as tokens.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "named_once")]
    pub quantities: Quantities,
    /// What is bought, such as a URL.
    #[serde(skip_serializing_if = "is_default")]
    pub resource: Option<Name>,
    /// How consequential the action is.
    #[serde(skip_serializing_if = "is_default")]
    pub risk: Option<Risk>,
    /// The run that the action is part of.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<Name>,
    /// Marks the counterparty as sanctioned. It cannot clear one.
    #[serde(skip_serializing_if = "is_default")]
    pub sanctioned: bool,
    /// What the action touches.
    #[serde(skip_serializing_if = "is_default")]
    pub targets: Vec<Resource>,
    /// The tool that runs it.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<Name>,
    /// The ids of actions that this one builds on.
    #[serde(skip_serializing_if = "is_default")]
    pub upstream: Vec<Name>,
}

/// Something that the caller asserts, for auditors. No engine reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Claim {
    /// Where the claim comes from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// What is claimed.
    pub text: String,
    /// Whether the caller says that it has checked the claim.
    #[serde(default)]
    pub verified: bool,
}

impl Claim {
    /// A claim with these fields.
    pub fn new(text: &str, source: Option<&str>, verified: bool) -> Self {
        Self { source: source.map(Into::into), text: text.into(), verified }
    }
}

/// A request that is malformed, and so is not decided at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct RequestError(pub(crate) String);

macro_rules! name_setters {
    ($($field:ident),+) => {$(
        #[doc = concat!("Sets the `", stringify!($field), "`.")]
        #[must_use]
        pub fn $field(mut self, $field: &str) -> Self {
            self.$field = Some(Name::new($field));
            self
        }
    )+};
}

impl Request {
    /// The longest id, agent, asset, intent, run or tool, in bytes.
    pub const MAX_NAME_BYTES: usize = 512;
    /// The longest counterparty, target or amount, in bytes.
    pub const MAX_TARGET_BYTES: usize = 16 * 1024;
    /// The most targets, claims or upstream ids.
    pub const MAX_ITEMS: usize = 1024;
    /// The deepest that the arguments may be nested.
    pub const MAX_ARGS_DEPTH: usize = 64;

    /// A request that states nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    name_setters!(agent, asset, counterparty, id, intent, resource, run, tool);

    /// Sets the amount, from exact text or a whole number.
    #[must_use]
    pub fn amount(self, amount: impl alloc::string::ToString + AmountText) -> Self {
        Self { amount: Some(amount.to_string()), ..self }
    }

    /// Sets the tool's arguments.
    #[must_use]
    pub fn args(self, args: Json) -> Self {
        Self { args: Some(args), ..self }
    }

    /// Sets the channel.
    #[must_use]
    pub fn channel(self, channel: Channel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Asks for the decision alone: nothing is held or recorded.
    #[must_use]
    pub fn dry_run(self) -> Self {
        Self { dry_run: true, ..self }
    }

    /// Sets one label.
    #[must_use]
    pub fn label(mut self, name: &str, value: &str) -> Self {
        self.labels.insert(Name::new(name), Name::new(value));
        self
    }

    /// Sets one quantity.
    #[must_use]
    pub fn quantity(mut self, name: &str, quantity: u64) -> Self {
        self.quantities.insert(Name::new(name), quantity);
        self
    }

    /// Says why the agent wants it.
    #[must_use]
    pub fn purpose(self, purpose: &str) -> Self {
        Self { purpose: Some(purpose.into()), ..self }
    }

    /// States how consequential it is.
    #[must_use]
    pub fn risk(self, risk: Risk) -> Self {
        Self { risk: Some(risk), ..self }
    }

    /// Adds a target.
    #[must_use]
    pub fn target(mut self, target: Resource) -> Self {
        self.targets.push(target);
        self
    }

    /// Checks the shape and the limits. A bad amount passes: it is refused on the record.
    pub fn check(&self) -> Result<(), RequestError> {
        let names = [
            ("id", &self.id),
            ("agent", &self.agent),
            ("asset", &self.asset),
            ("intent", &self.intent),
            ("run", &self.run),
            ("tool", &self.tool),
        ];
        let names = names.into_iter().filter_map(|(field, name)| Some((field, name.as_ref()?)));
        for (field, name) in names.chain(self.upstream.iter().map(|id| ("upstream", id))) {
            Self::check_name(field, name)?;
        }
        let texts = [
            ("amount", self.amount.as_deref()),
            ("counterparty", self.counterparty.as_deref()),
            ("resource", self.resource.as_deref()),
        ];
        let targets = self.targets.iter().flat_map(|t| [&t.kind, &t.value]);
        for (field, text) in texts.into_iter().chain(targets.map(|t| ("targets", Some(&**t)))) {
            at_most(field, text.map_or(0, str::len), Self::MAX_TARGET_BYTES, "bytes")?;
        }
        at_most("targets", self.targets.len(), Self::MAX_ITEMS, "items")?;
        at_most("claims", self.claims.len(), Self::MAX_ITEMS, "items")?;
        at_most("upstream", self.upstream.len(), Self::MAX_ITEMS, "items")?;
        check_labels(&self.labels)?;
        check_quantities(&self.quantities)?;
        let problem = match &self.args {
            _ if self.amount.is_some() && self.amount_atomic.is_some() => {
                "give amount or amount_atomic, not both".into()
            }
            Some(args) if args.as_object().is_none() => {
                format!("args must be a mapping, not {}", args.kind())
            }
            Some(args) if args.is_deeper_than(Self::MAX_ARGS_DEPTH) => {
                format!("args is nested more than {} deep", Self::MAX_ARGS_DEPTH)
            }
            _ => return Ok(()),
        };
        Err(RequestError(problem))
    }

    /// Checks that an id or a name is neither blank nor too long.
    pub fn check_name(field: &str, name: &str) -> Result<(), RequestError> {
        if name.trim().is_empty() {
            return Err(RequestError(format!("{field} is empty")));
        }
        at_most(field, name.len(), Self::MAX_NAME_BYTES, "bytes")
    }

    pub(crate) fn read_amount(&self) -> Result<Option<Amount>, AmountError> {
        match (&self.amount, &self.amount_atomic) {
            (Some(text), _) => text.parse().map(Some),
            (None, Some(atomic)) => Amount::from_atomic_number(atomic).map(Some),
            (None, None) => Ok(None),
        }
    }
}

pub(crate) fn at_most(
    field: &str,
    size: usize,
    limit: usize,
    unit: &str,
) -> Result<(), RequestError> {
    if size > limit {
        return Err(RequestError(format!("{field} has {size} {unit}; the limit is {limit}")));
    }
    Ok(())
}

/// What may be given as an amount: text or an [`Amount`], never a float.
pub trait AmountText: sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! amount_text {
    ($($type:ty),+) => {$(
        impl sealed::Sealed for $type {}
        impl AmountText for $type {}
    )+};
}

amount_text!(&str, String, &String, Amount);

/// Reads an optional amount as text, and shows the right spelling for a bare number.
pub fn amount_text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    match Json::deserialize(input)? {
        Json::Null => Ok(None),
        Json::String(text) => Ok(Some(text)),
        Json::Number(number) => Err(de::Error::custom(format!(
            "an amount is a string, because JSON numbers lose digits: write \"{number}\""
        ))),
        other => Err(de::Error::custom(format!(
            "an amount is a string such as \"2.50\", not {}",
            other.kind()
        ))),
    }
}
