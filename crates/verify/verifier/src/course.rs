//! Follows an action through its entries, and checks that each step could follow the last.

use crate::{ActionReport, Derivation, report::Examined};
use outlay_core_types::{Action, Amount, Decision, Digest, Name, Timestamp, Verdict};
use outlay_ledger::{
    Recorded, State,
    effects::{Attempt, EffectState, effect_of},
    entry::{Approval, Approved, Body},
};

pub(crate) fn follow(entries: &[Recorded], out: &mut Examined) {
    let opening =
        entries.split_first().and_then(|(first, rest)| Some((first, first.body.request()?, rest)));
    let Some((first, request, rest)) = opening else {
        // An entry that this version cannot read may be the one that is missing.
        if out.action.derivation != Derivation::NotEvaluable {
            out.fall_short(Derivation::Differs, "it does not begin with the action's request");
        }
        return;
    };
    if let Some(stray) = entries.iter().find(|entry| entry.body.id() != Some(&out.action.id)) {
        out.fall_short(
            Derivation::Differs,
            format!("entry {} is not about this action", stray.seq),
        );
    }
    if !entries.is_sorted_by(|earlier, later| earlier.seq < later.seq) {
        out.fall_short(Derivation::Differs, "its entries are repeated or out of order");
    }
    if let Err(error) = request.check() {
        out.fall_short(Derivation::Differs, format!("no ledger takes its request: {error}"));
    }

    let Action { agent, tool, counterparty, amount, .. } = Action::new(request);
    let report = &mut out.action;
    (report.at, report.agent, report.tool) = (Some(first.at), Some(agent), tool);
    (report.counterparty, report.amount) = (counterparty, amount);
    report.claims =
        (!first.withheld.iter().any(|name| name == "claims")).then(|| request.claims.clone());

    let mut course = Course::begin(first, report);
    let impossible = rest.iter().filter_map(|entry| {
        let why = course.step(entry, report).err()?;
        Some(format!("entry {} ({}) {why}", entry.seq, entry.body.kind()))
    });
    let impossible: Vec<String> = impossible.collect();
    report.state = Some(course.state);
    report.effect = course.attempt.map(|attempt| attempt.state);
    let sent = report.effect.filter(|effect| *effect != EffectState::Absent);
    report
        .sends
        .extend(sent.map(|effect| format!("it was dispatched, and its effect is {effect}")));
    report.verdict = course.shown.map(|decision| decision.verdict);
    report.control = course.shown.map(|decision| decision.control.clone());
    impossible.into_iter().for_each(|why| out.fall_short(Derivation::Differs, why));
}

struct Course<'a> {
    state: State,
    /// The decision whose findings stand, and the last one. An imported action has neither.
    shown: Option<&'a Decision>,
    latest: Option<&'a Decision>,
    deadline: Timestamp,
    claimed: bool,
    attempt: Option<Attempt>,
    /// The digest of the request, unless a part of that is withheld.
    effect: Option<Digest>,
    refundable: Amount,
}

impl<'a> Course<'a> {
    fn begin(first: &'a Recorded, report: &mut ActionReport) -> Self {
        let shown = first.body.ruling().map(|ruled| &ruled.decision);
        let state = match shown.map(|decision| decision.verdict) {
            None | Some(Verdict::Approve) => State::Held,
            Some(Verdict::Review | Verdict::Escalate) => State::Pending,
            Some(Verdict::Reject) => State::Refused,
        };
        report.allowed = state == State::Held;
        if shown.is_none() {
            report.sends.push("another tool allowed it".into());
        }
        let review = shown.and_then(|decision| decision.review.as_ref());
        let deadline = review.map_or(first.at, |review| review.deadline);
        Self {
            state,
            shown,
            latest: shown,
            deadline,
            claimed: shown.is_none(),
            attempt: None,
            effect: first.body.request().filter(|_| first.withheld.is_empty()).map(effect_of),
            refundable: Amount::ZERO,
        }
    }

    fn step(&mut self, entry: &'a Recorded, report: &mut ActionReport) -> Result<(), String> {
        let took_effect = self.attempt.as_ref().is_some_and(|attempt| attempt.state.happened());
        self.state = match (&entry.body, self.state) {
            (Body::Approve(_), State::Pending) if entry.at >= self.deadline => {
                return Err("comes after the review's deadline".into());
            }
            (Body::Approve(approved), State::Pending) => self.approve(approved, report)?,
            (Body::Deny(_), State::Pending) => State::Denied,
            (Body::Expire(_), State::Pending) => State::Expired,
            (Body::Void(_), State::Pending | State::Held) => State::Voided,
            (Body::Claim(_), State::Held) if !std::mem::replace(&mut self.claimed, true) => {
                State::Held
            }
            (Body::Attempt(attempted), State::Held) if !self.claimed && self.attempt.is_none() => {
                let is_open = !entry.withheld.iter().any(|name| name == "effect");
                if is_open && self.effect.is_some_and(|effect| effect != attempted.effect) {
                    return Err("is of another operation than the one that was allowed".into());
                }
                self.attempt = Some(Attempt::begun(attempted, entry.at));
                State::Held
            }
            (Body::Observe(observed), state) => {
                let is_it =
                    |one: &&mut Attempt| one.id == observed.attempt && one.refusal.is_none();
                self.attempt.as_mut().filter(is_it).ok_or("follows no attempt")?.observe(observed);
                state
            }
            // An effect that turns up after its hold was freed is spend all the same.
            (Body::Settle(settled), state)
                if state == State::Held || (state == State::Voided && took_effect) =>
            {
                (report.settled, self.refundable) =
                    (settled.amount, settled.amount.unwrap_or_default());
                report.sends.push(format!("entry {} settles it", entry.seq));
                State::Settled
            }
            (Body::Refund(refund), State::Settled) if refund.amount <= self.refundable => {
                self.refundable = self.refundable.saturating_sub(refund.amount);
                State::Settled
            }
            (Body::Dispute(_), State::Settled) => State::Settled,
            (_, state) => return Err(format!("cannot follow: the action is {state} by then")),
        };
        Ok(())
    }

    fn approve(
        &mut self,
        approved: &'a Approved,
        report: &mut ActionReport,
    ) -> Result<State, String> {
        let (by, today) = (&approved.by, &approved.ruling.decision);
        let semantics = approved.ruling.semantics;
        let is_by = |name: &Name| semantics.fold(name) == semantics.fold(by);
        if report.agent.iter().chain(approved.ruling.snapshot.standing.ancestors()).any(is_by) {
            return Err(format!("is by {by:?}, which is the agent or one of its ancestors"));
        }
        let decisions = [Some(today), self.latest, self.shown];
        let review = decisions.into_iter().flatten().find_map(|decision| decision.review.as_ref());
        if review.is_some_and(|review| !review.admits_under(by, semantics)) {
            return Err(format!("is by {by:?}, who is on no list of approvers"));
        }
        report.votes.push(by.clone());
        if !report.approvers.iter().any(is_by) {
            report.approvers.push(by.clone());
        }
        let result =
            Approval::of(&approved.ruling, self.shown.unwrap_or(today), review, &report.approvers);
        if result != approved.result {
            return Err("records another result than its findings and the approvals give".into());
        }
        self.latest = Some(today);
        if matches!(result, Approval::NewFinding | Approval::Refused) {
            (self.shown, report.votes, report.approvers) = (Some(today), Vec::new(), Vec::new());
            self.deadline =
                today.review.iter().map(|review| review.deadline).fold(self.deadline, Ord::min);
        }
        report.allowed = result == Approval::Held;
        Ok(match result {
            Approval::Held => State::Held,
            Approval::Refused => State::Refused,
            _ => State::Pending,
        })
    }
}
