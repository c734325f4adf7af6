//! The contract between the governor and an engine.

use crate::{
    Action, Advice, Constraints, Decision, Edit, EnvelopeReading, FactSpec, Facts, Finding, Meter,
    Name, Needs, Reading, Review, Standing, Tally, Timestamp, Value, Verdict, control,
};
use alloc::{format, vec::Vec};

/// One control. It is a pure function of what it is given, and it can only tighten.
///
/// The governor calls `needs`, loads those tallies, calls every engine's `measure`, then every
/// `judge`, then every `conclude`. An engine is given only the tallies that it asked for.
///
/// ```
/// use outlay_core_types::*;
///
/// struct NoWeekendRuns;
///
/// impl Engine for NoWeekendRuns {
///     fn name(&self) -> &'static str {
///         "weekend"
///     }
///
///     fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
///         if case.action.run.as_deref() == Some("weekend") {
///             out.add(Finding::new(Verdict::Review, "weekend-run", "nobody is watching"));
///         }
///     }
/// }
///
/// let (action, standing) = (Request::new().run("weekend").into(), Standing::default());
/// let case = Case::new(&action, &standing, Timestamp::EPOCH);
/// assert_eq!(run_alone(&NoWeekendRuns, &case, |_| Tally::default()).verdict(), Some(Verdict::Review));
/// ```
pub trait Engine: Send + Sync {
    /// The control to which its findings are attributed.
    fn name(&self) -> &'static str;

    /// The facts that it publishes. Rules may name them.
    fn facts(&self) -> &[FactSpec] {
        &[]
    }

    /// The counters that the ledger must keep for it.
    fn meters(&self) -> &[Meter] {
        &[]
    }

    /// Asks for the tallies that this action touches.
    fn needs(&self, _case: &Case<'_>, _needs: &mut Needs) {}

    /// Publishes facts. A tally that is missing is unknown, never zero.
    fn measure(&self, _case: &Case<'_>, _tallies: &[Tally], _out: &mut Measures<'_>) {}

    /// Reads anybody's facts, and finds.
    fn judge(&self, _case: &Case<'_>, _tallies: &[Tally], _facts: &Facts, _out: &mut Findings) {}

    /// For the few engines that act on the verdict itself. All are shown the same one.
    fn conclude(&self, _case: &Case<'_>, _verdict: Verdict, _out: &mut Conclusion<'_>) {}
}

/// The action, and what is known about it apart from tallies.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Case<'a> {
    pub action: &'a Action,
    pub standing: &'a Standing,
    pub now: Timestamp,
    /// The action's asset, or the channel's first.
    pub asset: &'a str,
    pub advice: Option<&'a Advice>,
}

impl<'a> Case<'a> {
    /// A case with no advice, in the action's own asset or else USD.
    #[inline]
    pub fn new(action: &'a Action, standing: &'a Standing, now: Timestamp) -> Self {
        Self {
            action,
            standing,
            now,
            asset: action.asset.as_deref().unwrap_or("USD"),
            advice: None,
        }
    }
}

/// Where one engine publishes its facts.
pub struct Measures<'a> {
    engine: &'static str,
    declared: &'a [FactSpec],
    first_position: usize,
    /// Most engines publish in the order that they declare, so this one is tried first.
    next: usize,
    decision: &'a mut Decision,
}

impl<'a> Measures<'a> {
    /// For governors: the engine's facts stand from `first_position` on in `decision.facts`.
    #[doc(hidden)]
    #[inline]
    pub fn new(
        engine: &'a (impl Engine + ?Sized),
        first_position: usize,
        decision: &'a mut Decision,
    ) -> Self {
        Self { engine: engine.name(), declared: engine.facts(), first_position, next: 0, decision }
    }

    /// Publishes a measured value.
    #[inline(always)]
    pub fn measured(&mut self, fact: FactSpec, value: impl Into<Value>) {
        self.publish(fact, Reading::Measured(value));
    }

    /// Publishes a reading. An undeclared fact, or one of the wrong type, refuses the action.
    #[inline(always)]
    pub fn publish(&mut self, fact: FactSpec, reading: Reading<impl Into<Value>>) {
        let in_order = Some(self.next).filter(|&next| self.declared.get(next) == Some(&fact));
        let Some(own) = in_order.or_else(|| self.position_of(fact)) else {
            return self.undeclared(fact);
        };
        self.next = own.saturating_add(1);
        let Some(slot) = self.decision.facts.clear(self.first_position.saturating_add(own)) else {
            return;
        };
        // One store for each case, so that no reading is built elsewhere and then copied.
        match reading {
            Reading::Absent => *slot = Reading::Absent,
            Reading::NotRun => {}
            Reading::Unknown => *slot = Reading::Unknown,
            Reading::Measured(value) => match value.into() {
                value if value.kind() == fact.kind() => *slot = Reading::Measured(value),
                _ => self.undeclared(fact),
            },
        }
    }

    #[inline(never)]
    fn position_of(&self, fact: FactSpec) -> Option<usize> {
        self.declared.iter().position(|declared| *declared == fact)
    }

    #[cold]
    fn undeclared(&mut self, fact: FactSpec) {
        let detail = format!("the engine published {}, which it did not declare so", fact.name());
        let mut finding = Finding::new(Verdict::Reject, "undeclared-fact", detail);
        finding.control = self.engine.into();
        self.decision.findings.push(finding);
    }

    /// Records how the envelopes stand. Only `treasury` is heard.
    #[inline]
    pub fn envelopes(
        &mut self,
        readings: Vec<EnvelopeReading>,
        binding: Option<Name>,
        tightest: Option<Name>,
    ) {
        if self.engine == control::TREASURY {
            self.decision.envelopes = readings;
            self.decision.binding = binding;
            self.decision.tightest = tightest;
        }
    }
}

/// Where engines put what they find. Nothing that is added can be changed or taken away.
#[derive(Debug)]
pub struct Findings<'a> {
    engine: &'static str,
    findings: &'a mut Vec<Finding>,
    constraints: &'a mut Constraints,
    intents: &'a mut Vec<Name>,
    rule: &'a mut Option<Name>,
    rewrite: &'a mut Vec<Edit>,
}

impl Findings<'_> {
    /// For governors: lets an engine judge, under its own name.
    #[doc(hidden)]
    #[inline]
    pub fn hear(
        decision: &mut Decision,
        engine: &(impl Engine + ?Sized),
        case: &Case<'_>,
        tallies: &[Tally],
    ) {
        let Decision { facts, findings, constraints, intents, rule, rewrite, .. } = decision;
        let mut out =
            Findings { engine: engine.name(), findings, constraints, intents, rule, rewrite };
        engine.judge(case, tallies, facts, &mut out);
    }

    /// Adds a finding. Only `policy` may say APPROVE; from another engine it is a remark.
    #[inline(always)]
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(attributed(self.engine, finding));
    }

    /// Attaches constraints, intersected with any others.
    #[inline]
    pub fn constrain(&mut self, constraints: &Constraints) {
        self.constraints.intersect(constraints);
    }

    /// Counts the action in an intent's total. Only `intent` is heard.
    pub fn charge(&mut self, intent: &Name) {
        if self.engine == control::INTENT {
            self.intents.push(intent.clone());
        }
    }

    /// Names the rule that matched, and the edits that it proposes. Only `policy` is heard.
    #[inline]
    pub fn rule(&mut self, rule: &Name, rewrite: Vec<Edit>) {
        if self.engine == control::POLICY {
            (*self.rule, *self.rewrite) = (Some(rule.clone()), rewrite);
        }
    }
}

#[inline(always)]
fn attributed(engine: &'static str, mut finding: Finding) -> Finding {
    let is_policy = engine == control::POLICY;
    if !(is_policy && finding.control == control::SANCTIONS) {
        finding.control = engine.into();
    }
    finding.verdict = finding.verdict.filter(|&verdict| is_policy || verdict != Verdict::Approve);
    finding
}

/// Where an engine acts on the verdict that the judges reached.
pub struct Conclusion<'a>(Measures<'a>);

impl<'a> Conclusion<'a> {
    /// For governors.
    #[doc(hidden)]
    #[inline]
    pub fn new(measures: Measures<'a>) -> Self {
        Self(measures)
    }

    #[inline]
    pub fn facts(&self) -> &Facts {
        &self.0.decision.facts
    }

    #[inline]
    pub fn findings(&self) -> &[Finding] {
        &self.0.decision.findings
    }

    /// Publishes a fact for the record. Rules have already run, and saw it as not-run.
    #[inline(always)]
    pub fn publish(&mut self, fact: FactSpec, reading: Reading<impl Into<Value>>) {
        self.0.publish(fact, reading);
    }

    /// Refuses the action after all.
    pub fn reject(&mut self, code: &'static str, detail: impl Into<Name>) {
        let finding = Finding::new(Verdict::Reject, code, detail);
        self.0.decision.findings.push(attributed(self.0.engine, finding));
    }

    /// Says who must answer, and by when. Only `escalation` is heard.
    pub fn review(&mut self, review: Review) {
        if self.0.engine == control::ESCALATION {
            self.0.decision.review = Some(review);
        }
    }
}
