//! One transaction of an erasure: its entry, and the entries that lose their openings.

use super::{BATCH, Erasure, is_erasable};
use crate::Result;
use crate::entry::{Body, Erased, ErasedAction};
use crate::state::{Books, Tracked, keys};
use outlay_audit::Entry;
use outlay_core_types::{Meter, Name, Timestamp};

/// A batch ends early once it has read and written this much.
const BATCH_BYTES: usize = 8 << 20;

/// Erases the first of these actions, and says how many of them it has dealt with.
pub(super) fn erase(
    books: &mut Books<'_>,
    ids: &[Name],
    by: &Name,
    reason: Option<&str>,
    now: Timestamp,
) -> Result<(usize, Erasure)> {
    let meters = books.argument_meters()?;
    let (mut actions, mut lines, mut done) = (Vec::new(), Vec::new(), Erasure::default());
    let (mut taken, mut bytes) = (0, 0);
    for id in ids.iter().take(BATCH) {
        taken += 1;
        let action = books.action(id)?;
        if action.is_open() {
            done.open.push(id.clone());
            continue;
        }
        let earlier = lines.len();
        let mut erased = remains_of(&action, &meters);
        for &seq in &action.record.entries {
            let line = books.line(seq)?;
            let entry = Entry::parse(&line)?;
            bytes += line.len();
            if !entry.openings().any(is_erasable) {
                continue;
            }
            // This checks the entry too: an erasure must not cover up a value that was changed.
            let recorded = books.bare_entry(seq)?;
            let alerts = recorded.body.alerts().iter().enumerate();
            erased.alerts.extend(alerts.filter(|(_, alert)| alert.sealed).map(|(index, alert)| {
                (seq, index, keys::bucket_id(alert.channel, &alert.envelope, &alert.bucket))
            }));
            lines.push((seq, entry.without(is_erasable)));
        }
        if lines.len() > earlier {
            let buckets = erased.counted.iter().flat_map(|meters| meters.values()).flatten();
            bytes += buckets.map(|bucket| bucket.len()).sum::<usize>();
            actions.push(erased);
        }
        if bytes > BATCH_BYTES {
            break;
        }
    }
    done.erased = actions.len() as u64;
    if !actions.is_empty() {
        let erased = Erased { actions, by: by.clone(), reason: reason.map(Into::into) };
        books.append(Body::Erase(erased), now)?;
        lines.sort_unstable();
        books.replace_entries(&lines)?;
    }
    Ok((taken, done))
}

/// What the counters need of an action once its arguments are gone, with all that an earlier
/// erasure of it recorded.
fn remains_of(action: &Tracked, meters: &[Meter]) -> ErasedAction {
    let id = action.id.clone();
    if let Some(earlier) = &action.erased {
        return ErasedAction {
            alerts: earlier.alerts.clone(),
            counted: earlier.counted.clone(),
            id,
        };
    }
    let buckets_in = |meter: &Meter| {
        let mut buckets = action.buckets_in(meter);
        if meter.has_sealed_buckets() {
            buckets.iter_mut().for_each(|it| *it = keys::bucket_digest(it).to_string().into());
        }
        (!buckets.is_empty()).then(|| (meter.id(), buckets))
    };
    let has_arguments = action.bare_request().args.is_some();
    let counted = has_arguments.then(|| meters.iter().filter_map(buckets_in).collect());
    ErasedAction { alerts: Vec::new(), counted, id }
}
