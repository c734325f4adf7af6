//! A ledger as it stands: who may act, what has been granted, and what has been spent.

use crate::diagram::Set;
use crate::model::{Model, highest_limit};
use crate::space::{ABSENT, Constants, Reading};
use outlay_core_types::{
    Agent, AgentStatus, BudgetGrant, Duration, Labels, Meter, Name, Quantity, Tally, Timestamp,
    control,
};
use outlay_governor::EnvelopeSpec;
use outlay_ledger::{Command, Error, Ledger, Outcome, view::GrantStatus};
use std::cell::RefCell;
use std::collections::BTreeMap;

/// The state that a bound starts from, in place of a new ledger.
pub struct Live<'a> {
    ledger: RefCell<&'a mut Ledger>,
    pub(crate) now: Timestamp,
    is_frozen: bool,
    agents: BTreeMap<Name, Agent>,
    grants: Vec<BudgetGrant>,
    tokens: Option<Vec<(Name, Labels)>>,
}

impl<'a> Live<'a> {
    /// Reads a ledger's agents and grants. With `tokens`, each an agent's name and its fixed labels,
    /// nobody is taken to act without one.
    pub fn read(
        ledger: &'a mut Ledger,
        tokens: Option<Vec<(Name, Labels)>>,
    ) -> Result<Self, Error> {
        let (mut agents, mut grants) = (BTreeMap::new(), Vec::new());
        for listing in [Command::Agents, Command::Grants] {
            let mut page = outlay_ledger::command::Page::default();
            loop {
                page.after = match ledger.execute(listing(page.clone()))? {
                    Outcome::Agents(found) => {
                        agents.extend(found.agents.into_iter().map(|it| (it.agent.clone(), it)));
                        found.next
                    }
                    Outcome::Grants(found) => {
                        let in_force = |it| matches!(it, GrantStatus::Active | GrantStatus::Unused);
                        grants.extend(found.grants.into_iter().filter(|it| in_force(it.status)));
                        found.next
                    }
                    _ => None,
                };
                if page.after.is_none() {
                    break;
                }
            }
        }
        let overview = ledger.execute(Command::Overview(Default::default()))?;
        let (now, is_frozen) = match overview {
            Outcome::Overview(overview) => (overview.now, overview.frozen),
            _ => (ledger.now(), false),
        };
        let grants = grants.into_iter().map(|given| given.terms).collect();
        Ok(Self { ledger: RefCell::new(ledger), now, is_frozen, agents, grants, tokens })
    }

    pub(crate) fn gather(&self, constants: &mut Constants) {
        let tokens = self.tokens.iter().flatten().map(|(name, labels)| (name, labels));
        for (name, labels) in self.agents.values().map(|it| (&it.agent, &it.labels)).chain(tokens) {
            constants.word("agent", name);
            labels
                .iter()
                .for_each(|(label, value)| constants.word(&format!("labels.{label}"), value));
        }
        self.agents.values().flat_map(|it| &it.team).for_each(|team| constants.word("team", team));
    }

    /// The actions that some agent can ask for, with its team, labels and `max_amount`.
    pub(crate) fn possible(&self, model: Model<'_>) -> Set {
        if self.is_frozen {
            return Set::NONE;
        }
        let is = |field: &str, word: &str| model.is_word(field, Reading::Own, word);
        let has = |labels: &Labels| {
            model.all(labels.iter().map(|(label, value)| is(&format!("labels.{label}"), value)))
        };
        let no_team = model.is(model.text("team", Reading::Own), ABSENT);
        let registered = self.agents.values().map(|agent| {
            let chain = self.chain(&agent.agent);
            let held_to = chain.iter().map(|own| match own.max_amount {
                _ if own.status != AgentStatus::Active => Set::NONE,
                _ if own.expires.is_some_and(|expires| expires <= self.now) => Set::NONE,
                Some(most) => {
                    let within = model.range(model.amount(), ABSENT, most.atomic().cast_signed());
                    model.and(within, has(&own.labels))
                }
                None => has(&own.labels),
            });
            let held_to = held_to.filter(|_| model.policy.keeps(control::IDENTITY));
            let team = chain.iter().find_map(|own| own.team.as_ref());
            let ancestor = match &agent.parent {
                Some(parent) => model.is_word("agent", Reading::Second, parent),
                None => model.is(model.text("agent", Reading::Second), ABSENT),
            };
            let team = team.map_or(no_team, |team| is("team", team));
            let known = model.not(model.fact_is("identity.registered", 0));
            model.all(held_to.chain([is("agent", &agent.agent), team, ancestor, known]))
        });
        let named = model.any(self.agents.keys().map(|name| is("agent", name)));
        let strangers =
            model.without(no_team, model.or(named, model.fact_is("identity.registered", 1)));
        let tokens = self.tokens.as_ref().map_or(Set::ALL, |tokens| {
            model.any(tokens.iter().map(|(name, labels)| model.and(is("agent", name), has(labels))))
        });
        model.and(tokens, model.or(strangers, model.any(registered)))
    }

    /// Each agent in whose bucket this one's actions count, with all the agents that it stands for.
    pub(crate) fn households(&self, agent: &str) -> Vec<(&Name, Vec<&Name>)> {
        let members = |head: &Agent| {
            let is_below = |name: &&Name| self.chain(name).iter().any(|it| it.agent == head.agent);
            self.agents.keys().filter(is_below).collect()
        };
        self.chain(agent).into_iter().map(|head| (&head.agent, members(head))).collect()
    }

    /// The highest limit that a bucket has within the span, or that any has if none is given.
    pub(crate) fn limit(
        &self,
        envelope: &EnvelopeSpec,
        bucket: Option<&str>,
        span: Duration,
    ) -> u128 {
        let own = self.grants.iter().filter(|grant| {
            grant.is_for(envelope.channel, &envelope.reading(grant.bucket.clone()))
                && bucket.is_none_or(|bucket| grant.bucket == bucket)
        });
        let lasts = |grant: &BudgetGrant| grant.is_live(self.now.plus(span));
        let is_replaced =
            bucket.is_some() && own.clone().any(|grant| grant.limit.is_some() && lasts(grant));
        let limits = own.clone().filter_map(|grant| grant.limit).map(Quantity::units);
        let limit = limits.chain((!is_replaced).then(|| highest_limit(envelope))).max();
        let extras = own.filter_map(|grant| grant.extra).map(Quantity::units);
        extras.fold(limit.unwrap_or_default(), u128::saturating_add)
    }

    /// What a bucket has had since an instant. Counting nothing only makes a bound higher, so that is
    /// the answer for a counter that the ledger does not keep.
    pub(crate) fn used(&self, meter: &Meter, bucket: &str, since: Timestamp) -> Tally {
        let mut ledger = self.ledger.borrow_mut();
        let is_kept = ledger.governor().is_ok_and(|it| it.meters().contains(meter));
        let tallies = is_kept.then(|| ledger.tallies(meter.id(), bucket, &[since]).ok()).flatten();
        tallies.and_then(|mut tallies| tallies.pop()).unwrap_or_default()
    }

    /// An agent and its ancestors.
    fn chain(&self, agent: &str) -> Vec<&Agent> {
        let parent = |agent: &&Agent| self.agents.get(agent.parent.as_ref()?);
        std::iter::successors(self.agents.get(agent), parent).take(self.agents.len()).collect()
    }
}
