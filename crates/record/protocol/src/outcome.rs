//! What a command answers.

use crate::permit::PermitSlot;
use crate::view::{self, Alert, EnvelopeUse};
use crate::{Error, Permit, effects, parts::growing};
use outlay_core_types::{
    Amount, Channel, Constraints, Digest, Edit, Facts, Finding, Fixed, Json, Labels, Name,
    ObservedVerdict, Quantities, Reading, ReadingState, Request, Resource, Timestamp, Value,
    Verdict, is_default,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::{collections::BTreeMap, fmt};

macro_rules! outcomes {
    ($($(#[$doc:meta])* $variant:ident($answer:ty),)+) => {
        /// The answer to a command. Its JSON is that of the value inside.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize)]
        #[serde(untagged)]
        #[non_exhaustive]
        pub enum Outcome { $($(#[$doc])* $variant($answer),)+ }

        /// An [`Outcome`], in a form that a `match` can cover with no `_ =>`.
        #[derive(Clone, Copy, Debug)]
        pub enum Answered<'a> { $($(#[$doc])* $variant(&'a $answer),)+ }

        impl<'a> From<&'a Outcome> for Answered<'a> {
            fn from(outcome: &'a Outcome) -> Self {
                match outcome { $(Outcome::$variant(answer) => Self::$variant(answer),)+ }
            }
        }
    };
}

outcomes! {
    /// One action, as it stands.
    Action(Box<ActionOutcome>),
    /// An AEGS Decision Record.
    Record(Json),
    /// The envelopes that an action would touch.
    Status(view::Status),
    /// How the whole ledger stands.
    Overview(Box<view::Overview>),
    /// A page of pending actions.
    Reviews(view::Reviews),
    /// A page of holds.
    Holds(view::Holds),
    /// A page of alerts.
    Alerts(view::Alerts),
    /// A page of registered agents.
    Agents(view::Agents),
    /// A page of intents.
    Intents(view::Intents),
    /// A page of grants.
    Grants(view::Grants),
    /// A page of attempts whose effect is not known.
    Attempts(effects::Open),
    /// An operator's command took effect, or already had.
    Done(view::Done),
}

impl Outcome {
    /// The action, if the command was about one.
    pub fn as_action(&self) -> Option<&ActionOutcome> {
        if let Self::Action(action) = self { Some(action) } else { None }
    }

    /// The outcome of a command that is about one action.
    pub fn into_action(self) -> Result<ActionOutcome, Error> {
        match self {
            Self::Action(action) => Ok(*action),
            _ => Err(Error::invalid("the command is not about an action")),
        }
    }

    /// The outcome as JSON text.
    pub fn to_json(&self) -> String {
        const USUAL_BYTES: usize = 2560;
        let mut text = Vec::with_capacity(USUAL_BYTES);
        let written = serde_json::to_writer(&mut text, self);
        written.ok().and_then(|()| String::from_utf8(text).ok()).unwrap_or_default()
    }

    /// Reads what a server answered to the command with this name.
    pub fn from_json(command: &str, text: &str) -> Result<Self, Error> {
        let mut input = serde_json::Deserializer::from_str(text);
        Self::deserialize_for(command, &mut input)
            .and_then(|outcome| input.end().map(|()| outcome))
            .map_err(|error| Error::unavailable(format!("the answer is not an outcome: {error}")))
    }
}

/// Where an action is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum State {
    /// Allowed, with its money reserved.
    Held,
    /// Waiting for a person.
    Pending,
    /// The decision was to reject it.
    Refused,
    /// Its real cost is recorded.
    Settled,
    /// Its hold was freed.
    Voided,
    /// A person said no.
    Denied,
    /// Nobody answered in time.
    Expired,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

growing! {
    /// An action as it stands. **`proceed` is the only permission.**
    ActionOutcome {
        /// The action's id.
        id: Name,
        /// The most severe verdict that any engine found.
        verdict: Verdict,
        /// The control to which the verdict is attributed.
        control: Name,
        /// The rule that matched.
        #[serde(default, skip_serializing_if = "is_default")]
        rule: Option<Name>,
        /// True while the action is held and no earlier claim has taken it.
        proceed: bool,
        /// `None` for a dry run.
        #[serde(default, skip_serializing_if = "is_default")]
        state: Option<State>,
        /// The command had already taken effect, and changed nothing now.
        repeat: bool,
        /// As asked for, or once settled, as settled.
        #[serde(default, skip_serializing_if = "is_default")]
        amount: Option<Amount>,
        /// The envelope that stopped the action.
        #[serde(default, skip_serializing_if = "is_default")]
        binding: Option<Name>,
        /// The envelope with the least room.
        #[serde(default, skip_serializing_if = "is_default")]
        tightest: Option<Name>,
        /// The limits that the action must run under.
        constraints: Constraints,
        /// What the engines found.
        reasons: Vec<Finding>,
        /// What the envelopes and rules in `mode: observe` would have said.
        #[serde(default, skip_serializing_if = "is_default")]
        observed: Vec<ObservedVerdict>,
        /// As they stood before this action. Of several buckets, the one with the least room.
        envelopes: BTreeMap<Name, EnvelopeUse>,
        /// What the engines measured.
        #[serde(serialize_with = "write_facts", deserialize_with = "read_facts")]
        #[cfg_attr(feature = "schema", schemars(with = "BTreeMap<Name, Fact<Json>>"))]
        facts: Facts,

        /// The agent that asked.
        agent: Name,
        /// The channel that the money leaves by.
        channel: Channel,
        /// The currency or token.
        #[serde(default, skip_serializing_if = "is_default")]
        asset: Option<Name>,
        /// Who is paid.
        #[serde(default, skip_serializing_if = "is_default")]
        counterparty: Option<Name>,
        /// The tool that runs it.
        #[serde(default, skip_serializing_if = "is_default")]
        tool: Option<Name>,
        /// What the action touches.
        #[serde(default, skip_serializing_if = "is_default")]
        targets: Vec<Resource>,
        /// The request's labels, and those that are fixed on its agent.
        #[serde(default, skip_serializing_if = "is_default")]
        labels: Labels,
        /// As held, or once settled, as settled.
        #[serde(default, skip_serializing_if = "is_default")]
        quantities: Quantities,
        /// When it was first decided.
        at: Timestamp,
        /// The entry that first decided it. `None` when nothing was recorded.
        #[serde(default, skip_serializing_if = "is_default")]
        seq: Option<u64>,
        /// The request verbatim. Only `show`, `attempt` and the listings give it.
        #[serde(default, skip_serializing_if = "is_default")]
        request: Option<Box<Request>>,

        /// Whether it was only a question, with nothing held or recorded.
        #[serde(default, skip_serializing_if = "is_default")]
        dry_run: bool,
        /// Whether its one permit has been taken.
        #[serde(default, skip_serializing_if = "is_default")]
        claimed: bool,
        /// It settled for more than was held.
        #[serde(default, skip_serializing_if = "is_default")]
        overrun: bool,
        /// It settled on an estimate.
        #[serde(default, skip_serializing_if = "is_default")]
        estimated: bool,
        /// Whether its payment is disputed.
        #[serde(default, skip_serializing_if = "is_default")]
        disputed: bool,
        /// Whether its sealed values have been erased.
        #[serde(default, skip_serializing_if = "is_default")]
        erased: bool,
        /// The money that has come back.
        #[serde(default, skip_serializing_if = "is_default")]
        refunded: Option<Amount>,
        /// What is known of its effect, if the execution boundary took it.
        #[serde(default, skip_serializing_if = "is_default")]
        attempt: Option<effects::Attempt>,

        /// While pending: the digest of the findings, to send back with an answer.
        #[serde(default, skip_serializing_if = "is_default")]
        seen: Option<Digest>,
        /// While pending: when it expires.
        #[serde(default, skip_serializing_if = "is_default")]
        expires: Option<Timestamp>,
        /// While pending, or for a dry run that would wait: how many different people must approve.
        #[serde(default, skip_serializing_if = "is_default")]
        quorum: Option<u64>,
        /// With the quorum: the lists that they must come from.
        #[serde(default, skip_serializing_if = "is_default")]
        approvers: Vec<Vec<Name>>,
        /// Who has approved.
        #[serde(default, skip_serializing_if = "is_default")]
        approvals: Vec<Name>,
        /// The person who denied it.
        #[serde(default, skip_serializing_if = "is_default")]
        denied_by: Option<Name>,
        /// The approvals that count now, and a denial, each with its note.
        #[serde(default, skip_serializing_if = "is_default")]
        answers: Vec<view::GivenAnswer>,

        /// Changes to the arguments that would make a new proposal.
        #[serde(default, skip_serializing_if = "is_default")]
        rewrite: Vec<Edit>,
        /// The envelopes that this very command took past their alert share.
        #[serde(default, skip_serializing_if = "is_default")]
        alerts: Vec<Alert>,
        /// What an operator should know.
        #[serde(default, skip_serializing_if = "is_default")]
        warnings: Vec<String>,
    }
    + { permit: PermitSlot }
}

impl ActionOutcome {
    /// The permit of a successful `claim`. It can be taken once.
    pub fn take_permit(&mut self) -> Option<Permit> {
        self.permit.0.take().map(|permit| *permit)
    }

    /// The reason that decided, as a sentence.
    pub fn reason(&self) -> &str {
        let decided = |f: &&Finding| f.control == self.control && f.verdict == Some(self.verdict);
        self.reasons.iter().find(decided).map_or("", |finding| &finding.detail)
    }

    /// Whether it waits for a person.
    pub fn is_pending(&self) -> bool {
        self.state == Some(State::Pending)
    }
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schema", schemars(rename = "Fact"))]
struct Fact<V> {
    state: ReadingState,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<V>,
    /// Set on text such as `7.000000`, which would otherwise be read back as a decimal.
    #[serde(default, skip_serializing_if = "is_default")]
    is_text: bool,
}

/// Text stands bare here; the other values are written as they are stored.
struct Shown<'a>(&'a Reading<Value>);

impl Serialize for Shown<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Reading::Measured(Value::Text(text)) => text.serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

/// A decimal crosses the wire as text with exactly six places.
fn as_decimal(text: &str) -> Option<Fixed> {
    text.parse().ok().filter(|decimal: &Fixed| decimal.to_string() == text)
}

fn write_facts<S: Serializer>(facts: &Facts, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(facts.iter().map(|(name, reading)| {
        let is_text =
            matches!(reading.measured(), Some(Value::Text(text)) if as_decimal(text).is_some());
        let value = reading.measured().map(|_| Shown(reading));
        (name, Fact { state: reading.state(), value, is_text })
    }))
}

fn read_facts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Facts, D::Error> {
    let value = |json: Json, is_text: bool| match json {
        Json::Bool(value) => Some(Value::Bool(value)),
        Json::Number(number) => number.to_i64().map(Value::Integer),
        Json::String(text) if is_text => Some(Value::Text(Name::new(&text))),
        Json::String(text) => {
            Some(as_decimal(&text).map_or_else(|| Value::Text(Name::new(&text)), Value::Decimal))
        }
        _ => None,
    };
    let facts = BTreeMap::<Name, Fact<Json>>::deserialize(deserializer)?;
    let reading = |fact: Fact<Json>| match fact.state {
        ReadingState::Absent => Reading::Absent,
        ReadingState::NotRun => Reading::NotRun,
        ReadingState::Unknown | ReadingState::Measured => {
            Reading::or_unknown(fact.value.and_then(|json| value(json, fact.is_text)))
        }
    };
    Ok(facts.into_iter().map(|(name, fact)| (name, reading(fact))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fact_keeps_its_type_across_the_wire() {
        let texts = ["007", "0.250000", "7.000000", "true", "plain"].map(|t| Value::Text(t.into()));
        let others = [Value::Decimal(Fixed::ONE), Value::Integer(7), Value::Bool(true)];
        for value in texts.into_iter().chain(others) {
            let facts = Facts::from_iter([(Name::new("fact"), Reading::Measured(value))]);
            let json = write_facts(&facts, serde_json::value::Serializer).unwrap().to_string();
            assert_eq!(read_facts(&mut serde_json::Deserializer::from_str(&json)).unwrap(), facts);
        }
    }
}
