//! How every budget stands, and stood, read from the ledger's counters.

use crate::calendar::{Calendar, Steps};
use crate::{Peaks, Span};
use outlay::ledger::view::{Budget, GivenGrant, GrantStatus, Overview};
use outlay::ledger::{Ledger, Recorded, command::Page};
use outlay::types::{Duration, Fixed, Keyword, MeterId, Name, Quantity, Tally, Timestamp};
use outlay::{Channel, Command, Error, Json, Outcome};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const MAX_CHARTS: usize = 64;
const MAX_POINTS: usize = 366;
const MAX_GRANTS: usize = 1000;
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
    /// One for each budget, in their order.
    pub(crate) scopes: Vec<Scope>,
    /// The grants that count now.
    grants: Vec<GivenGrant>,
}

/// What a budget's limit alone does not say, as the policy writes it.
#[derive(Debug, Serialize)]
pub(crate) struct Scope {
    /// Its `match`.
    pub(crate) covers: Option<Json>,
    earned: Option<Json>,
}

/// The use of an envelope at the end of each step.
#[derive(Debug, Serialize)]
pub struct Chart {
    step_seconds: i64,
    /// The start of each step, the use at its end, and the bucket that had it.
    pub(crate) points: Vec<(Timestamp, Quantity, Name)>,
}

/// One bucket of an envelope over a span.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bucket {
    #[serde(default)]
    period: Span,
    channel: Channel,
    envelope: Name,
    bucket: String,
}

/// An envelope's counter, and the instants at which a chart reads it.
struct Plot {
    meter: MeterId,
    limit: Quantity,
    has_unit: bool,
    step: Duration,
    /// For each step: its start, where the window then began, and the first instant after the step.
    steps: Vec<[Timestamp; 3]>,
}

impl Standing {
    /// Reads how the budgets stand now, and stood over these days.
    pub fn read(ledger: &mut Ledger, span: Span, peaks: &Peaks) -> Result<Self, Error> {
        let overview = overview(ledger)?;
        let governor = ledger.governor()?;
        if governor.digest() != overview.policy_digest {
            return Err(Error::unavailable("the policy has just changed: try again"));
        }
        let calendar = Calendar::of(governor.document())?;
        let mut plots = Plot::all(ledger, span, overview.now)?.into_iter();
        let mut charts = Vec::new();
        for budget in &overview.budgets {
            let on = |at| peaks.on(budget.channel, &budget.name, calendar.day_of(at));
            let plot = plots.next().flatten();
            charts.push(plot.map(|plot| plot.fullest(ledger, budget, on)).transpose()?.flatten());
        }
        Ok(Self {
            scopes: overview.budgets.iter().map(|it| Scope::of(it, governor.document())).collect(),
            overview,
            timezone: calendar.name().into(),
            assets: governor.document().get("assets").cloned(),
            alert_share: governor.alert_share(),
            charts,
            grants: active_grants(ledger)?,
        })
    }
}

impl Scope {
    fn of(budget: &Budget, policy: &Json) -> Self {
        let listed = policy.get("envelopes").and_then(|all| all.get(budget.channel.as_str()));
        let is_it = |it: &&Json| it.get("name").and_then(Json::as_str) == Some(&budget.name);
        let written = listed.and_then(Json::as_array).unwrap_or_default().iter().find(is_it);
        let setting = |key| {
            let is_set = |value: &&Json| !["null", "{}", "[]"].contains(&&*value.to_string());
            written?.get(key).filter(is_set).cloned()
        };
        Self { covers: setting("match"), earned: setting("earned") }
    }
}

impl Bucket {
    /// Its use at the end of each step.
    pub fn chart(&self, ledger: &mut Ledger) -> Result<Chart, Error> {
        let now = ledger.now().max(ledger.head()?.at);
        let envelopes = ledger.governor()?.envelopes(now);
        let plotted = (envelopes.iter().zip(Plot::all(ledger, self.period, now)?))
            .find(|(it, _)| it.channel == self.channel && it.name == self.envelope);
        let Some((envelope, Some(plot))) = plotted else {
            return Err(Error::invalid(format!("{:?} has no chart", self.envelope)));
        };
        let bucket = envelope.key.bucket(self.bucket.trim());
        let bucket = bucket.filter(|name| name.len() <= MAX_BUCKET_BYTES).ok_or_else(|| {
            Error::invalid(format!("give a {} of at most {MAX_BUCKET_BYTES} bytes", envelope.key))
        })?;
        plot.chart(ledger, &bucket, &plot.steps)
    }
}

impl Plot {
    /// For the policy's first envelopes, in their order. A per-action ceiling has none.
    fn all(ledger: &mut Ledger, span: Span, now: Timestamp) -> Result<Vec<Option<Self>>, Error> {
        let governor = ledger.governor()?;
        let first = ledger.entries(0, 1)?.pop().and_then(|(_, line)| line.parse::<Recorded>().ok());
        let calendar = Calendar::of(governor.document())?;
        let mut steps = calendar.steps(span, first.map_or(now, |first| first.at), now);
        steps.starts.drain(..steps.starts.len().saturating_sub(MAX_POINTS));
        let window_starts = |end| {
            Vec::from_iter(governor.envelopes(end).iter().take(MAX_CHARTS).map(|it| it.since))
        };
        let window_starts = Vec::from_iter(steps.ends().into_iter().map(window_starts));
        let envelopes = governor.envelopes(now).into_iter().take(MAX_CHARTS).enumerate();
        let plots = envelopes.map(|(place, envelope)| {
            let short = envelope.window.parse().ok().filter(|&it: &Duration| it < steps.length);
            let short = short.map(|length| Steps::latest(SHORT_WINDOWS, length, steps.last));
            let own = short.as_ref().unwrap_or(&steps);
            let step = |(number, (&start, end)): (usize, (&Timestamp, Timestamp))| {
                let since = window_starts.get(number).and_then(|starts| starts.get(place));
                let since = since.copied().filter(|_| short.is_none()).unwrap_or(start);
                [start, since, end.plus(Duration::from_micros(1))]
            };
            Some(Self {
                meter: envelope.meter?.id(),
                limit: envelope.limit,
                has_unit: envelope.unit.is_some(),
                step: own.length,
                steps: own.starts.iter().zip(own.ends()).enumerate().map(step).collect(),
            })
        });
        Ok(plots.collect())
    }

    /// At each step, the fullest of: today's fullest bucket, that day's, and the last step's.
    fn fullest(
        &self,
        ledger: &mut Ledger,
        budget: &Budget,
        fullest_on: impl Fn(Timestamp) -> Vec<Name>,
    ) -> Result<Option<Chart>, Error> {
        let is_short = |bucket: &Name| bucket.len() <= MAX_BUCKET_BYTES;
        let Some(today) = budget.buckets.first().map(|it| it.bucket.clone()).filter(is_short)
        else {
            return Ok(None);
        };
        let (mut chart, mut leader) = (self.chart(ledger, &today, &self.steps)?, today.clone());
        for (point, step) in chart.points.iter_mut().zip(&self.steps) {
            let rivals = BTreeSet::from_iter(fullest_on(point.0).into_iter().chain([leader]));
            for rival in rivals.iter().filter(|&rival| is_short(rival) && *rival != today) {
                let theirs = self.chart(ledger, rival, &[*step])?.points.pop();
                if let Some(theirs) = theirs.filter(|theirs| theirs.1.units() > point.1.units()) {
                    *point = theirs;
                }
            }
            leader = point.2.clone();
        }
        Ok(Some(chart))
    }

    fn chart(
        &self,
        ledger: &mut Ledger,
        bucket: &Name,
        steps: &[[Timestamp; 3]],
    ) -> Result<Chart, Error> {
        let instants = Vec::from_iter(steps.iter().flat_map(|&[_, since, after]| [since, after]));
        let tallies = ledger.tallies(self.meter, bucket, &instants)?;
        let used = |[from, after]: &[Tally; 2]| match self.limit {
            Quantity::Money(_) => Quantity::Money(from.amount.saturating_sub(after.amount)),
            Quantity::Count(_) if self.has_unit => {
                Quantity::Count(from.quantity().saturating_sub(after.quantity()))
            }
            Quantity::Count(_) => Quantity::Count(from.count.saturating_sub(after.count)),
        };
        let points = steps.iter().zip(tallies.as_chunks().0);
        let points = points.map(|(&[start, ..], ends)| (start, used(ends), bucket.clone()));
        Ok(Chart { step_seconds: self.step.seconds(), points: points.collect() })
    }
}

pub(crate) fn overview(ledger: &mut Ledger) -> Result<Overview, Error> {
    match ledger.execute(Command::Overview(Default::default()))? {
        Outcome::Overview(overview) => Ok(*overview),
        _ => Err(Error::unavailable("the ledger gave no overview")),
    }
}

fn active_grants(ledger: &mut Ledger) -> Result<Vec<GivenGrant>, Error> {
    let (mut page, mut active) = (Page::default(), Vec::new());
    loop {
        let Outcome::Grants(given) = ledger.execute(Command::Grants(page.clone()))? else {
            return Err(Error::unavailable("the ledger gave no list of grants"));
        };
        active.extend(given.grants.into_iter().filter(|it| it.status == GrantStatus::Active));
        page.after = given.next;
        if page.after.is_none() || active.len() >= MAX_GRANTS {
            return Ok(active);
        }
    }
}
