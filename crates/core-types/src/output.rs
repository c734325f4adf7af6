//! Where an engine puts what it measures, finds and concludes.

use crate::{
    Constraints, Decision, Edit, EnvelopeReading, FactSpec, Facts, Finding, Name, Reading, Review,
    Role, Value, Verdict, control,
};
use alloc::{format, vec::Vec};

/// Whose output it is, and what that engine may do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Author {
    pub(crate) name: &'static str,
    pub(crate) role: Role,
}

impl Author {
    /// The finding under the engine's own name, and with no approval that it may not give.
    #[inline(always)]
    fn sign(self, mut finding: Finding) -> Finding {
        let approves = self.role == Role::Approval;
        if !(approves && finding.control == control::SANCTIONS) {
            finding.control = self.name.into();
        }
        finding.verdict =
            finding.verdict.filter(|&verdict| approves || verdict != Verdict::Approve);
        finding
    }
}

/// Where one engine publishes its facts.
pub struct Measures<'a> {
    pub(crate) author: Author,
    pub(crate) declared: &'a [FactSpec],
    pub(crate) first_position: usize,
    /// Most engines publish in the order that they declare, so this one is tried first.
    pub(crate) next: usize,
    pub(crate) decision: &'a mut Decision,
}

impl Measures<'_> {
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
        self.reject_with(Finding::remark("undeclared-fact", detail));
    }

    fn reject_with(&mut self, mut finding: Finding) {
        finding.verdict = Some(Verdict::Reject);
        self.decision.findings.push(self.author.sign(finding));
    }

    /// Records how the envelopes stand. It does nothing outside [`Role::Budgets`].
    #[inline]
    pub fn envelopes(
        &mut self,
        readings: Vec<EnvelopeReading>,
        binding: Option<Name>,
        tightest: Option<Name>,
    ) {
        if self.author.role == Role::Budgets {
            self.decision.envelopes = readings;
            self.decision.binding = binding;
            self.decision.tightest = tightest;
        }
    }
}

/// Where engines put what they find. Nothing that is added can be changed or taken away.
#[derive(Debug)]
pub struct Findings<'a> {
    pub(crate) author: Author,
    pub(crate) findings: &'a mut Vec<Finding>,
    pub(crate) constraints: &'a mut Constraints,
    pub(crate) intents: &'a mut Vec<Name>,
    pub(crate) rule: &'a mut Option<Name>,
    pub(crate) rewrite: &'a mut Vec<Edit>,
}

impl Findings<'_> {
    /// Adds a finding. Outside [`Role::Approval`], an APPROVE is only a remark.
    #[inline(always)]
    pub fn add(&mut self, finding: Finding) {
        self.findings.push(self.author.sign(finding));
    }

    /// Attaches constraints, intersected with any others.
    #[inline]
    pub fn constrain(&mut self, constraints: &Constraints) {
        self.constraints.intersect(constraints);
    }

    /// Counts the action in an intent's total. It does nothing outside [`Role::Intents`].
    pub fn charge(&mut self, intent: &Name) {
        if self.author.role == Role::Intents {
            self.intents.push(intent.clone());
        }
    }

    /// Names the rule that matched, and the edits that it proposes. It does nothing outside
    /// [`Role::Approval`].
    #[inline]
    pub fn rule(&mut self, rule: &Name, rewrite: Vec<Edit>) {
        if self.author.role == Role::Approval {
            *self.rule = Some(rule.clone());
            *self.rewrite = rewrite;
        }
    }
}

/// Where an engine acts on the verdict that the judges reached.
pub struct Conclusion<'a>(pub(crate) Measures<'a>);

impl Conclusion<'_> {
    /// Every engine's facts.
    #[inline]
    pub fn facts(&self) -> &Facts {
        &self.0.decision.facts
    }

    /// Every engine's findings so far.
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
        self.reject_with(Finding::remark(code, detail));
    }

    /// Refuses the action with this finding, whose verdict becomes REJECT.
    pub fn reject_with(&mut self, finding: Finding) {
        self.0.reject_with(finding);
    }

    /// Says who must answer, and by when. It does nothing outside [`Role::Reviews`].
    pub fn review(&mut self, review: Review) {
        if self.0.author.role == Role::Reviews {
            self.0.decision.review = Some(review);
        }
    }
}
