//! How every budget stands, and stood, read from the ledger's counters.

use crate::calendar::{Calendar, Span, Steps};
use outlay::ledger::view::{Budget, Overview};
use outlay::ledger::{Ledger, Recorded};
use outlay::types::{Duration, Fixed, MeterId, Quantity, Tally, Timestamp};
use outlay::{Command, Error, Json, Outcome};
use serde::Serialize;

const MAX_CHARTS: usize = 64;
const MAX_POINTS: usize = 366;
/// A window shorter than a step would fall between the points, so its chart has its last few windows.
const SHORT_WINDOWS: usize = 30;
/// The ledger shows a longer bucket by a shortened name, under which it cannot be asked for.
const MAX_BUCKET_BYTES: usize = 200;

/// The ledger at this instant. It reads counters, not the journal.
#[derive(Debug, Serialize)]
pub struct Standing {
    #[serde(flatten)]
    pub(crate) overview: Overview,
    timezone: String,
    assets: Option<Json>,
    alert_share: Fixed,
    /// One for each budget, in their order.
    pub(crate) charts: Vec<Option<Chart>>,
}

/// The use of an envelope's fullest bucket at the end of each step.
#[derive(Debug, Serialize)]
pub(crate) struct Chart {
    step_seconds: i64,
    /// The start of each step, and the use at its end.
    pub(crate) points: Vec<(Timestamp, Quantity)>,
}

impl Standing {
    /// Reads how the budgets stand over these days.
    pub fn read(ledger: &mut Ledger, span: Span) -> Result<Self, Error> {
        let Outcome::Overview(overview) = ledger.execute(Command::Overview(Default::default()))?
        else {
            return Err(Error::unavailable("the ledger gave no overview"));
        };
        let (governor, now) = (ledger.governor()?, overview.now);
        if governor.digest() != overview.policy_digest {
            return Err(Error::unavailable("the policy has just changed: try again"));
        }
        let calendar = Calendar::of(governor.document())?;
        let first = ledger.entries(0, 1)?.pop().and_then(|(_, line)| line.parse::<Recorded>().ok());
        let mut steps = calendar.steps(span, first.map_or(now, |first| first.at), now);
        steps.starts.drain(..steps.starts.len().saturating_sub(MAX_POINTS));

        let mut window_starts = vec![Vec::new(); overview.budgets.len().min(MAX_CHARTS)];
        for end in steps.ends(now) {
            for (starts, envelope) in window_starts.iter_mut().zip(governor.envelopes(end)) {
                starts.push(envelope.since);
            }
        }
        let mut charts = Vec::new();
        for (place, (budget, envelope)) in
            overview.budgets.iter().zip(governor.envelopes(now)).enumerate()
        {
            let short =
                budget.window.parse().ok().filter(|&length: &Duration| length < steps.length);
            let short = short.map(|length| Steps::latest(SHORT_WINDOWS, length, now));
            charts.push(match (envelope.meter, window_starts.get(place), &short) {
                (Some(meter), Some(_), Some(own)) => {
                    chart(ledger, budget, meter.id(), own, &own.starts, now)?
                }
                (Some(meter), Some(starts), None) => {
                    chart(ledger, budget, meter.id(), &steps, starts, now)?
                }
                _ => None,
            });
        }
        Ok(Self {
            overview: *overview,
            timezone: calendar.name().into(),
            assets: governor.document().get("assets").cloned(),
            alert_share: governor.alert_share(),
            charts,
        })
    }
}

fn chart(
    ledger: &mut Ledger,
    budget: &Budget,
    meter: MeterId,
    steps: &Steps,
    window_starts: &[Timestamp],
    now: Timestamp,
) -> Result<Option<Chart>, Error> {
    let Some(fullest) = budget.buckets.first().filter(|use_| use_.bucket.len() <= MAX_BUCKET_BYTES)
    else {
        return Ok(None);
    };
    let afters = steps.ends(now).into_iter().map(|end| end.plus(Duration::from_micros(1)));
    let instants: Vec<_> = window_starts.iter().copied().chain(afters).collect();
    let tallies = ledger.tallies(meter, &fullest.bucket, &instants)?;
    let used = |(from, after): (&Tally, &Tally)| match budget.limit {
        Quantity::Money(_) => Quantity::Money(from.amount.saturating_sub(after.amount)),
        Quantity::Count(_) if budget.unit.is_some() => {
            Quantity::Count(from.quantity().saturating_sub(after.quantity()))
        }
        Quantity::Count(_) => Quantity::Count(from.count.saturating_sub(after.count)),
    };
    let uses = tallies.iter().zip(tallies.iter().skip(window_starts.len())).map(used);
    let points = steps.starts.iter().copied().zip(uses).collect();
    Ok(Some(Chart { step_seconds: steps.length.seconds(), points }))
}
