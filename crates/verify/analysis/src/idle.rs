//! The rules and envelopes that do nothing.

use crate::calendar;
use crate::diagram::Set;
use crate::model::{Model, highest_limit};
use crate::space::{ABSENT, Constants, Reading, Space};
use crate::words::listed;
use crate::{Policy, STEPS, on_large_stack};
use outlay_core_types::{Channel, Mode, Name, Verdict, Window};
use outlay_governor::EnvelopeSpec;
use outlay_governor::form::Rule;
use outlay_ledger::Error;
use serde::Serialize;

/// The rules and envelopes that are proven to do nothing.
#[derive(Debug, Default)]
pub struct Idle {
    /// In the order of the file.
    pub rules: Vec<IdleRule>,
    /// In the order of the file, external ones first.
    pub envelopes: Vec<IdleEnvelope>,
    /// Whether the search was cut short, so that there may be more.
    pub undecided: bool,
}

/// Why something does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finding {
    /// No action fits its condition or its `match`.
    NeverMatches,
    /// Other rules decide every action that it matches.
    Shadowed,
    /// Another envelope stops whatever it would.
    NeverBinds,
}

/// A rule that decides no action.
#[derive(Debug, Serialize)]
pub struct IdleRule {
    /// Its id.
    pub id: Name,
    /// Its place in `rules`, from 0.
    #[serde(skip)]
    pub place: usize,
    /// Why.
    pub finding: Finding,
    /// The same in words.
    pub because: String,
}

/// An envelope that stops nothing.
#[derive(Debug, Serialize)]
pub struct IdleEnvelope {
    /// Its name.
    pub name: Name,
    /// Its channel.
    pub channel: Channel,
    /// Its place in its channel's list, from 0.
    #[serde(skip)]
    pub place: usize,
    /// Why.
    pub finding: Finding,
    /// Whether it can still bind once people approve or grant more than the other envelope allows.
    pub unless_people_approve: bool,
    /// The same in words.
    pub because: String,
}

impl Idle {
    /// Searches a policy.
    pub fn of(policy: &Policy<'_>) -> Result<Self, Error> {
        on_large_stack(|| Self::within(policy, STEPS))
    }

    /// The same, with a search that is soon cut short.
    pub fn at_a_glance(policy: &Policy<'_>) -> Result<Self, Error> {
        on_large_stack(|| Self::within(policy, STEPS / 50))
    }

    fn within(policy: &Policy<'_>, steps: usize) -> Self {
        let mut constants = Constants::default();
        policy.gather(&mut constants);
        let space = Space::new(constants);
        let (model, mut idle) = (Model { space: &space, policy }, Self::default());
        let is_in_time = || !space.is_spent();

        space.allow(steps);
        let possible = model.not(model.impossible());
        let mut earlier = Vec::new();
        for rule in policy.rules.iter().take_while(|_| is_in_time()) {
            let fires = model.and(model.fires(rule), possible);
            idle.rules.extend(of_rule(model, rule, fires, &earlier).filter(|_| is_in_time()));
            earlier.extend((rule.mode == Mode::Enforce).then(|| (rule, model.fires(rule))));
        }
        idle.rules.sort_by_key(|rule| rule.place);
        idle.undecided = space.is_spent();

        space.allow(steps);
        let touched = Vec::from_iter(policy.envelopes.iter().map(|it| (it, model.touches(it))));
        for at in (0..touched.len()).take_while(|_| is_in_time()) {
            idle.envelopes.extend(of_envelope(model, &touched, at).filter(|_| is_in_time()));
        }
        idle.undecided |= space.is_spent();
        idle
    }
}

/// Takes an action that the rule might still decide, and rules out all that the first earlier rule
/// to match it decides, until none is left or no earlier rule matches.
fn of_rule(
    model: Model<'_>,
    rule: &Rule,
    fires: Set,
    earlier: &[(&Rule, Set)],
) -> Option<IdleRule> {
    let found =
        |finding, because| IdleRule { id: rule.id.clone(), place: rule.place, finding, because };
    if fires == Set::NONE {
        return Some(found(Finding::NeverMatches, "no action can meet its condition".into()));
    } else if rule.constraints.is_some() || rule.mode != Mode::Enforce {
        return None;
    }
    // A REJECT that asks for a rewrite yields to a later one that is final.
    let outranks = |other: &Rule| {
        rule.then != Verdict::Reject || (other.caps.is_empty() && other.sets.is_empty())
    };
    // Where each target lies of an action that the rule decides.
    let targets = std::cell::LazyCell::new(|| {
        let stopping = earlier.iter().filter(|(other, _)| other.then != Verdict::Approve);
        let own = if rule.then == Verdict::Approve { fires } else { Set::ALL };
        stopping.fold(own, |rest, (_, stopped)| model.without(rest, *stopped))
    });
    let mut earlier = Vec::from_iter(earlier.iter().filter(|(other, _)| outranks(other)));
    let (mut left, mut by) = (fires, Vec::new());
    while let Some(point) = model.sample(left).filter(|_| !model.is_spent()) {
        let at = earlier.iter().position(|(_, fires)| model.contains(*fires, &point))?;
        let &(other, decided) = earlier.remove(at);
        by.push(other.id.to_string());
        if other.then != Verdict::Approve || model.for_some_target(decided) == decided {
            left = model.without(left, decided);
            continue;
        }
        // It approves only if all targets fit, so one that does not lets the action go on.
        let outside = model.without(*targets, decided);
        let none = model.is(model.text("resource", Reading::Own), ABSENT);
        let likewise = |kind| model.and(kind, model.for_some_target(model.and(kind, outside)));
        left = model.and(left, model.or(likewise(none), likewise(model.not(none))));
    }
    let because = format!("every action that it matches is decided first by {}", listed(by, ", "));
    Some(found(Finding::Shadowed, because))
}

fn of_envelope(model: Model<'_>, all: &[(&EnvelopeSpec, Set)], at: usize) -> Option<IdleEnvelope> {
    let &(envelope, touched) = all.get(at)?;
    let (name, channel, zone) = (envelope.name.clone(), envelope.channel, &model.policy.zone);
    let place = all.iter().take(at).filter(|(earlier, _)| earlier.channel == channel).count();
    let found = |finding, unless_people_approve, because| {
        Some(IdleEnvelope { name, channel, place, finding, unless_people_approve, because })
    };
    if envelope.required.is_some() {
        return None;
    } else if touched == Set::NONE {
        return found(Finding::NeverMatches, false, "no action fits its `match`".into());
    }
    model.charge(all.len());
    let others = all.iter().enumerate().filter(|(place, (other, covered))| {
        *place != at
            && other.mode == Mode::Enforce
            && is_coarser(other, envelope)
            && model.is_within(touched, *covered)
    });
    let mut unattended = None;
    // A hard envelope binds before a soft one, however much room it has.
    for (place, (other, _)) in others.filter(|(_, (other, _))| other.hard || !envelope.hard) {
        let counts_more = calendar::contains((other.span, zone), (envelope.span, zone));
        let most = match counts_more {
            true => Some(highest_limit(other)),
            false => calendar::lengths(envelope.span, zone).map(|(_, longest)| {
                calendar::turns(other.span, longest, zone).saturating_mul(highest_limit(other))
            }),
        };
        // Of two that are alike, the first binds.
        if most.is_some_and(|most| (most, place) < (envelope.limit.units(), at)) {
            let because = format!("{} stops whatever it would", other.name);
            match other.hard || counts_more {
                true => return found(Finding::NeverBinds, false, because),
                false => unattended = Some(because + ", unless people approve more"),
            }
        }
    }
    found(Finding::NeverBinds, true, unattended?)
}

/// Whether two envelopes limit the same thing, and each bucket of the second lies in one of the first.
pub(crate) fn is_coarser(one: &EnvelopeSpec, other: &EnvelopeSpec) -> bool {
    let is_money = |it: &EnvelopeSpec| matches!(it.limit, outlay_core_types::Quantity::Money(_));
    let (own, others) = (one.key.fields(), other.key.fields());
    // An action counts only for those of its targets that fit `match`, so that must be the same.
    let is_kept = |field: &String| {
        others.contains(field) && (field != "resource" || one.filter == other.filter)
    };
    (one.channel, is_money(one), &one.unit) == (other.channel, is_money(other), &other.unit)
        && (other.span == Window::Action || own.iter().all(is_kept))
}
