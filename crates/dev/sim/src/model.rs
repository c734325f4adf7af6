//! The life cycle, written again as plainly as it can be: no counters, no cache, no journal.

use crate::alert::{Alert, Raised, sorted};
use crate::grant::Grant;
use crate::judge::Judgement;
use crate::op::{Ask, Op};
use crate::plan::Plan;
use outlay::{Code, Outcome, State, Verdict};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Model {
    pub(crate) plan: Plan,
    pub(crate) actions: Vec<Modelled>,
    pub(crate) agents: BTreeMap<&'static str, Agent>,
    /// Each agent's one intent, which has its name: the total, and whether it is revoked.
    pub(crate) intents: BTreeMap<&'static str, (u128, bool)>,
    pub(crate) grants: Vec<Grant>,
    pub(crate) raised: Vec<Raised>,
    pub(crate) frozen: bool,
    pub(crate) now: i64,
    clock: i64,
    /// The time of the last change.
    written_at: i64,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Agent {
    pub(crate) parent: Option<&'static str>,
    pub(crate) team: Option<&'static str>,
    pub(crate) max: Option<u128>,
    /// The verb that last set it.
    pub(crate) status: &'static str,
}

#[derive(Clone)]
pub(crate) struct Modelled {
    pub(crate) id: usize,
    pub(crate) ask: Ask,
    pub(crate) state: State,
    pub(crate) allowed_at: Option<i64>,
    pub(crate) settled: Option<u128>,
    pub(crate) settled_tokens: Option<u64>,
    pub(crate) refunded: u128,
    pub(crate) latest: Judgement,
    shown: Judgement,
    deadline: i64,
    quorum: usize,
    votes: Vec<String>,
    refund_keys: Vec<&'static str>,
    claimed: bool,
    disputed: bool,
}

/// The part of an answer that the model predicts.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Answer {
    pub(crate) decided: Option<(Verdict, String)>,
    pub(crate) state: Option<State>,
    proceed: bool,
    repeat: bool,
    amount: Option<u128>,
    refunded: u128,
    used: BTreeMap<String, Option<u128>>,
    pub(crate) observed: BTreeSet<(String, Verdict)>,
    pub(crate) alerts: Vec<Alert>,
}

impl From<&Outcome> for Answer {
    fn from(outcome: &Outcome) -> Self {
        let used = |envelopes: &BTreeMap<_, outlay::ledger::view::EnvelopeUse>| {
            envelopes
                .iter()
                .map(|(name, envelope): (&outlay::types::Name, _)| {
                    (name.to_string(), envelope.used.map(|used| used.units()))
                })
                .collect()
        };
        match outcome {
            Outcome::Action(action) => Self {
                decided: Some((action.verdict, action.control.to_string())),
                state: action.state,
                proceed: action.proceed,
                repeat: action.repeat,
                amount: action.amount.map(|amount| amount.atomic()),
                refunded: action.refunded.unwrap_or_default().atomic(),
                used: used(&action.envelopes),
                observed: (action.observed.iter())
                    .map(|it| {
                        (it.envelope.as_ref().or(it.rule.as_ref()).unwrap().to_string(), it.verdict)
                    })
                    .collect(),
                alerts: sorted(
                    action.alerts.iter().map(|it| (it.envelope.to_string(), it.refused)),
                ),
            },
            Outcome::Status(status) => Self { used: used(&status.envelopes), ..Self::default() },
            Outcome::Done(done) => Self { repeat: done.repeat, ..Self::default() },
            _ => Self::default(),
        }
    }
}

/// Whether a command changed anything.
type Changed = Result<bool, Code>;

impl Model {
    pub(crate) fn new(plan: Plan, clock: i64) -> Self {
        let (actions, agents, intents, grants) = Default::default();
        Self {
            plan,
            actions,
            agents,
            intents,
            grants,
            raised: Vec::new(),
            frozen: false,
            now: clock,
            clock,
            written_at: clock,
        }
    }

    /// Starts a transaction.
    pub(crate) fn begin(&mut self, clock: i64) {
        (self.clock, self.now) = (clock, clock.max(self.written_at));
        for action in self
            .actions
            .iter_mut()
            .filter(|action| action.state == State::Pending && action.deadline <= self.now)
        {
            (action.state, self.written_at) = (State::Expired, self.now);
        }
    }

    /// Gives a function that takes back what a transaction that only reads has expired.
    pub(crate) fn before_reading(&self) -> impl FnOnce(&mut Self) + use<> {
        let states: Vec<State> = self.actions.iter().map(|action| action.state).collect();
        let written_at = self.written_at;
        move |model| {
            model.actions.iter_mut().zip(states).for_each(|(action, state)| action.state = state);
            model.written_at = written_at;
        }
    }

    pub(crate) fn find(&self, id: usize) -> Option<usize> {
        self.actions.iter().position(|action| action.id == id)
    }

    pub(crate) fn run(&mut self, op: &Op) -> Result<Answer, Code> {
        let raised = self.raised.len();
        let (id, changed) = match op {
            Op::Status(ask) => {
                let (amount, tokens) = (ask.amount.or(Some(0)), ask.tokens.or(Some(0)));
                let used = self.judge(&Ask { amount, tokens, ..ask.clone() }).used;
                return Ok(Answer { used, ..Answer::default() });
            }
            Op::Authorize { id, ask, dry_run: true } => {
                return Ok(Answer {
                    state: None,
                    proceed: false,
                    ..self.decide(*id, ask).answer()
                });
            }
            Op::Authorize { id, ask, .. } => (Some(*id), self.authorize(*id, ask)?),
            Op::Show(id) => {
                return Ok(self.actions[self.find(*id).ok_or(Code::UnknownId)?].answer());
            }
            Op::Claim(id)
            | Op::Settle(id, ..)
            | Op::Void(id)
            | Op::Dispute(id)
            | Op::Refund(id, ..)
            | Op::Approve(id, _)
            | Op::Deny(id) => {
                let index = self.find(*id).ok_or(Code::UnknownId)?;
                let before = self.actions[index].clone();
                let changed = self.advance(index, op)?;
                let after = std::mem::replace(&mut self.actions[index], before.clone());
                self.raise_for(Some(&before), &after);
                self.actions[index] = after;
                (Some(*id), changed)
            }
            _ => (None, self.operate(op)?),
        };
        if changed {
            self.written_at = self.now;
        }
        let answer = id
            .and_then(|id| self.find(id))
            .map(|index| self.actions[index].answer())
            .unwrap_or_default();
        Ok(Answer {
            repeat: !changed,
            alerts: self.alerts_after(raised),
            proceed: answer.proceed || matches!(op, Op::Claim(_)),
            ..answer
        })
    }

    fn authorize(&mut self, id: usize, ask: &Ask) -> Changed {
        let meaning =
            |ask: &Ask| Ask { amount: ask.amount.filter(|_| !ask.negative), ..ask.clone() };
        match self.find(id) {
            Some(index) if meaning(&self.actions[index].ask) == meaning(ask) => return Ok(false),
            Some(_) => return Err(Code::IdConflict),
            None => {}
        }
        let action = self.decide(id, ask);
        self.raise_for(None, &action);
        self.actions.push(action);
        Ok(true)
    }

    fn decide(&self, id: usize, ask: &Ask) -> Modelled {
        let mut judgement = self.judge(ask);
        let pending = self.actions.iter().filter(|action| action.state == State::Pending).count();
        if judgement.verdict().0.waits() && pending >= self.plan.max_pending {
            judgement.objections.push(("escalation", String::new(), Verdict::Reject));
        }
        let verdict = judgement.verdict().0;
        Modelled {
            id,
            ask: ask.clone(),
            state: match verdict {
                Verdict::Approve => State::Held,
                Verdict::Reject => State::Refused,
                _ => State::Pending,
            },
            allowed_at: (verdict == Verdict::Approve).then_some(self.now),
            settled: None,
            settled_tokens: None,
            refunded: 0,
            latest: judgement.clone(),
            shown: judgement,
            deadline: self.deadline(verdict),
            quorum: self.plan.quorum,
            votes: Vec::new(),
            refund_keys: Vec::new(),
            claimed: false,
            disputed: false,
        }
    }

    fn deadline(&self, verdict: Verdict) -> i64 {
        self.now
            + if verdict == Verdict::Escalate {
                self.plan.timeout
            } else {
                self.plan.review_timeout
            }
    }

    fn advance(&mut self, index: usize, op: &Op) -> Changed {
        let stopped = matches!(op, Op::Claim(_)) && self.is_stopped(&self.actions[index]);
        let action = &mut self.actions[index];
        match (op, action.state) {
            (Op::Claim(_), State::Held) if !action.claimed && !stopped => action.claimed = true,
            (Op::Settle(_, amount, tokens), State::Held) => {
                action.settled_tokens = tokens.or(action.ask.tokens);
                (action.state, action.settled) = (State::Settled, amount.or(action.ask.amount))
            }
            (Op::Settle(_, amount, tokens), State::Settled)
                if tokens.or(action.ask.tokens) == action.settled_tokens
                    && amount.or(action.ask.amount).unwrap_or(0) == action.settled.unwrap_or(0) =>
            {
                return Ok(false);
            }
            (Op::Void(_), State::Held | State::Pending) => action.state = State::Voided,
            (Op::Deny(_), State::Pending) => action.state = State::Denied,
            (Op::Void(_), State::Voided) | (Op::Deny(_), State::Denied) => return Ok(false),
            (Op::Dispute(_), State::Settled) => {
                return Ok(!std::mem::replace(&mut action.disputed, true));
            }
            (Op::Refund(_, _, Some(key)), State::Settled) if action.refund_keys.contains(key) => {
                return Ok(false);
            }
            (Op::Refund(_, amount, key), State::Settled) => {
                let left = action.settled.unwrap_or(0) - action.refunded;
                match amount.unwrap_or(left) {
                    0 => return Ok(false),
                    amount if amount > left => return Err(Code::Invalid),
                    amount => action.refunded += amount,
                }
                action.refund_keys.extend(key);
            }
            (Op::Approve(_, by), State::Pending) => return self.approve(index, by),
            _ => return Err(Code::WrongState),
        }
        Ok(true)
    }

    fn is_stopped(&self, action: &Modelled) -> bool {
        let mut objections = self.judge(&action.ask).objections.into_iter();
        objections.any(|objection| {
            ["identity", "freeze"].contains(&objection.0)
                && !action.shown.objections.contains(&objection)
        }) || action.latest.scope.intents.iter().any(|name| self.intents[name].1)
    }

    fn approve(&mut self, index: usize, by: &'static str) -> Changed {
        let ask = &self.actions[index].ask;
        if self.chain(ask.agent).contains(&by) {
            return Err(Code::SelfApproval);
        }
        let today = self.judge(ask);
        let (verdict, person) = (today.verdict().0, by.to_lowercase());
        let deadline = self.deadline(verdict);
        let action = &mut self.actions[index];
        let quorum = if verdict.waits() { self.plan.quorum } else { action.quorum };
        let new_finding = today
            .objections
            .iter()
            .any(|found| found.2.waits() && !action.shown.objections.contains(found));
        if verdict == Verdict::Reject {
            (action.state, action.shown) = (State::Refused, today.clone());
        } else if new_finding {
            (action.shown, action.votes, action.deadline) =
                (today.clone(), Vec::new(), action.deadline.min(deadline));
        } else {
            let again = action.votes.contains(&person);
            action.votes.extend((!again).then_some(person));
            if action.votes.len() >= quorum {
                (action.state, action.allowed_at) = (State::Held, Some(self.now));
            } else if again {
                return Ok(false);
            }
        }
        (action.latest, action.quorum) = (today, quorum);
        Ok(true)
    }

    fn operate(&mut self, op: &Op) -> Changed {
        match op.clone() {
            Op::Register { agent, parent, team, max } => {
                let known = self.agents.get(agent).cloned();
                match &known {
                    Some(known) if known.status == "revoke" || known.parent != parent => {
                        return Err(Code::WrongState);
                    }
                    None if parent.is_some_and(|parent| !self.agents.contains_key(parent)) => {
                        return Err(Code::UnknownId);
                    }
                    _ => {}
                }
                let status = known.as_ref().map_or("resume", |known| known.status);
                self.agents.insert(agent, Agent { parent, team, max, status });
                Ok(known.as_ref() != self.agents.get(agent))
            }
            Op::SetStatus(agent, verb) => {
                match &mut self.agents.get_mut(agent).ok_or(Code::UnknownId)?.status {
                    &mut "revoke" if verb != "revoke" => Err(Code::WrongState),
                    status => Ok(std::mem::replace(status, verb) != verb),
                }
            }
            Op::Declare(agent, total) => match self.intents.get(agent) {
                Some((_, true)) => Err(Code::WrongState),
                Some((known, _)) if *known != total => Err(Code::IdConflict),
                _ => Ok(self.intents.insert(agent, (total, false)).is_none()),
            },
            Op::RevokeIntent(agent) => Ok(!std::mem::replace(
                &mut self.intents.get_mut(agent).ok_or(Code::UnknownId)?.1,
                true,
            )),
            Op::Grant(grant) => {
                if grant.expires.is_some_and(|end| end <= self.now) {
                    return Err(Code::Invalid);
                }
                self.grants.push(grant);
                Ok(true)
            }
            Op::RevokeGrant(name) => {
                let grant = self.grants.iter_mut().find(|grant| grant.name == name).unwrap();
                Ok(!std::mem::replace(&mut grant.revoked, true))
            }
            Op::Freeze(on) => Ok(std::mem::replace(&mut self.frozen, on) != on),
            Op::Apply(plan) => {
                Ok(std::mem::replace(&mut self.plan, plan).document() != self.plan.document())
            }
            _ if self.written_at <= self.clock => Ok(false),
            _ => {
                for action in &mut self.actions {
                    action.allowed_at = action.allowed_at.map(|at| at.min(self.clock));
                    action.deadline -= self.written_at - self.clock;
                }
                self.now = self.clock;
                Ok(true)
            }
        }
    }
}

impl Modelled {
    fn answer(&self) -> Answer {
        let (verdict, control) = self.shown.verdict();
        Answer {
            decided: Some((verdict, control.into())),
            state: Some(self.state),
            proceed: self.state == State::Held && !self.claimed,
            repeat: false,
            amount: self.settled.or(self.ask.amount).filter(|_| !self.ask.negative),
            refunded: self.refunded,
            used: self.latest.used.clone(),
            observed: self.shown.observed.clone(),
            alerts: Vec::new(),
        }
    }
}
