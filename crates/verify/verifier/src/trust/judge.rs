//! Applies a trust policy's rules. A rule that cannot be shown to hold is broken.

use super::{Rule, TrustPolicy, Violation};
use crate::{ActionReport, Derivation, Report};
use outlay_core_types::{Claim, Glob, Semantics, normalize};
use outlay_evidence::PublicKey;

impl TrustPolicy {
    pub(super) fn violations(&self, report: &Report) -> Vec<Violation> {
        let Some(action) = &report.action else { return Vec::new() };
        let broken = self.rules.iter().flat_map(|(key, rule)| {
            let details = rule.breaches(action, &report.upstream).into_iter();
            details.map(|detail| Violation { rule: key, detail })
        });
        broken.collect()
    }
}

impl Rule {
    fn breaches(&self, action: &ActionReport, upstream: &[ActionReport]) -> Vec<String> {
        let everything = || [action].into_iter().chain(upstream);
        let unseen = || {
            let missing = everything().flat_map(|one| &one.missing_upstream);
            missing.map(|id| format!("the bundle of the upstream action {id:?} is not attached"))
        };
        match self {
            Self::Signed => Vec::from_iter(signer_breach(action, None)),
            Self::Signers(keys) => Vec::from_iter(signer_breach(action, Some(keys))),
            Self::Rederived => (everything().filter(|one| one.derivation != Derivation::Rederived))
                .map(|one| format!("{:?} is not re-derived: {}", one.id, one.derivation))
                .collect(),
            Self::VerifiedClaims => {
                each_claim(action, |claim| (!claim.verified).then(|| "is not verified".into()))
            }
            Self::Sources(globs) => each_claim(action, |claim| source_breach(claim, globs)),
            Self::Policies(_) if action.policies.is_empty() => vec!["no policy decided it".into()],
            Self::Policies(digests) => {
                (action.policies.iter().filter(|one| !digests.contains(one)))
                    .map(|digest| format!("it was decided under the policy {digest}"))
                    .collect()
            }
            Self::Tools(globs) => Vec::from_iter(tool_breach(action, globs)),
            Self::ApprovalGate => {
                only_if(may_have_proceeded(action) && action.approvers.is_empty(), || {
                    "it was allowed without waiting for a person".into()
                })
            }
            Self::NoRealSend => action.sends.clone(),
            Self::Approvals(needed) => only_if((action.approvers.len() as u64) < *needed, || {
                format!("it has {} of the {needed} approvals needed", action.approvers.len())
            }),
            Self::Approvers(people) => (action.approvers.iter())
                .filter(|by| !people.iter().any(|person| is_same_person(person, by)))
                .map(|by| format!("{by:?} approved it, and is not on the list"))
                .collect(),
            Self::NoRepeatedApprover => (action.approvers.iter())
                .filter(|by| {
                    action.votes.iter().filter(|vote| is_same_person(vote, by)).count() > 1
                })
                .map(|by| format!("{by:?} approved it more than once"))
                .collect(),
            Self::MaxDepth(most) => {
                let deep = only_if(action.depth > *most, || {
                    format!("its depth is {}, above {most}", action.depth)
                });
                deep.into_iter().chain(unseen()).collect()
            }
            Self::SignedUpstreams => {
                upstream.iter().filter_map(|one| signer_breach(one, None)).chain(unseen()).collect()
            }
            Self::UpstreamSigners(keys) => upstream
                .iter()
                .filter_map(|one| signer_breach(one, Some(keys)))
                .chain(unseen())
                .collect(),
            Self::MaxWithheld(most) => {
                let withheld: u64 = everything().map(|one| one.withheld.len() as u64).sum();
                only_if(withheld > *most, || {
                    format!("the number of withheld values is {withheld}, above {most}")
                })
            }
            Self::Inclusion => (everything().filter(|one| !one.included))
                .map(|one| {
                    format!("the entries of {:?} are not proven to be in a checkpoint", one.id)
                })
                .collect(),
        }
    }
}

fn only_if(broken: bool, detail: impl FnOnce() -> String) -> Vec<String> {
    Vec::from_iter(broken.then(detail))
}

fn may_have_proceeded(action: &ActionReport) -> bool {
    action.allowed || !action.sends.is_empty()
}

fn signer_breach(action: &ActionReport, allowed: Option<&[PublicKey]>) -> Option<String> {
    match &action.signer {
        None => Some(format!("{:?} has no valid signature", action.id)),
        Some(key) if allowed.is_none_or(|keys| keys.contains(key)) => None,
        Some(key) => Some(format!("{:?} is signed by {key}, which is not on the list", action.id)),
    }
}

fn tool_breach(action: &ActionReport, allowed: &[Glob]) -> Option<String> {
    match &action.tool {
        _ if !may_have_proceeded(action) => None,
        Some(tool) if allowed.iter().any(|glob| glob.matches(tool)) => None,
        _ if allowed.is_empty() => Some("it was allowed to proceed".into()),
        Some(tool) => Some(format!("it was allowed to use {tool:?}, which is not on the list")),
        None => Some("it was allowed to proceed, and names no tool".into()),
    }
}

fn source_breach(claim: &Claim, allowed: &[Glob]) -> Option<String> {
    match &claim.source {
        None => Some("names no source".into()),
        Some(source) if allowed.iter().any(|glob| glob.matches(&normalize(source))) => None,
        Some(source) => Some(format!("comes from {source:?}, which is not on the list")),
    }
}

fn each_claim(action: &ActionReport, breach: impl Fn(&Claim) -> Option<String>) -> Vec<String> {
    let Some(claims) = &action.claims else { return vec!["its claims are withheld".into()] };
    let numbered = (1..).zip(claims);
    numbered
        .filter_map(|(number, claim): (u32, _)| Some(format!("claim {number} {}", breach(claim)?)))
        .collect()
}

fn is_same_person(one: &str, other: &str) -> bool {
    Semantics::CURRENT.fold(one) == Semantics::CURRENT.fold(other)
}
