//! Alerts under version 1 of the semantics: one whenever a hold or an overrun crosses the share.

use super::{alert, reaches};
use crate::Result;
use crate::plan::Planner;
use crate::state::Tracked;
use crate::view::Alert;
use outlay_core_types::{
    Action, Amount, Channel, Decision, EnvelopeReading, Event, Fixed, Quantity, Verdict,
};
use outlay_governor::Governor;

pub(super) fn on_decision(
    action: &Action,
    decision: &Decision,
    verdict: Verdict,
    share: Fixed,
) -> Vec<Alert> {
    let readings = decision.envelopes.iter().filter(|_| verdict == Verdict::Approve);
    readings.filter_map(|it| crossing(it, it.asked_by(action), action.channel, share)).collect()
}

impl Planner<'_, '_> {
    /// For a settlement above its hold, in the windows that still reach back to when it was allowed.
    pub(super) fn overrun_alerts(
        &mut self,
        governor: &Governor,
        action: &Tracked,
        amount: Amount,
    ) -> Result<Vec<Alert>> {
        if amount <= action.asked() {
            return Ok(Vec::new());
        }
        let mut priced = action.action().clone();
        priced.amount = Some(amount);
        let decision = match self.decide(&priced, action.latest().snapshot.standing.clone(), None) {
            Ok(ruling) => ruling.decision,
            Err(error) if error.is_fault() => return Err(error),
            Err(_) => return Ok(Vec::new()),
        };
        let allowed_at = action.time_of(Event::Allowed).unwrap_or_default();
        let mut envelopes = governor.envelopes(self.now);
        envelopes.retain(|it| it.channel == priced.channel && it.since <= allowed_at);
        let counts = |reading: &&EnvelopeReading| {
            matches!(reading.limit, Quantity::Money(_))
                && envelopes.iter().any(|envelope| envelope.name == reading.name)
        };
        let excess = amount.saturating_sub(action.asked()).atomic();
        let crossing = |reading| crossing(reading, excess, priced.channel, governor.alert_share());
        Ok(decision.envelopes.iter().filter(counts).filter_map(crossing).collect())
    }
}

fn crossing(
    reading: &EnvelopeReading,
    more: u128,
    channel: Channel,
    share: Fixed,
) -> Option<Alert> {
    let before = reading.used?.units();
    let after = before.saturating_add(more);
    let crosses = reaches(after, reading.limit, share) && !reaches(before, reading.limit, share);
    crosses.then(|| alert(channel, reading, share, after))
}
