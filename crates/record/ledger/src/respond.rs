//! Builds the outcome of an action.

use crate::arguments::lend;
use crate::state::Tracked;
use crate::view::EnvelopeUse;
use crate::{ActionOutcome, State};
use outlay_core_types::{
    Action, Constraints, Decision, EnvelopeReading, Event, Facts, Name, ObservedVerdict, Quantity,
    Request, Semantics, Timestamp,
};
use outlay_protocol::parts;
use std::{cmp::Reverse, collections::BTreeMap};

/// An action as the ledger has it.
pub(crate) fn of(tracked: &Tracked, now: Timestamp) -> ActionOutcome {
    let (record, state) = (&tracked.record, tracked.state(now));
    let (shown, latest) = (&tracked.shown().decision, &tracked.latest().decision);
    let mut outcome = decided(tracked.id.clone(), tracked.action(), shown, latest, tracked.at());
    outcome.state = Some(state);
    outcome.proceed = state == State::Held && !record.claimed;
    outcome.seq = Some(tracked.seq());
    outcome.attempt = record.attempt.as_deref().cloned();
    outcome.amount = record.settled.or(outcome.amount);
    outcome.quantities = tracked.quantities();
    let held = |name: &Name| tracked.action().quantities.get(name).copied().unwrap_or_default();
    outcome.overrun = record.settled.is_some_and(|settled| settled > tracked.asked())
        || record.quantities.iter().any(|(name, &settled)| settled > held(name));
    outcome.disputed = tracked.time_of(Event::Disputed).is_some();
    (outcome.claimed, outcome.estimated, outcome.refunded) =
        (record.claimed, record.estimated, record.refunded);
    (outcome.approvals, outcome.denied_by) = (record.approvals.clone(), record.denied_by.clone());
    outcome.erased = tracked.erased.is_some();
    outcome.answers.clone_from(&tracked.answers);
    if let Some(review) = tracked.review().filter(|_| state == State::Pending) {
        (outcome.seen, outcome.expires) = (Some(tracked.seen()), record.deadline);
        (outcome.quorum, outcome.approvers) = (Some(review.quorum), review.approvers.clone());
    }
    outcome
}

/// The same, with the request, for someone who must judge it.
pub(crate) fn in_full(tracked: &Tracked, now: Timestamp) -> ActionOutcome {
    let mut outcome = of(tracked, now);
    outcome.request = Some(Box::new(tracked.request()));
    outcome
}

/// A decision that is not recorded, and so has no state.
pub(crate) fn unrecorded(
    mut request: Request,
    decision: &Decision,
    now: Timestamp,
) -> ActionOutcome {
    let id = request.id.clone().unwrap_or_default();
    let mut outcome = decided(id, &lend(&mut request, Semantics::CURRENT), decision, decision, now);
    outcome.dry_run = request.dry_run;
    if let Some(review) = &decision.review {
        outcome.quorum = Some(review.quorum);
        outcome.approvers.clone_from(&review.approvers);
    }
    outcome
}

/// REJECT by `audit`, for a request whose decision could not be made durable.
pub(crate) fn append_failed(request: &Request, cause: &str, now: Timestamp) -> ActionOutcome {
    let finding = outlay_audit::append_failed(cause);
    let mut decision = Decision::new(Name::default(), Facts::default());
    decision.control = finding.control.clone();
    decision.findings.push(finding);
    let mut outcome = unrecorded(request.clone(), &decision, now);
    outcome.state = Some(State::Refused);
    outcome.asset.clone_from(&request.asset);
    outcome
}

/// The verdict and reasons are those that people were shown; the figures are the latest.
fn decided(
    id: Name,
    action: &Action,
    shown: &Decision,
    latest: &Decision,
    at: Timestamp,
) -> ActionOutcome {
    parts::ActionOutcome {
        id,
        verdict: shown.verdict,
        control: shown.control.clone(),
        rule: shown.rule.clone(),
        proceed: false,
        state: None,
        repeat: false,
        amount: action.amount,
        binding: latest.binding.clone(),
        tightest: latest.tightest.clone(),
        constraints: constraints(shown, latest),
        reasons: shown.findings.clone(),
        observed: ObservedVerdict::among(&shown.findings),
        envelopes: tightest_buckets(&latest.envelopes),
        facts: latest.facts.clone(),
        agent: action.agent.clone(),
        channel: action.channel,
        asset: Some(latest.asset.clone()),
        counterparty: action.counterparty.clone(),
        tool: action.tool.clone(),
        targets: action.targets.clone(),
        labels: action.labels.clone(),
        quantities: action.quantities.clone(),
        at,
        seq: None,
        request: None,
        dry_run: false,
        claimed: false,
        overrun: false,
        estimated: false,
        disputed: false,
        erased: false,
        refunded: None,
        attempt: None,
        seen: None,
        expires: None,
        quorum: None,
        approvers: Vec::new(),
        approvals: Vec::new(),
        denied_by: None,
        answers: Vec::new(),
        rewrite: shown.rewrite.clone(),
        alerts: Vec::new(),
        warnings: Vec::new(),
    }
    .into()
}

/// An action runs within the constraints that people were shown, and those of its last decision.
pub(crate) fn constraints(shown: &Decision, latest: &Decision) -> Constraints {
    let mut constraints = shown.constraints.clone();
    constraints.intersect(&latest.constraints);
    constraints
}

/// For each envelope, the bucket with the least room.
pub(crate) fn tightest_buckets(readings: &[EnvelopeReading]) -> BTreeMap<Name, EnvelopeUse> {
    let mut envelopes = BTreeMap::<Name, EnvelopeUse>::new();
    for reading in readings {
        let room = |headroom: Quantity, used: Option<Quantity>| {
            (headroom.units(), Reverse(used.map(Quantity::units)))
        };
        let own = room(reading.headroom(), reading.used);
        if envelopes.get(&reading.name).is_none_or(|known| own < room(known.headroom, known.used)) {
            envelopes.insert(reading.name.clone(), reading.into());
        }
    }
    envelopes
}
