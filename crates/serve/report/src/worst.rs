//! The policy's worst day.

use outlay::ledger::Ledger;
use outlay::types::{Digest, Duration, Keyword};
use outlay_analysis::{Bound, Policy, WorstCase};
use serde::Serialize;
use std::collections::BTreeMap;

/// The most that a policy lets agents spend in any 24 hours with no person, on each channel.
#[derive(Clone, Debug, Serialize)]
pub struct WorstDay {
    policy: Digest,
    channels: BTreeMap<&'static str, Bound>,
    /// Why there is no answer.
    unknown: Option<String>,
}

impl WorstDay {
    /// Works it out for the policy in force, which can take seconds, unless `kept` is of that policy.
    pub fn read(ledger: &mut Ledger, kept: Option<&Self>) -> Result<Self, outlay::Error> {
        let governor = ledger.governor()?;
        if let Some(kept) = kept.filter(|kept| kept.policy == governor.digest()) {
            return Ok(kept.clone());
        }
        let day =
            WorstCase { with_witness: false, ..WorstCase::within(Duration::from_seconds(86_400)) };
        let (bounds, unknown) = match day.of(&Policy::new(&governor, &[])) {
            Ok(found) => (found.bounds, None),
            Err(error) => (Vec::new(), Some(error.message)),
        };
        let channels = bounds.into_iter().map(|(channel, bound)| (channel.as_str(), bound));
        Ok(Self { policy: governor.digest(), channels: channels.collect(), unknown })
    }
}
