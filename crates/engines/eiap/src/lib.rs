#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

#[cfg(test)]
mod tests;

use alloc::{format, vec::Vec};
use outlay_core_types::{
    Amount, Case, Conclusion, Engine, FactSpec, Facts, Finding, Findings, Fixed, Json, Keyword,
    Measures, Name, Reading, Setting, SettingError, Tally, ValueKind, Verdict, control,
};

const ADVICE: FactSpec = FactSpec::new("eiap.advice", ValueKind::Text);
const WORTH_ASKING: FactSpec = FactSpec::new("eiap.worth_asking", ValueKind::Bool);
const BREAK_EVEN: FactSpec = FactSpec::new("eiap.break_even", ValueKind::Decimal);
const EXPECTED_GAIN: FactSpec = FactSpec::new("eiap.expected_gain", ValueKind::Decimal);

const COST: Amount = Amount::total(4_000);
const MIN_CHANCE: Fixed = Fixed::from_millionths(10_000);
const MAX_CHANCE: Fixed = Fixed::from_millionths(50_000);
/// The shares of doubt: no declared value, little trust, and a risk score near one half.
const DOUBT_WEIGHTS: [Fixed; 3] = [
    Fixed::from_millionths(400_000),
    Fixed::from_millionths(300_000),
    Fixed::from_millionths(300_000),
];

/// Weighs the money at stake, times the chance that advice changes the verdict, against its cost.
#[derive(Clone, Debug)]
pub struct Eiap {
    cost: Amount,
    min_chance: Fixed,
    max_chance: Fixed,
    unpriced_exposure: Amount,
}

impl Eiap {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["eiap"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its section from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let section = root.section("eiap");
        section.only_keys(&["cost", "min_chance", "max_chance", "unpriced_exposure"])?;
        let max_chance = section.optional("max_chance", Setting::share)?.unwrap_or(MAX_CHANCE);
        let min_chance = section.optional("min_chance", |setting| match setting.share()? {
            chance if chance <= max_chance => Ok(chance),
            _ => Err(setting.error(format!("it cannot be above max_chance, {max_chance}"))),
        })?;
        Ok(Self {
            cost: section.optional("cost", Setting::amount)?.unwrap_or(COST),
            min_chance: min_chance.unwrap_or(MIN_CHANCE.min(max_chance)),
            max_chance,
            unpriced_exposure: (section.optional("unpriced_exposure", Setting::amount)?)
                .unwrap_or_default(),
        })
    }

    /// Its section in normal form, with every default stated.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        let section = [
            ("cost", self.cost.into()),
            ("min_chance", self.min_chance.into()),
            ("max_chance", self.max_chance.into()),
            ("unpriced_exposure", self.unpriced_exposure.into()),
        ];
        [("eiap", Json::object(section))].into()
    }

    /// Whether a decision's facts say that asking pays.
    pub fn is_worth_asking(facts: &Facts) -> bool {
        facts.get(WORTH_ASKING.name()).measured().and_then(|worth| worth.as_bool()) == Some(true)
    }

    /// A score that was not measured leaves the most doubt.
    #[inline]
    fn chance(&self, facts: &Facts) -> Fixed {
        let unvalued = facts.decimal("roi.ratio").map_or(Fixed::ONE, |_| Fixed::ZERO);
        let distrust = Fixed::ONE.saturating_sub(facts.decimal("trust.score").unwrap_or_default());
        let ambiguity = facts.decimal("risk.score").map_or(Fixed::ONE, |risk| {
            let to_nearer_end = risk.min(Fixed::ONE.saturating_sub(risk));
            to_nearer_end.saturating_add(to_nearer_end)
        });
        let doubt = Fixed::weighted([unvalued, distrust, ambiguity].into_iter().zip(DOUBT_WEIGHTS));
        let span = self.max_chance.saturating_sub(self.min_chance);
        self.min_chance.saturating_add(span.saturating_mul(doubt))
    }
}

impl Engine for Eiap {
    #[inline]
    fn name(&self) -> &'static str {
        control::EIAP
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[ADVICE, WORTH_ASKING, BREAK_EVEN, EXPECTED_GAIN]
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        let advice = match case.advice.map(|advice| advice.verdict) {
            None => Reading::Absent,
            Some(None) => Reading::NotRun,
            Some(Some(verdict)) => Reading::Measured(Name::fixed(verdict.as_str())),
        };
        out.publish(ADVICE, advice);
    }

    #[inline]
    fn judge(&self, case: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        if let Some(advice) = case.advice
            && let Some(verdict) = advice.verdict.filter(|&verdict| verdict > Verdict::Approve)
        {
            let detail = format!("the advisor, {}, answered {verdict}", advice.model);
            out.add(Finding::new(verdict, "advisor", detail));
        }
    }

    #[inline]
    fn conclude(&self, case: &Case<'_>, verdict: Verdict, out: &mut Conclusion<'_>) {
        // When the advisor alone refused, the record keeps the figures on which it was asked.
        let is_closed = verdict == Verdict::Reject && !only_the_advisor_rejects(out.findings());
        let chance = if is_closed { Fixed::ZERO } else { self.chance(out.facts()) };
        let gain = case.action.amount.unwrap_or(self.unpriced_exposure).times(chance);
        let break_even = Fixed::ratio(self.cost.atomic(), chance.millionths());
        out.publish(WORTH_ASKING, Reading::Measured(gain > self.cost));
        out.publish(BREAK_EVEN, Reading::or_absent(break_even));
        out.publish(EXPECTED_GAIN, Reading::Measured(gain));
    }
}

fn only_the_advisor_rejects(findings: &[Finding]) -> bool {
    let rejections = findings.iter().filter(|finding| finding.verdict == Some(Verdict::Reject));
    rejections.map(|finding| finding.control.as_str()).eq([control::EIAP])
}
