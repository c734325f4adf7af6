//! Verdicts, and the findings that carry them.

use crate::{Name, is_default, text::keywords};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

keywords! {
    /// From least to most severe. A decision takes the most severe that any engine finds.
    pub enum Verdict {
        /// The action may run.
        Approve = "APPROVE",
        /// A person must approve it first.
        Review = "REVIEW",
        /// A person must approve it first, and the matter is grave.
        Escalate = "ESCALATE",
        /// The action may not run, and nobody can approve it.
        Reject = "REJECT",
    }
}

impl Verdict {
    /// Whether a person must answer: REVIEW or ESCALATE.
    #[inline]
    pub fn waits(self) -> bool {
        matches!(self, Self::Review | Self::Escalate)
    }
}

/// The names of the controls to which a decision can be attributed, custom engines aside.
pub mod control {
    /// The gate that refuses a request whose figures make no sense.
    pub const ARITHMETIC: &str = "arithmetic";
    /// The engine that looks after the journal.
    pub const AUDIT: &str = "audit";
    /// The engine that weighs what an action is worth analysing.
    pub const EIAP: &str = "eiap";
    /// The engine that sets the terms of a review.
    pub const ESCALATION: &str = "escalation";
    /// The operator's stop for all actions.
    pub const FREEZE: &str = "freeze";
    /// The engine that checks an agent's status and delegation.
    pub const IDENTITY: &str = "identity";
    /// The engine that holds an action to its declared intent.
    pub const INTENT: &str = "intent";
    /// The engine of rules.
    pub const POLICY: &str = "policy";
    /// The engine that scores an action's risk.
    pub const RISK: &str = "risk";
    /// The engine that weighs an action's return against its cost.
    pub const ROI: &str = "roi";
    /// The check of sanctioned counterparties.
    pub const SANCTIONS: &str = "sanctions";
    /// The engine of budgets.
    pub const TREASURY: &str = "treasury";
    /// The engine that scores a counterparty's record.
    pub const TRUST: &str = "trust";
}

/// One thing that a control found. With no verdict it is a remark: no opinion is not APPROVE.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Finding {
    /// Who may lift it. Empty leaves that to the policy's list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvers: Vec<Name>,
    /// Stable and in kebab case: `over-limit`.
    pub code: Name,
    /// Filled in by the governor with the engine's name.
    pub control: Name,
    /// A sentence for people. It is the only field that may echo an argument, and it is sealed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub detail: Name,
    /// The envelope, rule, intent or agent that it is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Option<Name>,
    /// The verdict that it asks for. A finding with none is only a note.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    /// The verdict that it would have, if its envelope or rule were enforced and not only observed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub would: Option<Verdict>,
}

/// What an envelope or a rule in `mode: observe` would have said of an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ObservedVerdict {
    /// The verdict that it would have given.
    pub verdict: Verdict,
    /// The envelope's name, if it is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub envelope: Option<Name>,
    /// The rule's id, if it is one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rule: Option<Name>,
    /// The engine's name, if it is neither.
    #[serde(default, skip_serializing_if = "is_default")]
    pub control: Option<Name>,
}

impl ObservedVerdict {
    /// What these findings observed: one for each envelope or rule, with its gravest verdict.
    pub fn among(findings: &[Finding]) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for new in findings.iter().filter_map(Self::of) {
            match all.iter_mut().find(|known| known.source() == new.source()) {
                Some(known) => known.verdict = known.verdict.max(new.verdict),
                None => all.push(new),
            }
        }
        all
    }

    fn of(finding: &Finding) -> Option<Self> {
        let mut new = Self { verdict: finding.would?, envelope: None, rule: None, control: None };
        match finding.control.as_str() {
            control::TREASURY => new.envelope.clone_from(&finding.subject),
            control::POLICY => new.rule.clone_from(&finding.subject),
            _ => new.control = Some(finding.control.clone()),
        }
        Some(new)
    }

    fn source(&self) -> [&Option<Name>; 3] {
        [&self.envelope, &self.rule, &self.control]
    }
}

keywords! {
    /// Whether an envelope or a rule bites.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Mode {
        /// Its findings count towards the verdict.
        #[default]
        Enforce = "enforce",
        /// Its findings are only recorded, as [`ObservedVerdict`]s.
        Observe = "observe",
    }
}

impl Finding {
    /// A finding with a stable `code`, and a sentence for people.
    #[inline]
    pub fn new(verdict: Verdict, code: &'static str, detail: impl Into<Name>) -> Self {
        Self { verdict: Some(verdict), ..Self::remark(code, detail) }
    }

    /// A finding with no verdict.
    #[inline]
    pub fn remark(code: &'static str, detail: impl Into<Name>) -> Self {
        Self {
            approvers: Vec::new(),
            code: code.into(),
            control: Name::default(),
            detail: detail.into(),
            subject: None,
            verdict: None,
            would: None,
        }
    }

    /// Under [`Mode::Observe`], turns it into a remark that says what its verdict would have been.
    #[must_use]
    pub fn in_mode(self, mode: Mode) -> Self {
        match (mode, self.verdict) {
            (Mode::Observe, Some(would)) => {
                let detail = alloc::format!("only observed, and would be {would}: {}", self.detail);
                Self { verdict: None, would: Some(would), detail: detail.into(), ..self }
            }
            _ => self,
        }
    }

    /// Names the envelope, rule, intent or agent that it is about.
    #[inline]
    #[must_use]
    pub fn about(self, subject: &Name) -> Self {
        Self { subject: Some(subject.clone()), ..self }
    }

    /// Names the people who may lift it by approving.
    #[inline]
    #[must_use]
    pub fn liftable_by(self, approvers: &[Name]) -> Self {
        Self { approvers: if approvers.is_empty() { Vec::new() } else { approvers.into() }, ..self }
    }

    /// Whether both are the same objection, though the figures in their details may have moved.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.control, &self.code, &self.subject, self.verdict)
            == (&other.control, &other.code, &other.subject, other.verdict)
    }
}
