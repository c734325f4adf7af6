//! The model's decision: every total is a scan of the whole history.

use crate::model::{Model, Modelled};
use crate::op::Ask;
use crate::plan::{Envelope, SANCTIONED, Window};
use outlay::{State, Verdict};
use std::collections::BTreeMap;

/// A control, what it objects to, and its verdict.
pub(crate) type Objection = (&'static str, String, Verdict);

/// In whose buckets an action counts. It is fixed when the action is allowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) chain: Vec<&'static str>,
    pub(crate) team: Option<&'static str>,
    pub(crate) intents: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub(crate) objections: Vec<Objection>,
    /// For each envelope, the use of its fullest bucket.
    pub(crate) used: BTreeMap<String, Option<u128>>,
    pub(crate) scope: Scope,
}

impl Judgement {
    pub(crate) fn verdict(&self) -> (Verdict, &'static str) {
        let worst = self.objections.iter().map(|objection| objection.2).max().unwrap();
        let controls: Vec<_> = self
            .objections
            .iter()
            .filter(|objection| objection.2 == worst)
            .map(|objection| objection.0)
            .collect();
        (
            worst,
            ["sanctions", "freeze"]
                .into_iter()
                .find(|control| controls.contains(control))
                .unwrap_or(controls[0]),
        )
    }
}

impl Model {
    pub(crate) fn judge(&self, ask: &Ask) -> Judgement {
        let mut judgement =
            Judgement { objections: Vec::new(), used: BTreeMap::new(), scope: self.scope(ask) };
        let Judgement { objections, used, scope } = &mut judgement;
        let mut object =
            |control, subject: &str, verdict| objections.push((control, subject.into(), verdict));
        if ask.negative {
            object("arithmetic", "", Verdict::Reject);
            return judgement;
        }
        let amount = ask.amount.unwrap_or(0);
        for (name, agent) in
            scope.chain.iter().filter_map(|name| Some((name, self.agents.get(name)?)))
        {
            if agent.status == "revoke" || agent.max.is_some_and(|max| amount > max) {
                object("identity", name, Verdict::Reject);
            } else if agent.status == "suspend" {
                object("identity", name, Verdict::Escalate);
            }
        }
        for name in &scope.intents {
            let (total, revoked) = self.intents[name];
            let under = self.actions.iter().filter(|action| {
                action.allowed_at.is_some() && action.latest.scope.intents.contains(name)
            });
            if revoked || (amount > 0 && under.map(Modelled::spent).sum::<u128>() + amount > total)
            {
                object("intent", name, Verdict::Reject);
            }
        }
        for envelope in
            self.plan.envelopes.iter().filter(|envelope| envelope.counts || ask.amount.is_some())
        {
            let Some(fullest) = buckets(envelope, ask, scope)
                .iter()
                .map(|bucket| self.used(envelope, bucket))
                .max()
            else {
                continue;
            };
            used.insert(
                envelope.name.clone(),
                Some(fullest).filter(|_| envelope.window != Window::Action),
            );
            let more = if envelope.counts { 1 } else { amount };
            if more > 0 && fullest + more > envelope.limit {
                object(
                    "treasury",
                    &envelope.name,
                    if envelope.hard { Verdict::Reject } else { Verdict::Review },
                );
            }
        }
        match ask.amount {
            Some(amount) if amount > self.plan.escalate_above => {
                object("policy", "large", Verdict::Escalate)
            }
            Some(amount) if amount >= self.plan.approve_below => {
                object("policy", "default", Verdict::Review)
            }
            _ => object("policy", "", Verdict::Approve),
        }
        if ask.counterparty == Some(SANCTIONED) {
            object("sanctions", "", Verdict::Reject);
        }
        if self.frozen {
            object("freeze", "", Verdict::Reject);
        }
        judgement
    }

    pub(crate) fn chain(&self, agent: &'static str) -> Vec<&'static str> {
        std::iter::successors(Some(agent), |name| self.agents.get(name)?.parent).collect()
    }

    fn scope(&self, ask: &Ask) -> Scope {
        let chain = self.chain(ask.agent);
        let team = chain.iter().find_map(|name| self.agents.get(name)?.team);
        let intents = chain
            .iter()
            .copied()
            .filter(|name| !ask.internal && self.intents.contains_key(name))
            .collect();
        Scope { chain, team, intents }
    }

    fn used(&self, envelope: &Envelope, bucket: &str) -> u128 {
        let zone = &self.plan.rules_of_zone;
        let date =
            |micros| zone.to_datetime(jiff::Timestamp::from_microsecond(micros).unwrap()).date();
        let today = date(self.now);
        let inside = |at: i64| match envelope.window {
            Window::Action => false,
            Window::Rolling(length) => self.now - at < length,
            Window::Day => date(at) == today,
            Window::Week => {
                let (then, now) = (date(at).iso_week_date(), today.iso_week_date());
                (then.year(), then.week()) == (now.year(), now.week())
            }
            Window::Month => (date(at).year(), date(at).month()) == (today.year(), today.month()),
            Window::Lifetime => true,
        };
        let counted = self.actions.iter().filter(|action| {
            action.allowed_at.is_some_and(inside)
                && buckets(envelope, &action.ask, &action.latest.scope).contains(&bucket)
        });
        counted.map(|action| if envelope.counts { 1 } else { action.spent() }).sum()
    }
}

impl Modelled {
    fn spent(&self) -> u128 {
        match self.state {
            State::Held => self.ask.amount.unwrap_or(0),
            State::Settled => self.settled.unwrap_or(0) - self.refunded,
            _ => 0,
        }
    }
}

fn buckets(envelope: &Envelope, ask: &Ask, scope: &Scope) -> Vec<&'static str> {
    let targets = || {
        ask.targets
            .iter()
            .copied()
            .filter(|target| !envelope.only_market || target.starts_with("/market/"))
    };
    if envelope.internal != ask.internal || (envelope.only_market && targets().next().is_none()) {
        return Vec::new();
    }
    match envelope.per {
        Some("agent") => scope.chain.clone(),
        Some("team") => vec![scope.team.unwrap_or("")],
        Some("counterparty") => {
            vec![ask.counterparty.map_or("", |name| if name == " ACME " { "acme" } else { name })]
        }
        Some("resource") if !ask.targets.is_empty() => targets().collect(),
        Some("run") => vec![ask.run.unwrap_or("")],
        _ => vec![""],
    }
}
