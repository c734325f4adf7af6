//! Verdicts, and the findings that carry them.

use crate::{Name, is_default, text::keywords};
use alloc::vec::Vec;
use serde::{Deserialize, Serialize};

keywords! {
    /// From least to most severe. A decision takes the most severe that any engine finds.
    pub enum Verdict {
        Approve = "APPROVE",
        Review = "REVIEW",
        Escalate = "ESCALATE",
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
    pub const ARITHMETIC: &str = "arithmetic";
    pub const AUDIT: &str = "audit";
    pub const EIAP: &str = "eiap";
    pub const ESCALATION: &str = "escalation";
    pub const FREEZE: &str = "freeze";
    pub const IDENTITY: &str = "identity";
    pub const INTENT: &str = "intent";
    pub const POLICY: &str = "policy";
    pub const RISK: &str = "risk";
    pub const ROI: &str = "roi";
    pub const SANCTIONS: &str = "sanctions";
    pub const TREASURY: &str = "treasury";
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
}

impl Finding {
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
        }
    }

    #[inline]
    #[must_use]
    pub fn about(self, subject: &Name) -> Self {
        Self { subject: Some(subject.clone()), ..self }
    }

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
