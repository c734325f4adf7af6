//! The model's decision: every total is a scan of the whole history.

use crate::model::{Model, Modelled};
use crate::op::Ask;
use crate::plan::{Envelope, History, Measure, Per, SANCTIONED, Window};
use outlay::{State, Verdict};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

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
    /// What each observing envelope or rule would have said.
    pub(crate) observed: BTreeSet<(String, Verdict)>,
    /// For each envelope, the use of its bucket with the least room.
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
        let (objections, observed, used) = Default::default();
        let mut judgement = Judgement { objections, observed, used, scope: self.scope(ask) };
        let Judgement { objections, observed, used, scope } = &mut judgement;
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
        for envelope in self.plan.envelopes.iter().filter(|it| it.internal == ask.internal) {
            let more = ask.figure(envelope.measure);
            let readings = buckets(envelope.per, envelope.only_market, ask, scope)
                .into_iter()
                .map(|bucket| (self.used(envelope, &bucket), self.limit(envelope, &bucket)));
            let room =
                |&(spent, limit): &(u128, u128)| (limit.saturating_sub(spent), Reverse(spent));
            let fullest = readings.min_by_key(room);
            let (Some(more), Some((spent, limit))) = (more, fullest) else { continue };
            used.insert(
                envelope.name.clone(),
                Some(spent).filter(|_| envelope.window != Window::Action),
            );
            let verdict = if envelope.hard { Verdict::Reject } else { Verdict::Review };
            match more > 0 && spent + more > limit {
                true if envelope.observes => _ = observed.insert((envelope.name.clone(), verdict)),
                true => object("treasury", &envelope.name, verdict),
                false => {}
            }
        }
        let again =
            self.plan.history.as_ref().filter(|it| self.past(it, ask, scope) >= it.at_least);
        observed.extend(again.filter(|it| it.observes).map(|it| ("again".into(), it.then)));
        match ask.amount {
            _ if let Some(rule) = again.filter(|it| !it.observes) => {
                object("policy", "again", rule.then)
            }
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

    pub(crate) fn used(&self, envelope: &Envelope, bucket: &String) -> u128 {
        let counted = self.allowed_in(envelope.window, envelope.per, envelope.only_market, bucket);
        let figure = |action: &Modelled| action.figure(envelope.measure);
        counted.filter(|action| action.ask.internal == envelope.internal).map(figure).sum()
    }

    /// How many earlier actions the fullest of this action's buckets holds.
    fn past(&self, history: &History, ask: &Ask, scope: &Scope) -> usize {
        let count = |bucket| {
            let earlier = self.allowed_in(history.window, history.per, history.only_market, bucket);
            earlier.filter(|action| action.state != State::Voided).count()
        };
        buckets(history.per, false, ask, scope).iter().map(count).max().unwrap()
    }

    fn allowed_in(
        &self,
        window: Window,
        per: Per,
        only_market: bool,
        bucket: &String,
    ) -> impl Iterator<Item = &Modelled> {
        let inside = self.inside(window);
        self.actions.iter().filter(move |action| {
            action.allowed_at.is_some_and(&inside)
                && buckets(per, only_market, &action.ask, &action.latest.scope).contains(bucket)
        })
    }

    /// Tells whether an instant lies in the window that ends now.
    pub(crate) fn inside(&self, window: Window) -> impl Fn(i64) -> bool {
        let zone = &self.plan.rules_of_zone;
        let date = move |micros| {
            zone.to_datetime(jiff::Timestamp::from_microsecond(micros).unwrap()).date()
        };
        let today = date(self.now);
        move |at: i64| match window {
            Window::Action => false,
            Window::Rolling(length) => self.now - at < length,
            Window::Day => date(at) == today,
            Window::Week => {
                let (then, now) = (date(at).iso_week_date(), today.iso_week_date());
                (then.year(), then.week()) == (now.year(), now.week())
            }
            Window::Month => (date(at).year(), date(at).month()) == (today.year(), today.month()),
            Window::Lifetime => true,
        }
    }
}

impl Ask {
    pub(crate) fn figure(&self, measure: Measure) -> Option<u128> {
        match measure {
            Measure::Money => self.amount,
            Measure::Actions => Some(1),
            Measure::Tokens => self.tokens.map(u128::from),
        }
    }
}

impl Modelled {
    /// What it counts for, once it has been allowed.
    pub(crate) fn figure(&self, measure: Measure) -> u128 {
        match (measure, self.state) {
            (Measure::Money, _) => self.spent(),
            (Measure::Actions, _) => 1,
            (Measure::Tokens, State::Held) => self.ask.tokens.unwrap_or(0).into(),
            (Measure::Tokens, _) => self.settled_tokens.unwrap_or(0).into(),
        }
    }

    fn spent(&self) -> u128 {
        match self.state {
            State::Held => self.ask.amount.unwrap_or(0),
            State::Settled => self.settled.unwrap_or(0) - self.refunded,
            _ => 0,
        }
    }
}

pub(crate) fn buckets(per: Per, only_market: bool, ask: &Ask, scope: &Scope) -> Vec<String> {
    let fits = |target: &&str| !only_market || target.starts_with("/market/");
    let targets: Vec<&str> = ask.targets.iter().copied().filter(fits).collect();
    if only_market && targets.is_empty() {
        return Vec::new();
    }
    let values = |field: &str| match field {
        "agent" => scope.chain.clone(),
        "team" => vec![scope.team.unwrap_or("")],
        "counterparty" => {
            vec![ask.counterparty.map_or("", |name| if name == " ACME " { "acme" } else { name })]
        }
        "resource" if !targets.is_empty() => targets.clone(),
        "run" => vec![ask.run.unwrap_or("")],
        "labels.customer" => vec![ask.customer.unwrap_or("")],
        "args.invoice" => vec![ask.invoice.unwrap_or("")],
        _ => vec![""],
    };
    // No value has a `+` in it, so none needs escaping.
    let parts = per.iter().fold(vec![Vec::new()], |starts: Vec<Vec<&str>>, field| {
        let ends = values(field);
        starts
            .iter()
            .flat_map(|start| ends.iter().map(move |end| [start, &[*end][..]].concat()))
            .collect()
    });
    parts.iter().map(|values| values.join("+")).collect()
}
