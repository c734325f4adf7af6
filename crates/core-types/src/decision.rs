//! The result of deciding one action.

use crate::{
    Constraints, EnvelopeReading, Facts, Finding, Json, Name, Semantics, Timestamp, Verdict,
    is_default,
};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

/// A decision, as plain data. Anyone can build one; the ledger takes only the governor's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Decision {
    /// The action's asset, or the channel's first.
    pub asset: Name,
    /// The envelope that stopped the action.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binding: Option<Name>,
    /// The limits that the action must run under.
    #[serde(default, skip_serializing_if = "is_default")]
    pub constraints: Constraints,
    /// The control to which the verdict is attributed.
    pub control: Name,
    /// Each envelope that applies, as it stood.
    #[serde(default, skip_serializing_if = "is_default")]
    pub envelopes: Vec<EnvelopeReading>,
    /// What the engines measured.
    pub facts: Facts,
    /// In the order of attribution.
    pub findings: Vec<Finding>,
    /// The intents whose totals the action counts in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub intents: Vec<Name>,
    /// Who must answer, and by when.
    #[serde(default, skip_serializing_if = "is_default")]
    pub review: Option<Review>,
    /// Changes to the arguments that would make a new proposal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rewrite: Vec<Edit>,
    /// The policy rule that matched.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<Name>,
    /// The envelope with the least room.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tightest: Option<Name>,
    /// The most severe verdict that any engine found.
    pub verdict: Verdict,
}

impl Decision {
    /// A decision with no findings yet, which refuses until a fold says otherwise.
    #[inline]
    pub fn new(asset: Name, facts: Facts) -> Self {
        Self {
            asset,
            binding: None,
            constraints: Constraints::default(),
            control: crate::control::POLICY.into(),
            envelopes: Vec::new(),
            facts,
            findings: Vec::new(),
            intents: Vec::new(),
            review: None,
            rewrite: Vec::new(),
            rule: None,
            tightest: None,
            verdict: Verdict::Reject,
        }
    }

    /// The finding that decided. It is another control's when a dispositive one found less.
    pub fn deciding_finding(&self) -> Option<&Finding> {
        let mut gravest = self.findings.iter().filter(|own| own.verdict == Some(self.verdict));
        gravest.clone().find(|finding| finding.control == self.control).or_else(|| gravest.next())
    }
}

/// What a pending action waits for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Review {
    /// Each list must give `quorum` approvals. With no list, anybody may.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvers: Vec<Vec<Name>>,
    /// When the action expires if nobody has answered.
    pub deadline: Timestamp,
    /// How many people must approve.
    pub quorum: u64,
}

impl Review {
    /// A review with these terms.
    pub fn new(deadline: Timestamp, quorum: u64, approvers: Vec<Vec<Name>>) -> Self {
        Self { approvers, deadline, quorum }
    }

    /// Whether this person may answer. Names ignore letter case and surrounding space.
    pub fn admits(&self, person: &str) -> bool {
        self.admits_under(person, Semantics::CURRENT)
    }

    /// [`Review::admits`], comparing names as a version of the semantics does.
    pub fn admits_under(&self, person: &str, semantics: Semantics) -> bool {
        self.approvers.is_empty()
            || self.approvers.iter().any(|list| lists(list, person, semantics))
    }

    /// Whether these different people are enough.
    pub fn is_met_by(&self, people: &[Name]) -> bool {
        self.is_met_under(people, Semantics::CURRENT)
    }

    /// [`Review::is_met_by`], comparing names as a version of the semantics does.
    pub fn is_met_under(&self, people: &[Name], semantics: Semantics) -> bool {
        let enough = |count: usize| u64::try_from(count).is_ok_and(|count| count >= self.quorum);
        let listed =
            |list: &[Name]| people.iter().filter(|person| lists(list, person, semantics)).count();
        enough(people.len()) && self.approvers.iter().all(|list| enough(listed(list)))
    }
}

fn lists(list: &[Name], person: &str, semantics: Semantics) -> bool {
    let person = semantics.fold(person);
    list.iter().any(|name| semantics.fold(name) == person)
}

/// Sets the argument at a dotted path to a value that comes from the policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Edit {
    /// Where in the arguments the value goes.
    pub path: Name,
    /// The new value.
    pub value: Json,
}

impl Edit {
    /// An edit that puts `value` at `path`.
    pub fn new(path: Name, value: Json) -> Self {
        Self { path, value }
    }
}
