//! What attempts and observations do to the state.

use super::{Attempt, EffectState};
use crate::Result;
use crate::entry::Body;
use crate::state::{Books, Tracked, keys};
use outlay_core_types::{Action, Change, Digest, Domain, Duration, Name, Timestamp};

/// The window of the `rate_limit` constraint.
const MINUTE: Duration = Duration::from_seconds(60);

impl Books<'_> {
    /// Brings the indexes in line with an entry by which the action has just moved on.
    pub(crate) fn index_effect(
        &mut self,
        action: &Tracked,
        body: &Body,
        at: Timestamp,
    ) -> Result<()> {
        match (body, action.record.attempt.as_deref()) {
            (Body::Attempt(_), Some(attempt)) => {
                self.put(keys::named(keys::ATTEMPT_IDS, &attempt.id), &action.id);
                if attempt.open {
                    self.count_pace(action.action(), at)?;
                }
                self.index_attempt(action, attempt)
            }
            (Body::Observe(_), Some(attempt)) => self.index_attempt(action, attempt),
            (Body::Claim(_), _) if self.is_paced_claim(action)? => {
                self.count_pace(action.action(), at)
            }
            _ => Ok(()),
        }
    }

    /// Whether a claim is held to `rate_limit` itself. One that follows an attempt is not, since
    /// the attempt was.
    pub(crate) fn is_paced_claim(&mut self, action: &Tracked) -> Result<bool> {
        let has_rate = action.record.attempt.is_none() && action.constraints().rate_limit.is_some();
        Ok(has_rate && self.semantics()?.has(Change::ClaimsArePaced))
    }

    fn count_pace(&mut self, action: &Action, at: Timestamp) -> Result<()> {
        let pace = pace_key(action);
        let begun = self.get::<u64>(&pace)?.unwrap_or_default();
        self.put(keys::numbered(&pace, begun), &at.micros());
        self.put(pace, &begun.saturating_add(1));
        Ok(())
    }

    /// The action that has made, or may have made, the effect with this intent key.
    pub(super) fn owner_of(&mut self, intent_key: Digest) -> Result<Option<Name>> {
        self.get(&owner_key(intent_key))
    }

    /// When this agent may next use this tool, if it has had `limit` attempts in the last minute.
    pub(super) fn throttled_until(
        &mut self,
        action: &Action,
        limit: u64,
        now: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let pace = pace_key(action);
        let Some(oldest) = self.get::<u64>(&pace)?.unwrap_or_default().checked_sub(limit) else {
            return Ok(None);
        };
        let at = self.get(&keys::numbered(&pace, oldest))?.map(Timestamp::from_micros);
        // An attempt is in the future only after the clock has been reset.
        Ok(at.filter(|at| *at <= now).map(|at| at.plus(MINUTE)).filter(|until| *until > now))
    }

    fn index_attempt(&mut self, action: &Tracked, attempt: &Attempt) -> Result<()> {
        let open = keys::numbered(keys::OPEN_ATTEMPTS, action.seq());
        if attempt.open {
            self.put(open, &action.id)
        } else {
            self.delete(open)
        }
        if let Some(intent_key) = attempt.intent_key {
            match (self.owner_of(intent_key)?, attempt.state == EffectState::Absent) {
                (None, false) => self.put(owner_key(intent_key), &action.id),
                (Some(owner), true) if owner == action.id => self.delete(owner_key(intent_key)),
                _ => {}
            }
        }
        Ok(())
    }
}

fn owner_key(intent_key: Digest) -> Vec<u8> {
    [keys::INTENT_KEYS, intent_key.as_bytes()].concat()
}

/// The row that counts one agent's attempts with one tool. Each attempt's time is numbered under it.
fn pace_key(action: &Action) -> Vec<u8> {
    let bucket = serde_json::to_vec(&(&action.agent, &action.tool)).unwrap_or_default();
    [keys::PACE, Digest::of(Domain::new("outlay/pace/v1"), &[&bucket]).as_bytes()].concat()
}
