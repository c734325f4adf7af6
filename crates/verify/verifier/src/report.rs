//! What a verification found.

use crate::Judgement;
use outlay_core_types::{Amount, Claim, Digest, Name, Timestamp, Verdict};
use outlay_evidence::PublicKey;
use outlay_ledger::{State, effects::EffectState};
use serde::{Serialize, Serializer};
use std::fmt;

/// The result, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Every check passed.
    Pass,
    /// Nothing is wrong with what is there, but something is missing.
    Degraded,
    /// The trust policy is violated, or cannot be used.
    PolicyViolated,
    /// It is intact, but records something that its own inputs do not give.
    DoesNotRederive,
    /// Something is not as it was recorded or signed.
    Tampered,
}

impl Status {
    /// What `outlay verify` exits with.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::DoesNotRederive => 2,
            Self::Degraded => 3,
            Self::Tampered => 4,
            Self::PolicyViolated => 5,
        }
    }
}

/// What came of running an action's decisions again, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Derivation {
    /// Deciding again gave the recorded decision.
    #[serde(rename = "re-derived")]
    Rederived,
    /// An input is withheld or missing, so only hashes and signatures could be checked.
    IntegrityOnly,
    /// This program lacks what decided it, or there is no decision to run.
    #[default]
    NotEvaluable,
    /// Deciding again gave another decision.
    Differs,
}

/// Why a bundle does not pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// What it makes of the bundle.
    pub status: Status,
    /// The action in whose bundle it lies.
    pub id: Option<Name>,
    /// What is wrong, in a sentence.
    pub detail: String,
}

/// What one action's bundle shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ActionReport {
    /// The action's id.
    pub id: Name,
    /// The bundle's digest.
    pub digest: Digest,
    /// The key whose signature holds.
    pub signer: Option<PublicKey>,
    /// Whether every entry is proven to be in a checkpoint that the signer signed.
    pub included: bool,
    /// Whether its decision could be derived again.
    pub derivation: Derivation,
    /// When it was decided.
    pub at: Option<Timestamp>,
    /// The agent that asked.
    pub agent: Option<Name>,
    /// The tool that runs it.
    pub tool: Option<Name>,
    /// Who is paid.
    pub counterparty: Option<Name>,
    /// As asked for.
    pub amount: Option<Amount>,
    /// The verdict.
    pub verdict: Option<Verdict>,
    /// The control that decided it.
    pub control: Option<Name>,
    /// As the bundle's last entry leaves it.
    pub state: Option<State>,
    /// Whether it was ever allowed to proceed.
    pub allowed: bool,
    /// What it cost in the end.
    pub settled: Option<Amount>,
    /// What is known of its effect, if there was an attempt.
    pub effect: Option<EffectState>,
    /// The different people whose approvals stand.
    pub approvers: Vec<Name>,
    /// The digests of the policies that decided it.
    pub policies: Vec<Digest>,
    /// The sealed values that are left out, as `SEQ.NAME`.
    pub withheld: Vec<String>,
    /// The longest path through the attached upstream bundles.
    pub depth: u64,
    /// Upstream actions that it names, and whose bundles are not attached.
    pub missing_upstream: Vec<Name>,
    /// `None` when they are withheld.
    #[serde(skip)]
    pub(crate) claims: Option<Vec<Claim>>,
    /// Who approved, each time.
    #[serde(skip)]
    pub(crate) votes: Vec<Name>,
    /// Why something may really have been sent.
    #[serde(skip)]
    pub(crate) sends: Vec<String>,
}

/// What a verification found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// `None` when the bundle is too malformed to say.
    pub action: Option<ActionReport>,
    /// Every attached action, at any depth.
    pub upstream: Vec<ActionReport>,
    /// The worst first.
    pub problems: Vec<Problem>,
    /// What the trust policy says, if one was given.
    pub policy: Option<Judgement>,
}

impl Report {
    /// What no bundle can show.
    pub const SCOPE: &'static str = "A bundle's snapshot is the signer's claim, and so is its list of entries. `outlay audit --from FILE` on the whole exported journal is what checks them.";

    /// It passes, so it is no public `Default`: `unwrap_or_default` would accept any file.
    pub(crate) fn empty() -> Self {
        Self { action: None, upstream: Vec::new(), problems: Vec::new(), policy: None }
    }

    /// The status of the worst problem, or a pass.
    pub fn status(&self) -> Status {
        let violated = self.policy.as_ref().filter(|policy| !policy.is_met());
        let found = self.problems.iter().map(|problem| problem.status);
        found.chain(violated.map(|_| Status::PolicyViolated)).max().unwrap_or(Status::Pass)
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("status", &self.status())?;
        map.serialize_entry("exit_code", &self.status().exit_code())?;
        map.serialize_entry("action", &self.action)?;
        map.serialize_entry("upstream", &self.upstream)?;
        map.serialize_entry("problems", &self.problems)?;
        map.serialize_entry("policy", &self.policy)?;
        map.serialize_entry("scope", Self::SCOPE)?;
        map.end()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Derivation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One action's report and problems, while they are being found.
#[derive(Clone)]
pub(crate) struct Examined {
    pub(crate) action: ActionReport,
    pub(crate) problems: Vec<Problem>,
}

impl Examined {
    pub(crate) fn note(&mut self, status: Status, detail: impl Into<String>) {
        self.problems.push(Problem {
            status,
            id: Some(self.action.id.clone()),
            detail: detail.into(),
        });
    }

    /// Notes why the action is not re-derived.
    pub(crate) fn fall_short(&mut self, derivation: Derivation, why: impl fmt::Display) {
        self.action.derivation = self.action.derivation.max(derivation);
        match derivation {
            Derivation::Differs => self.note(Status::DoesNotRederive, why.to_string()),
            _ => self.note(Status::Degraded, format!("{derivation}: {why}")),
        }
    }
}
