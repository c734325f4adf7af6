//! Trust policies: the auditor's own rules, which no bundle can supply.

mod judge;
mod read;

use crate::{Report, Status};
use outlay_core_types::{Digest, Glob, Json, Name};
use outlay_evidence::PublicKey;
use serde::Serialize;

const MEANING: &str = "Compliant means this policy and this file: it is not correctness, legal compliance or certification.";

/// An auditor's demands of a bundle.
#[derive(Clone, Debug)]
pub struct TrustPolicy {
    name: Name,
    version: Json,
    sha256: Digest,
    /// Each demand, under the key that states it.
    rules: Vec<(&'static str, Rule)>,
}

#[derive(Clone, Debug)]
enum Rule {
    Signed,
    Signers(Vec<PublicKey>),
    Rederived,
    VerifiedClaims,
    Sources(Vec<Glob>),
    Policies(Vec<Digest>),
    /// Only these tools may have been allowed to proceed.
    Tools(Vec<Glob>),
    ApprovalGate,
    NoRealSend,
    Approvals(u64),
    Approvers(Vec<Name>),
    NoRepeatedApprover,
    MaxDepth(u64),
    SignedUpstreams,
    UpstreamSigners(Vec<PublicKey>),
    MaxWithheld(u64),
    Inclusion,
}

/// A trust policy that is refused, with the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct UnusablePolicy(String);

/// How a bundle stands to a trust policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// Whether the bundle meets the trust policy.
    pub state: Compliance,
    /// The trust policy's name.
    pub name: Option<Name>,
    /// The trust policy's version.
    pub version: Option<Json>,
    /// The SHA-256 of the policy's canonical JSON.
    pub sha256: Option<Digest>,
    /// Each rule that is broken.
    pub violations: Vec<Violation>,
    /// Why the policy is unusable.
    pub error: Option<String>,
    /// A sentence on what compliance does not mean.
    pub meaning: &'static str,
}

/// Whether a bundle meets a trust policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Compliance {
    /// Every rule is met.
    Compliant,
    /// Some rule is broken.
    Violated,
    /// The trust policy cannot be read.
    Unusable,
    /// No rule is seen to be broken, but the bundle is tampered with or does not re-derive.
    NotJudged,
}

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// Its key in the policy, such as `chain.max_depth`.
    pub rule: &'static str,
    /// The particulars, in a sentence.
    pub detail: String,
}

impl Judgement {
    pub(crate) fn is_met(&self) -> bool {
        self.state == Compliance::Compliant
    }
}

impl Report {
    /// Adds the judgement of a trust policy. It can make the status worse, and never better.
    #[must_use]
    pub fn under(self, policy: Result<TrustPolicy, UnusablePolicy>) -> Self {
        let violations: Vec<_> =
            policy.iter().flat_map(|policy| policy.violations(&self)).collect();
        let state = match &policy {
            Err(_) => Compliance::Unusable,
            Ok(_) if !violations.is_empty() => Compliance::Violated,
            Ok(_) if self.status() >= Status::DoesNotRederive => Compliance::NotJudged,
            Ok(_) => Compliance::Compliant,
        };
        let (usable, error) = (policy.as_ref().ok(), policy.as_ref().err());
        let judgement = Judgement {
            state,
            name: usable.map(|policy| policy.name.clone()),
            version: usable.map(|policy| policy.version.clone()),
            sha256: usable.map(|policy| policy.sha256),
            violations,
            error: error.map(ToString::to_string),
            meaning: MEANING,
        };
        Self { policy: Some(judgement), ..self }
    }
}

impl std::fmt::Display for Compliance {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
