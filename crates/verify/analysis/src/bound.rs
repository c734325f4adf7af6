//! The most that can be authorized with no person.

use crate::calendar::{self, MAX_SPAN};
use crate::cover::{self, Found};
use crate::diagram::{Point, Set};
use crate::limit::{Limit, Source, Span};
use crate::live::Live;
use crate::model::{Approval, Detail, Model, highest_limit};
use crate::space::{Constants, MAX_AMOUNT, Space};
use crate::witness::{self, Draft, Goal, Scenario};
use crate::words::{self, money};
use crate::{Policy, STEPS, on_large_stack};
use outlay_core_types::{Amount, Channel, Duration, Key, Keyword, Mode, Name, Quantity, Window};
use outlay_ledger::Error;
use serde::Serialize;

/// What a witness tries to reach where nothing bounds it.
const PLENTY: u128 = 1_000_000_000_000;

/// The question of what can be authorized with no person.
pub struct WorstCase<'a, 'l> {
    /// The length of the span.
    pub span: Duration,
    /// A ledger to start from now, in place of a new one at any time. It gets no witness.
    pub live: Option<&'a mut Live<'l>>,
    /// Whether to look for a scenario that reaches the bound.
    pub with_witness: bool,
    /// An amount that the witness should pass if it can.
    pub to_pass: Option<Amount>,
}

/// The answer for both channels.
#[derive(Debug)]
pub struct Unattended {
    /// The external channel, and then the internal.
    pub bounds: Vec<(Channel, Bound)>,
    /// A scenario that has been run, and reaches each channel's `reached`.
    pub witness: Option<Scenario>,
    /// What was taken at its worst.
    pub assumed: Vec<String>,
}

/// The answer for one channel.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Bound {
    /// No span has more than this. `None` if no bound was found.
    pub at_most: Option<Amount>,
    /// What the witness gets approved within one span.
    pub reached: Option<Amount>,
    /// Whether the search was cut short, so that there may be a lower bound.
    pub undecided: bool,
    /// The limits whose shares add up to the bound.
    pub set_by: Vec<Term>,
    /// The rules that approve money.
    pub approved_by: Vec<Name>,
    /// How an agent gets past every limit.
    pub way: Option<String>,
    /// The smallest edit that was found to give a bound.
    pub remedy: Option<String>,
}

/// One bucket's part in a bound.
#[derive(Clone, Debug, Serialize)]
pub struct Term {
    /// The envelope, or the fact that rules limit.
    pub name: Name,
    /// Its bucket.
    pub bucket: Name,
    /// Its part of the bound.
    pub amount: Amount,
    /// Why, in a sentence.
    pub because: String,
}

impl WorstCase<'_, '_> {
    /// Asks about any span of this length on a new ledger, with a witness.
    pub fn within(span: Duration) -> Self {
        Self { span, live: None, with_witness: true, to_pass: None }
    }

    /// Answers it.
    pub fn of(self, policy: &Policy<'_>) -> Result<Unattended, Error> {
        if self.span <= Duration::default() || self.span > MAX_SPAN {
            return Err(Error::invalid(format!(
                "a window is longer than nothing, and at most {MAX_SPAN}"
            )));
        }
        on_large_stack(move || self.answer(policy))?
    }

    fn answer(&self, policy: &Policy<'_>) -> Result<Unattended, Error> {
        let mut assumed = words::assumed(policy);
        let details = [Detail::Whole, Detail::OnlyApproving, Detail::Nothing];
        let found = details.into_iter().find_map(|it| Some((it, self.bounds(policy, it)?)));
        let undecided = || (Bound { undecided: true, ..Bound::default() }, None);
        let (detail, found) =
            found.unwrap_or_else(|| (Detail::Nothing, vec![undecided(), undecided()]));
        assumed.extend(match detail {
            Detail::Whole => None,
            Detail::OnlyApproving => {
                Some("the rules that tighten, which are too many to search".into())
            }
            Detail::Nothing => Some("the rules, which are too many to search".into()),
        });
        let (mut bounds, goals): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        bounds.iter_mut().for_each(|bound| bound.undecided |= detail != Detail::Whole);
        let mut scenario = None;
        if self.wants_witness(detail) {
            let (witness, reached) = witness::reach(policy, self.span, goals.iter().flatten())?;
            bounds.iter_mut().zip(reached).for_each(|(bound, sum)| bound.reached = Some(sum));
            scenario = Some(witness);
        }
        let bounds = Channel::ALL.iter().copied().zip(bounds).collect();
        Ok(Unattended { bounds, witness: scenario, assumed })
    }

    /// Without the rules, there is nothing to draw requests from.
    fn wants_witness(&self, detail: Detail) -> bool {
        self.with_witness && self.live.is_none() && detail != Detail::Nothing
    }

    /// `None` if this much detail is too much work.
    fn bounds(&self, policy: &Policy<'_>, detail: Detail) -> Option<Vec<(Bound, Option<Goal>)>> {
        let span = Span { length: self.span, live: self.live.as_deref() };
        let mut constants = Constants::default();
        policy.gather(&mut constants);
        span.live.inspect(|live| live.gather(&mut constants));
        let space = Space::new(constants);
        let model = Model { space: &space, policy };
        space.allow(STEPS);
        let approvals = model.approvals(detail);
        let admitted = model.admitted(|envelope| match span.live {
            Some(live) => live.limit(envelope, None, span.length),
            None => highest_limit(envelope),
        });
        let admitted = model.and(admitted, span.live.map_or(Set::ALL, |live| live.possible(model)));
        let allowed = model.and(admitted, model.any(approvals.iter().map(|it| it.may)));
        let each = Vec::from_iter(Channel::ALL.iter().map(|&channel| {
            let paying = model.and(model.on(channel), model.range(model.amount(), 1, i128::MAX));
            let paid = model.and(allowed, paying);
            OneChannel { model, span, channel, paid, limits: Limit::all(model, channel) }
        }));
        if space.is_spent() {
            return None;
        }
        let answer = |one: OneChannel<'_, '_>| {
            let (bound, regions, windows) = one.bound(&approvals);
            let is_wanted = self.wants_witness(detail) && one.paid != Set::NONE;
            let above_limit = self.to_pass.map(|most| most.atomic() + 1);
            let goal = is_wanted.then(|| {
                space.allow(STEPS);
                let by_rule = approvals.iter().map(|approval| model.and(approval.may, one.paid));
                let filters = policy.counters.iter().map(|counter| counter.meter.filter());
                let filters = filters.filter(|filter| !filter.is_empty());
                let counted = filters.map(|filter| model.and(model.filter(filter), one.paid));
                let regions = regions.into_iter().chain(by_rule.take(witness::MAX_DRAFTS));
                let regions = regions.chain(counted.take(witness::MAX_DRAFTS));
                let free = model.range(model.amount(), i128::MIN, 1);
                let practice = approvals.iter().take(witness::MAX_DRAFTS);
                let practice = practice.map(|it| model.all([it.may, admitted, free]));
                Goal {
                    channel: one.channel,
                    amount: bound
                        .at_most
                        .map_or(above_limit.unwrap_or(0).max(PLENTY), Amount::atomic),
                    must_pass: bound.at_most.map(Amount::atomic).or(above_limit),
                    drafts: Draft::all_in(model, regions, &[]),
                    practice: Draft::all_in(model, practice, &[]),
                    windows,
                }
            });
            (bound, goal)
        };
        Some(each.into_iter().map(answer).collect())
    }
}

struct OneChannel<'a, 'l> {
    model: Model<'a>,
    span: Span<'a, 'l>,
    channel: Channel,
    /// The approved actions that have an amount above zero.
    paid: Set,
    limits: Vec<Limit<'a>>,
}

impl<'a> OneChannel<'a, '_> {
    /// The bound, the sets of actions from which a witness should draw, and the windows that matter.
    fn bound(&self, approvals: &[Approval<'_>]) -> (Bound, Vec<Set>, Vec<Window>) {
        let model = self.model;
        model.allow(STEPS);
        let approving = approvals.iter().filter(|approval| model.meets(approval.may, self.paid));
        let approved_by = approving.filter_map(|it| Some(it.rule?.id.clone())).collect();
        let mut bound = Bound { approved_by, ..Bound::default() };
        let found = self.cheapest(&self.limits);
        bound.undecided = model.is_spent() || matches!(found, Found::Undecided);
        let mut regions = Vec::new();
        match found {
            Found::Cover(cover) => {
                bound.at_most = Some(Amount::total(cover.total));
                for share in cover.shares() {
                    regions.push(share.actions);
                    bound.set_by.push(Term {
                        name: share.limit.name.clone(),
                        bucket: share.bucket.clone(),
                        amount: Amount::total(share.total),
                        because: words::share(share, self.span.length, &model.policy.zone),
                    });
                }
            }
            Found::Gap(point) => {
                model.allow(STEPS);
                let outside = self.limits.iter().filter(|it| !model.contains(it.counts, &point));
                let loose = self.limits.iter().filter(|it| it.key.is_empty()).map(|it| it.counts);
                let avoided = model.any(outside.map(|it| it.counts).chain(loose));
                regions.extend([model.without(self.paid, avoided), self.paid]);
                bound.way = Some(self.way(approvals, &point));
                bound.remedy = Some(self.remedy(&point));
            }
            Found::Undecided => {}
        }
        (bound, regions, self.limits.iter().map(|limit| limit.window).collect())
    }

    fn cheapest(&self, limits: &[Limit<'a>]) -> Found<'a> {
        self.model.allow(STEPS);
        cover::cheapest(self.model, self.span, limits, self.paid)
    }

    fn way(&self, approvals: &[Approval<'_>], point: &Point) -> String {
        let model = self.model;
        let rule = approvals.iter().find(|it| model.contains(it.may, point)).and_then(|it| it.rule);
        let approver = rule
            .map_or("The policy may approve".into(), |it| format!("The rule {} approves", it.id));
        let largest = match point.get(model.amount()) {
            MAX_AMOUNT => "any amount".into(),
            amount => format!("up to {} at a time", money(amount.unsigned_abs())),
        };
        let escapes = self.limits.iter().filter_map(|limit| {
            let fields = limit.key.fields();
            let invented = fields.iter().find(|field| model.same_value(field, point).is_none());
            let name = &limit.name;
            Some(match (model.contains(limit.counts, point), invented, limit.source) {
                (true, Some(field), _) if field == "agent" && model.policy.requires_identity() => {
                    format!("{name} starts afresh for each agent that is registered")
                }
                (true, Some(field), _) => format!("{name} starts afresh for each new {field}"),
                (false, _, Source::Envelope(envelope)) if envelope.filter.is_empty() => {
                    format!("{name} does not count an action without {}", envelope.unit.as_ref()?)
                }
                (false, _, Source::Envelope(_)) => format!("the `match` of {name} leaves it out"),
                (true, None, Source::Envelope(_)) => format!("{name} does not limit money"),
                _ => return None,
            })
        });
        match words::listed(escapes, "; ") {
            escapes if escapes.is_empty() => {
                format!("{approver} {largest}, and no envelope adds it up.")
            }
            escapes => format!("{approver} {largest}. Of the limits: {escapes}."),
        }
    }

    /// Tries the edits of one envelope, the smallest first, until one gives a bound.
    fn remedy(&self, point: &Point) -> String {
        const MAX_TRIES: usize = 12;
        let (model, channel) = (self.model, self.channel);
        let envelopes = model.policy.envelopes.iter().filter(|it| it.channel == channel);
        let mut edits = Vec::new();
        for envelope in envelopes.filter(|it| it.meter.is_some() && it.unit.is_none()) {
            let removed = [
                (envelope.mode != Mode::Enforce, "`mode`"),
                (!envelope.key.is_empty(), "`per`"),
                (!envelope.filter.is_empty(), "`match`"),
            ];
            let removed = Vec::from_iter(removed.iter().filter(|it| it.0).map(|it| it.1));
            let mut limit = Limit::of(model, envelope);
            (limit.key, limit.counts) = (Key::default(), model.on(channel));
            let is_count = matches!(envelope.limit, Quantity::Count(_));
            let edit = format!("Take {} off {}", removed.join(" and "), envelope.name);
            edits.extend((!removed.is_empty()).then_some(((is_count, removed.len()), edit, limit)));
        }
        edits.sort_by_key(|edit| edit.0);
        for (_, edit, limit) in edits.into_iter().take(MAX_TRIES) {
            if let Found::Cover(cover) = self.cheapest(&[self.limits.as_slice(), &[limit]].concat())
            {
                return format!("{edit}, and the bound is {}.", money(cover.total));
            }
        }
        let example = match point.get(model.amount()) {
            MAX_AMOUNT => "100".into(),
            amount => money(amount.unsigned_abs()),
        };
        let window =
            if self.span.length < calendar::DAY { calendar::DAY } else { self.span.length };
        format!(
            "Add {{name: overall, limit: {example}, window: {window}}} to envelopes.{channel}, and \
             its limit is the bound."
        )
    }
}
