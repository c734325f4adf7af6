//! Scenarios that show what a policy allows. Each has been run on a real ledger.

mod draft;
mod spender;
mod table;

pub(crate) use draft::Draft;
pub use table::Scenario;

use crate::Policy;
use crate::calendar::{self, DAY, TICK};
use outlay_core_types::{Amount, Channel, Duration, Json, Keyword, Timestamp, Window, Zone};
use outlay_ledger::Error;
use spender::{Practice, Spender};
use table::{Step, Table};

/// Requests are drawn from at most so many rules.
pub(crate) const MAX_DRAFTS: usize = 32;
/// The requests that one attempt may try, and all attempts at one goal.
const QUESTIONS: (usize, usize) = (12_000, 20_000);
/// Where nothing bounds a channel, a short scenario shows it as well as a long one.
const QUESTIONS_IF_UNBOUNDED: usize = 250;

/// What to spend on one channel, and with which requests.
pub(crate) struct Goal {
    pub(crate) channel: Channel,
    pub(crate) amount: u128,
    /// The amount that is worth every effort, if there is one.
    pub(crate) must_pass: Option<u128>,
    pub(crate) drafts: Vec<Draft>,
    /// Requests that cost next to nothing.
    pub(crate) practice: Vec<Draft>,
    pub(crate) windows: Vec<Window>,
}

/// Requests with which to look for a difference between two policies.
pub(crate) struct Hunt {
    pub(crate) drafts: Vec<Draft>,
    /// Any that the new policy approves, with which to build a record: the dearest, and the cheapest.
    pub(crate) dear: Vec<Draft>,
    pub(crate) practice: Vec<Draft>,
    pub(crate) span: Duration,
    /// Whether it may take many of them.
    pub(crate) repeats: bool,
}

/// One scenario for all the goals, and the most that it gets approved in a span on each channel.
pub(crate) fn reach<'a>(
    policy: &Policy<'_>,
    span: Duration,
    goals: impl Iterator<Item = &'a Goal>,
) -> Result<(Scenario, Vec<Amount>), Error> {
    // The channels take turns, since `history` counts both. They were tried apart, so they are run again.
    let mut steps: Vec<Step> = Vec::new();
    for goal in goals {
        let from = steps.last().map_or(calendar::first(), |last| last.at.plus(Practice::REST));
        steps.extend(best_attempt(policy, span, goal, from)?);
    }
    let mut table = Table::new(policy)?;
    for step in steps {
        table.wait_until(step.at);
        table.run(step.command, &step.fields);
    }
    let reached = Channel::ALL.iter().map(|&channel| fullest(&table.done.steps, channel, span));
    let reached = reached.map(Amount::total).collect();
    Ok((table.done, reached))
}

fn best_attempt(
    policy: &Policy<'_>,
    span: Duration,
    goal: &Goal,
    from: Timestamp,
) -> Result<Vec<Step>, Error> {
    let windows = Vec::from_iter(goal.windows.iter().map(|&window| (window, &policy.zone)));
    let (each, mut left) =
        goal.must_pass.map_or((QUESTIONS_IF_UNBOUNDED, QUESTIONS.1), |_| QUESTIONS);
    let name = if goal.channel == Channel::External { "e" } else { "i" };
    let (mut best, mut best_start) = ((0, Vec::new()), 0);
    for practice in practices(&[policy]) {
        for (at, start) in starts(&windows, span, practice.end(from)).into_iter().enumerate() {
            // Practice takes many requests, so it is tried only with the start that did best without.
            if practice.rounds > 0 && at != best_start {
                continue;
            }
            if best.0 >= goal.must_pass.unwrap_or(1) || left == 0 {
                return Ok(best.1);
            }
            let mut spender =
                spender(Table::new(policy)?, None, practice, name, left.min(QUESTIONS.0));
            spender.wait_until(from);
            spender.practise(&goal.drafts, &goal.practice);
            let unasked = spender.questions_left.saturating_sub(each);
            spender.questions_left -= unasked;
            spender.wait_until(start);
            let spent = spender.spend(&goal.drafts, goal.amount, start.plus(span), &windows);
            left -= left.min(QUESTIONS.0) - unasked - spender.questions_left;
            if spent > best.0 {
                best = (spent, spender.table.done.steps);
                best_start = at;
            }
        }
    }
    Ok(best.1)
}

/// A history whose last request only the new policy approves, and what the old one says to it.
pub(crate) fn tell_apart(
    old: &Policy<'_>,
    new: &Policy<'_>,
    hunts: impl Iterator<Item = Hunt>,
) -> Result<Option<(Scenario, String)>, Error> {
    const EACH: usize = 2_500;
    let mut windows = Vec::new();
    for policy in [old, new] {
        let own =
            policy.enforced().map(|it| it.span).chain(policy.counters.iter().map(|it| it.window));
        windows.extend(own.chain([Window::Rolling(DAY)]).map(|window| (window, &policy.zone)));
    }
    let (hunts, mut left) = (Vec::from_iter(hunts), QUESTIONS.0);
    for practice in practices(&[old, new]) {
        for hunt in &hunts {
            let starts = starts(&windows, hunt.span, practice.end(calendar::first())).into_iter();
            for start in
                starts.take(if hunt.repeats && practice.rounds == 0 { usize::MAX } else { 1 })
            {
                let allowed = left.min(EACH);
                if allowed == 0 {
                    return Ok(None);
                }
                let mut spender =
                    spender(Table::new(new)?, Some(Table::new(old)?), practice, "a", allowed);
                spender.practise(&hunt.dear, &hunt.practice);
                spender.wait_until(start);
                if !hunt.repeats {
                    // A rule on history may need the same request a few times over.
                    for draft in std::iter::repeat_n(&hunt.drafts, 12).flatten() {
                        spender.pay(draft, 1, u128::MAX);
                    }
                } else {
                    spender.spend(&hunt.drafts, u128::MAX, start.plus(hunt.span), &windows);
                }
                left -= allowed - spender.questions_left;
                if let Some(answer) = spender.objection {
                    let said =
                        format!("{} by {}: {}", answer.verdict, answer.control, answer.reason());
                    return Ok(Some((spender.table.done, said)));
                }
            }
        }
    }
    Ok(None)
}

fn spender(
    table: Table,
    rival: Option<Table>,
    practice: Practice,
    name: &'static str,
    questions: usize,
) -> Spender {
    Spender {
        table,
        rival,
        objection: None,
        practice,
        name,
        questions_left: questions,
        serial: 0,
        haggles: true,
    }
}

/// A record is worth building only if something goes by one.
fn practices(policies: &[&Policy<'_>]) -> impl Iterator<Item = Practice> + use<> {
    let rewards = |policy: &&Policy<'_>| {
        let has_threshold = |(_, engine, keys): &(_, &str, [&str; 3])| {
            keys.iter().any(|key| policy.section(engine).get(key).is_some())
        };
        !crate::words::assumed(policy).is_empty()
            || policy.enforced().any(|envelope| !envelope.earned.is_empty())
            || crate::policy::SCORES.iter().any(has_threshold)
    };
    Practice::ALL.into_iter().take(if policies.iter().any(rewards) { usize::MAX } else { 1 })
}

/// Starts of a span that put as many openings of the calendar windows inside it as can be.
fn starts(windows: &[(Window, &Zone)], span: Duration, from: Timestamp) -> Vec<Timestamp> {
    let calendars = windows.iter().filter(|(window, _)| calendar::is_calendar(*window));
    let mut calendars =
        Vec::from_iter(calendars.map(|(window, zone)| calendar::openings(*window, zone)));
    calendars.sort_by_key(|openings| openings.len());
    calendars.dedup();
    let earliest = from.micros() + span.micros();
    let inside = |openings: &[i64], start: i64| {
        let before = |end: i64| openings.partition_point(|&at| at < end);
        before(start + span.micros()) - before(start + 1)
    };
    let crowd =
        |start: &i64| calendars.iter().map(|openings| inside(openings, *start)).sum::<usize>();
    let mut starts = Vec::new();
    for openings in &calendars {
        let crowds =
            calendar::crowds(openings, span).enumerate().filter(|(_, it)| it.0 >= earliest);
        let centred = crowds.filter_map(|(at, (first, count))| {
            let slack = span.micros() - (openings.get(at + count.max(1) - 1)? - first);
            Some((count, first - slack / 2, first))
        });
        let centred = Vec::from_iter(centred);
        let most = centred.iter().map(|it| it.0).max();
        let best =
            centred.iter().rev().filter(|it| Some(it.0) == most).max_by_key(|it| crowd(&it.1));
        starts.extend(best.into_iter().flat_map(|&(_, middle, first)| {
            [middle, first - span.micros() / 2, first - TICK.micros(), first]
        }));
    }
    // The centred ones come first, the most crowded of them before the others.
    let mut starts = Vec::from_iter(starts.into_iter().enumerate());
    starts.sort_by_key(|(at, start)| (at % 4, std::cmp::Reverse(crowd(start))));
    starts.dedup_by_key(|(_, start)| *start);
    starts.extend(starts.is_empty().then_some((0, from.micros())));
    starts.into_iter().map(|(_, start)| Timestamp::from_micros(start)).collect()
}

/// The most that the steps authorize on a channel within one span.
fn fullest(steps: &[Step], channel: Channel, span: Duration) -> u128 {
    let paid = Vec::from_iter(steps.iter().filter(|step| step.command == "authorize").filter_map(
        |step| {
            let text = |key| step.fields.get(key).and_then(Json::as_str);
            let amount = text("amount")?.parse::<Amount>().ok()?.atomic();
            (text("channel").unwrap_or("external") == channel.as_str()).then_some((step.at, amount))
        },
    ));
    let (mut leaving, mut sum, mut most) = (paid.iter().peekable(), 0, 0);
    for (at, amount) in &paid {
        while let Some((_, gone)) = leaving.next_if(|(then, _)| then.plus(span) <= *at) {
            sum -= gone;
        }
        sum += amount;
        most = most.max(sum);
    }
    most
}
