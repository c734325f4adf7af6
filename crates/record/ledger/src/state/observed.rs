//! Running totals of what the envelopes and rules in `mode: observe` would have stopped.

use super::{Books, Tracked, decode, keys};
use crate::Result;
use crate::view::WouldStop;
use outlay_core_types::{Amount, Keyword, ObservedVerdict};
use outlay_protocol::parts;

impl Books<'_> {
    /// Counts a new action for each observer that would have given it a graver verdict than it got.
    pub(super) fn note_observations(&mut self, action: &Tracked) -> Result<()> {
        let (decision, channel) = (&action.latest().decision, action.action().channel);
        for observed in ObservedVerdict::among(&decision.findings) {
            if observed.verdict <= decision.verdict {
                continue;
            }
            let ObservedVerdict { verdict, envelope, rule, control, .. } = observed;
            let (kind, name) = match (&envelope, &rule) {
                (Some(name), _) => ("envelope", name.as_str()),
                (_, Some(name)) => ("rule", name.as_str()),
                _ => ("control", control.as_deref().unwrap_or_default()),
            };
            let row = [kind, name, channel.as_str(), verdict.as_str()].join("/");
            let key = keys::named(keys::OBSERVED, &row);
            let before: Option<WouldStop> = self.get(&key)?;
            let (actions, amount, since) = before
                .map_or((0, Amount::ZERO, action.at()), |before| {
                    (before.actions, before.amount, before.since)
                });
            let after = WouldStop::from(parts::WouldStop {
                envelope,
                rule,
                control,
                channel,
                verdict,
                actions: actions + 1,
                amount: amount.saturating_add(action.asked()),
                since,
                last_at: action.at(),
                last_id: action.id.clone(),
            });
            self.put(key, &after);
        }
        Ok(())
    }

    /// The totals of those observers that `keep` picks.
    pub(crate) fn observed(&mut self, keep: impl Fn(&WouldStop) -> bool) -> Result<Vec<WouldStop>> {
        let mut totals = Vec::new();
        self.each_row(keys::OBSERVED, |_, (key, value)| {
            totals.extend(Some(decode(&key, &value)?).filter(&keep));
            Ok(())
        })?;
        Ok(totals)
    }
}
