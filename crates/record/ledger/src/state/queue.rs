//! Keeps one agent from filling the review queue that others need too.

use super::{Books, decode, keys};
use crate::{Code, Error, Result};
use outlay_core_types::{Json, Name, Timestamp};
use outlay_governor::Governor;
use std::collections::HashMap;

/// An agent may have this many reviews waiting for each place in the queue that is still free. So
/// one agent stops at three quarters of the queue, and the next at three quarters of the rest.
const PER_FREE_PLACE: u64 = 3;

/// The agent of each waiting action, by the action's id.
pub(crate) type Askers = HashMap<Name, Name>;

impl Books<'_> {
    /// Fails if this agent has its share of the queue. It changes no decision, so nothing is recorded.
    pub(crate) fn check_queue_share(
        &mut self,
        agent: &str,
        governor: &Governor,
        askers: &mut Askers,
        now: Timestamp,
    ) -> Result<()> {
        let room =
            governor.document().get("escalation").and_then(|section| section.get("max_pending"));
        let Some(room) = room.and_then(Json::as_number).and_then(|room| room.to_u64()) else {
            return Ok(());
        };
        let share = room.saturating_sub(self.summary.pending).saturating_mul(PER_FREE_PLACE);
        if self.summary.pending < share {
            return Ok(());
        }
        let mut waiting = Askers::new();
        for (key, id) in self.scan(keys::PENDING, &keys::pending(now, 0), usize::MAX)? {
            let id: Name = decode(&key, &id)?;
            let asker = match askers.remove(&id) {
                Some(asker) => asker,
                None => self.action(&id)?.action().agent.clone(),
            };
            waiting.insert(id, asker);
        }
        *askers = waiting;
        match askers.values().filter(|asker| *asker == agent).count() as u64 {
            own if own < share => Ok(()),
            own => Err(Error::new(
                Code::OverShare,
                format!(
                    "{agent:?} has {own} actions waiting for a person, which is its share of the {room} places (escalation.max_pending)"
                ),
            )),
        }
    }
}
