//! Grants, by name and by the bucket that they are for.

use super::{Books, keys, unreadable};
use crate::Result;
use crate::entry::Granted;
use crate::view::GrantStatus;
use outlay_core_types::{BudgetGrant, Channel, EnvelopeReading, Name, Timestamp};
use serde::{Deserialize, Serialize};

const ENDED_GRANTS_KEPT: usize = 16;

/// A grant, with the entry that holds its reason.
#[derive(Serialize, Deserialize)]
pub(crate) struct Given {
    pub(crate) terms: BudgetGrant,
    pub(crate) by: Name,
    pub(crate) seq: u64,
    pub(crate) revoked: bool,
}

impl Given {
    /// Its status, if the policy has an envelope that it fits.
    pub(crate) fn status(&self, now: Timestamp) -> GrantStatus {
        if self.revoked {
            GrantStatus::Revoked
        } else if self.terms.is_live(now) {
            GrantStatus::Active
        } else {
            GrantStatus::Expired
        }
    }
}

impl Books<'_> {
    pub(crate) fn grant(&mut self, name: &str) -> Result<Option<Given>> {
        self.get(&keys::named(keys::GRANTS, name))
    }

    /// The live grants for these buckets, the oldest first for each.
    pub(crate) fn grants_for(
        &mut self,
        channel: Channel,
        readings: &[EnvelopeReading],
        now: Timestamp,
    ) -> Result<Vec<BudgetGrant>> {
        let mut grants = Vec::new();
        if self.summary.grants == 0 {
            return Ok(grants);
        }
        for reading in readings {
            // This row is always in the cache, so an envelope with no grant costs no look-up.
            if self.get::<bool>(&keys::granted_envelope(channel, &reading.name))?.is_some() {
                let key =
                    keys::bucket(keys::BUCKET_GRANTS, channel, &reading.name, &reading.bucket);
                let live = self.live_grants(&key, now)?;
                grants.extend(live.into_iter().filter(|grant| grant.is_for(channel, reading)));
            }
        }
        Ok(grants)
    }

    /// The live grants for the same bucket as this one.
    pub(crate) fn grants_beside(
        &mut self,
        grant: &BudgetGrant,
        now: Timestamp,
    ) -> Result<Vec<BudgetGrant>> {
        self.live_grants(&bucket_key(grant), now)
    }

    fn live_grants(&mut self, key: &[u8], now: Timestamp) -> Result<Vec<BudgetGrant>> {
        let mut grants: Vec<BudgetGrant> = self.get(key)?.unwrap_or_default();
        grants.retain(|grant| grant.is_live(now));
        Ok(grants)
    }

    /// The bucket's grants to store again. A few that have ended stay, since a clock that was
    /// ahead may have ended them, and resetting it must bring them back.
    fn kept_beside(&mut self, grant: &BudgetGrant, now: Timestamp) -> Result<Vec<BudgetGrant>> {
        let mut grants: Vec<BudgetGrant> = self.get(&bucket_key(grant))?.unwrap_or_default();
        let ended = grants.iter().filter(|grant| !grant.is_live(now)).count();
        let surplus = ended.saturating_sub(ENDED_GRANTS_KEPT);
        grants.extract_if(.., |grant| !grant.is_live(now)).take(surplus).for_each(drop);
        Ok(grants)
    }

    pub(super) fn give_grant(&mut self, granted: Granted, now: Timestamp) -> Result<()> {
        let Granted { by, grant, .. } = granted;
        let mut kept = self.kept_beside(&grant, now)?;
        kept.push(grant.clone());
        self.put(bucket_key(&grant), &kept);
        self.put(keys::granted_envelope(grant.channel, &grant.envelope), &true);
        let key = keys::named(keys::GRANTS, &grant.grant);
        self.put(key, &Given { terms: grant, by, seq: self.summary.head.entries, revoked: false });
        self.summary.grants += 1;
        Ok(())
    }

    pub(super) fn revoke_grant(&mut self, name: &str, now: Timestamp) -> Result<()> {
        let key = keys::named(keys::GRANTS, name);
        let mut given = self.grant(name)?.ok_or_else(|| unreadable(&key))?;
        let mut kept = self.kept_beside(&given.terms, now)?;
        kept.retain(|grant| grant.grant != name);
        self.put(bucket_key(&given.terms), &kept);
        given.revoked = true;
        self.put(key, &given);
        Ok(())
    }
}

fn bucket_key(grant: &BudgetGrant) -> Vec<u8> {
    keys::bucket(keys::BUCKET_GRANTS, grant.channel, &grant.envelope, &grant.bucket)
}
