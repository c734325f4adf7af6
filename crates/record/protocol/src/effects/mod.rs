//! What is known of the attempts to carry actions out.

pub(crate) mod steps;

use steps::{Attempted, Observed};
pub use steps::{Begin, Observe};

use crate::{ActionOutcome, parts::growing};
use outlay_core_types::{
    Amount, Digest, Domain, Json, Keyword, KeywordError, Name, Quantities, Request, Timestamp,
    amount_text, is_default, named_once,
};
use serde::{Deserialize, Deserializer, Serialize, de};
use std::{fmt, str::FromStr};

/// An effect's identity: the digest of the whole request, its id included.
pub fn effect_of(request: &Request) -> Digest {
    Digest::of(Domain::new("outlay/effect/v1"), &[&serde_json::to_vec(request).unwrap_or_default()])
}

/// An action's attempt, as it stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Attempt {
    /// The action's id.
    pub id: Name,
    /// The id that the destination knows the effect by.
    pub effect: Digest,
    /// What is known of the effect.
    pub state: EffectState,
    /// It awaits reconciliation, and keeps its hold and its intent key meanwhile.
    pub open: bool,
    /// When the attempt began.
    pub at: Timestamp,
    /// What the effect cost, where an observation said.
    #[serde(default, skip_serializing_if = "is_default")]
    pub amount: Option<Amount>,
    /// Who last observed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// The digest of what the action means, which only one action may own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intent_key: Option<Digest>,
    /// Why nothing was dispatched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub refusal: Option<Refusal>,
    /// The action that has the intent key, when that is the refusal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub owner: Option<Name>,
}

/// What is known of an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum EffectState {
    /// It has not happened, and will not.
    Absent,
    /// The effect took place.
    Applied,
    /// Some of it happened.
    Partial,
    /// Nobody knows whether the effect took place.
    Unknown,
}

/// Who made an observation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Source {
    /// The adapter, as its dispatch returned.
    Adapter,
    /// The destination, when asked later.
    Destination,
    /// A person.
    Operator,
}

/// Why an allowed action was voided rather than dispatched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Refusal {
    /// A constraint cannot be enforced, or the operation would break it.
    Constraint,
    /// Another action has made, or may have made, the effect with this intent key.
    IntentTaken,
}

growing! {
    /// One report about an effect.
    #[serde(deny_unknown_fields)]
    Observation {
        /// What is known of the effect.
        state: EffectState,
        /// What it cost, where that is known. Otherwise it costs what was held.
        #[serde(default, deserialize_with = "any_amount", skip_serializing_if = "is_default")]
        #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
        amount: Option<Amount>,
        /// The true cost could not be learnt, so the settlement is marked as an estimate.
        #[serde(default, skip_serializing_if = "is_default")]
        estimated: bool,
        /// What it used besides money. A quantity that is left out stays as held.
        #[serde(default, skip_serializing_if = "is_default", deserialize_with = "named_once")]
        quantities: Quantities,
        /// A sentence for people. It is sealed.
        #[serde(default, skip_serializing_if = "is_default")]
        detail: Option<String>,
        /// The destination's own answer. It is sealed.
        #[serde(default, skip_serializing_if = "is_default")]
        receipt: Option<Json>,
    }
    /// A page of the actions whose attempts are open, the oldest first.
    Open {
        /// The actions whose attempts have no known end.
        open: Vec<ActionOutcome>,
        /// What to send as `after` for the next page, if there is one.
        next: Option<String>,
    }
}

/// Reads an amount in any spelling that `settle` takes.
fn any_amount<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Amount>, D::Error> {
    amount_text(deserializer)?.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

impl Observation {
    /// An observation with no details.
    pub fn new(state: EffectState) -> Self {
        Self {
            state,
            amount: None,
            estimated: false,
            quantities: Quantities::new(),
            detail: None,
            receipt: None,
        }
    }

    /// The effect took place.
    pub fn applied() -> Self {
        Self::new(EffectState::Applied)
    }

    /// The effect did not take place, for this reason.
    pub fn absent(detail: impl Into<String>) -> Self {
        Self::new(EffectState::Absent).detail(detail)
    }

    /// It is not known whether the effect took place, for this reason.
    pub fn unknown(detail: impl Into<String>) -> Self {
        Self::new(EffectState::Unknown).detail(detail)
    }

    /// States what it really cost.
    #[must_use]
    pub fn amount(self, amount: Amount) -> Self {
        Self { amount: Some(amount), ..self }
    }

    /// States what it used of one quantity.
    #[must_use]
    pub fn quantity(mut self, name: &str, quantity: u64) -> Self {
        self.quantities.insert(Name::new(name), quantity);
        self
    }

    /// Marks the cost as an estimate.
    #[must_use]
    pub fn estimated(self) -> Self {
        Self { estimated: true, ..self }
    }

    /// Adds a sentence for people.
    #[must_use]
    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    /// Adds the destination's receipt.
    #[must_use]
    pub fn receipt(self, receipt: Json) -> Self {
        Self { receipt: Some(receipt), ..self }
    }
}

impl EffectState {
    /// Whether the world has changed, in whole or in part.
    pub fn happened(self) -> bool {
        matches!(self, Self::Applied | Self::Partial)
    }
}

impl Keyword for EffectState {
    const ALL: &'static [Self] = &[Self::Absent, Self::Applied, Self::Partial, Self::Unknown];

    fn as_str(self) -> &'static str {
        match self {
            Self::Absent => "absent",
            Self::Applied => "applied",
            Self::Partial => "partial",
            Self::Unknown => "unknown",
        }
    }
}

impl FromStr for EffectState {
    type Err = KeywordError;

    fn from_str(text: &str) -> Result<Self, KeywordError> {
        Self::parse(text)
    }
}

impl fmt::Display for EffectState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Attempt {
    /// The attempt as its first entry leaves it.
    pub fn begun(entry: &Attempted, at: Timestamp) -> Self {
        let open = entry.refusal.is_none();
        Self {
            id: entry.attempt.clone(),
            effect: entry.effect,
            state: if open { EffectState::Unknown } else { EffectState::Absent },
            open,
            at,
            amount: None,
            source: None,
            intent_key: entry.intent_key,
            refusal: entry.refusal,
            owner: entry.owner.clone(),
        }
    }

    /// Takes in an observation. It never overwrites a success, and doubt never displaces knowledge.
    ///
    /// An effect that turns up after it was called absent is counted after all.
    pub fn observe(&mut self, entry: &Observed) {
        let operator = entry.source == Source::Operator;
        let counts = match (self.state, self.open) {
            (EffectState::Unknown, _) => true,
            (EffectState::Absent, _) => entry.state.happened(),
            (EffectState::Partial, true) => operator || entry.state.happened(),
            (EffectState::Partial, false) | (EffectState::Applied, _) => false,
        };
        if counts {
            (self.state, self.amount, self.source) =
                (entry.state, entry.amount, Some(entry.source));
            self.open =
                !operator && matches!(entry.state, EffectState::Unknown | EffectState::Partial);
        }
    }
}
