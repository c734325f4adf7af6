//! Which envelopes a command takes past their alert share.

use crate::view::Alert;
use outlay_core_types::{
    Action, Amount, Channel, Decision, EnvelopeReading, Fixed, Quantity, Timestamp,
};
use outlay_governor::Governor;

/// For an action that is being allowed. `decision` has the envelopes as they stood before it.
pub(super) fn on_hold(governor: &Governor, action: &Action, decision: &Decision) -> Vec<Alert> {
    let crossing = |reading: &EnvelopeReading| {
        let more = match reading.limit {
            Quantity::Money(_) => action.amount.unwrap_or_default().atomic(),
            Quantity::Count(_) => 1,
        };
        crossing(reading, more, action.channel, governor.alert_share())
    };
    decision.envelopes.iter().filter_map(crossing).collect()
}

/// For a settlement above its hold, which counts only in the windows that still reach `allowed_at`.
pub(super) fn on_overrun(
    governor: &Governor,
    channel: Channel,
    decision: &Decision,
    excess: Amount,
    (allowed_at, now): (Timestamp, Timestamp),
) -> Vec<Alert> {
    let envelopes = governor.envelopes(now);
    let counts = |reading: &&EnvelopeReading| {
        matches!(reading.limit, Quantity::Money(_))
            && envelopes
                .iter()
                .any(|e| e.channel == channel && e.name == reading.name && e.since <= allowed_at)
    };
    let readings = decision.envelopes.iter().filter(counts);
    readings
        .filter_map(|reading| crossing(reading, excess.atomic(), channel, governor.alert_share()))
        .collect()
}

fn crossing(
    reading: &EnvelopeReading,
    more: u128,
    channel: Channel,
    share: Fixed,
) -> Option<Alert> {
    let before = reading.used?.units();
    let after = before.saturating_add(more);
    let threshold = reading.limit.units().saturating_mul(share.millionths());
    let reaches = |used: u128| used.saturating_mul(Fixed::ONE.millionths()) >= threshold;
    (reaches(after) && !reaches(before)).then(|| {
        Alert::from(outlay_protocol::parts::Alert {
            bucket: reading.bucket.clone(),
            channel,
            envelope: reading.name.clone(),
            limit: reading.limit,
            share,
            used: reading.limit.with_units(after),
        })
    })
}
