//! One generated case, and how an engine is taken through it.

use outlay_core_types::{
    Action, Advice, Case, Decision, Engine, FactSpec, Name, Need, Needs, Reading, Request, Role,
    Standing, Steps, Tally, Timestamp, Value, Verdict,
};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) request: Request,
    pub(crate) standing: Standing,
    pub(crate) now: Timestamp,
    pub(crate) advice: Option<Advice>,
    /// What has happened in each bucket that the engine asks about, in the order of asking.
    pub(crate) histories: Vec<Vec<(Timestamp, Tally)>>,
    pub(crate) others: Vec<(FactSpec, Reading<Value>)>,
    /// What the other engines have reached.
    pub(crate) verdict: Verdict,
}

/// The message of a panic.
pub(crate) struct Panic(pub(crate) String);

pub(crate) const SIMPLIFICATIONS: &[fn(&mut Trial)] = &[
    |trial| trial.advice = None,
    |trial| trial.histories.clear(),
    |trial| trial.others.iter_mut().for_each(|(_, reading)| *reading = Reading::Absent),
    |trial| trial.verdict = Verdict::Approve,
    |trial| trial.standing.frozen = false,
    |trial| trial.standing.pending = 0,
    |trial| trial.standing.intents.clear(),
    |trial| trial.standing.lineage.clear(),
    |trial| trial.request.agent = trial.request.agent.take().filter(|_| trial.has_records()),
    |trial| trial.request.amount = None,
    |trial| trial.request.args = None,
    |trial| trial.request.asset = None,
    |trial| trial.request.channel = trial.request.channel.filter(|_| trial.has_records()),
    |trial| trial.request.counterparty = None,
    |trial| trial.request.intent = None,
    |trial| trial.request.labels.clear(),
    |trial| trial.request.quantities.clear(),
    |trial| trial.request.resource = None,
    |trial| trial.request.risk = None,
    |trial| trial.request.run = None,
    |trial| trial.request.sanctioned = false,
    |trial| trial.request.targets.clear(),
    |trial| trial.request.tool = None,
];

impl Trial {
    pub(crate) fn needs(&self, engine: &dyn Engine) -> Result<Vec<Need>, Panic> {
        self.with_case(|case| {
            let mut needs = Needs::default();
            engine.needs(case, &mut needs);
            needs.as_slice().into()
        })
    }

    /// Answers as a ledger would: a shorter window of one bucket never holds more than a longer.
    pub(crate) fn tallies(&self, needs: &[Need]) -> Vec<Tally> {
        let answer = |need: &Need| {
            let is_same = |other: &Need| (other.meter, &other.bucket) == (need.meter, &need.bucket);
            let history = needs
                .iter()
                .position(is_same)
                .and_then(|first| self.histories.get(first.checked_rem(self.histories.len())?));
            let events = history.into_iter().flatten().filter(|(at, _)| *at >= need.since);
            events.fold(Tally::default(), |sum, (_, event)| Tally {
                count: sum.count.saturating_add(event.count),
                amount: sum.amount.saturating_add(event.amount),
            })
        };
        needs.iter().map(answer).collect()
    }

    /// Measures, judges and concludes. The decision's verdict is the engine's own, or APPROVE
    /// when it has no objection.
    pub(crate) fn decide(&self, engine: &dyn Engine, tallies: &[Tally]) -> Result<Decision, Panic> {
        let objection = |decision: &Decision| {
            let verdicts = decision.findings.iter().filter_map(|finding| finding.verdict);
            verdicts.max().unwrap_or(Verdict::Approve)
        };
        let decision = self.with_case(|case| {
            let others = self.others.iter().map(|(fact, reading)| (fact, reading.clone()));
            let own = engine.facts().iter().map(|fact| (fact, Reading::NotRun));
            let facts = others.chain(own).map(|(fact, reading)| (fact.name().into(), reading));
            let mut decision = Decision::new(Name::new(case.asset), facts.collect());
            let steps =
                Steps::new(engine, Role::of_built_in(engine.name()), self.others.len(), tallies);

            steps.measure(case, &mut decision);
            steps.judge(case, &mut decision);
            let reached = objection(&decision).max(self.verdict);
            steps.conclude(case, reached, &mut decision);
            decision.verdict = objection(&decision);
            decision
        })?;
        // A module's host catches what would be a panic in a native engine.
        match decision.findings.iter().find(|finding| finding.code == "engine-failed") {
            Some(failure) => Err(Panic(failure.detail.to_string())),
            None => Ok(decision),
        }
    }

    /// The same case, with an agent, a counterparty and a run that no engine has met.
    pub(crate) fn under_new_names(&self) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let name = format!("new-{:012}", MADE.fetch_add(1, Relaxed));
        let request = self.request.clone().agent(&name).counterparty(&name).run(&name);
        Self { request, standing: Standing::default(), ..self.clone() }
    }

    /// The records are those of this agent on this channel, so neither may change without them.
    fn has_records(&self) -> bool {
        !(self.standing.lineage.is_empty() && self.standing.intents.is_empty())
    }

    pub(crate) fn with_case<T>(&self, steps: impl FnOnce(&Case<'_>) -> T) -> Result<T, Panic> {
        let action = Action::new(&self.request);
        let mut case = Case::new(&action, &self.standing, self.now);
        case.advice = self.advice.as_ref();
        catch_unwind(AssertUnwindSafe(|| steps(&case))).map_err(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str);
            Panic(message.or(payload.downcast_ref().copied()).unwrap_or("with no message").into())
        })
    }
}
