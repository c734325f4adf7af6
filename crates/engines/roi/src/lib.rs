#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

#[cfg(test)]
mod tests;

use alloc::vec::Vec;
use outlay_core_types::{
    Action, Amount, Case, Engine, FactSpec, Facts, Findings, Fixed, Glob, Json, Measures, Reading,
    Resource, Setting, SettingError, Tally, Thresholds, ValueKind, control,
};

const RATIO: FactSpec = FactSpec::new("roi.ratio", ValueKind::Decimal);

/// Divides what the policy says that a resource is worth by its price.
#[derive(Clone, Debug)]
pub struct Roi {
    /// Lowest first, so that the first match is the answer.
    expected: Vec<(Glob, Amount)>,
    thresholds: Thresholds,
}

impl Roi {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["roi"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its section from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let section = root.section("roi");
        section.only_keys(&[["expected"].as_slice(), &Thresholds::BELOW.keys()].concat())?;
        let mut expected = (section.section("expected").entries()?.iter())
            .map(|(_, row)| Ok((row.key_glob(Glob::for_resource)?, row.amount()?)))
            .collect::<Result<Vec<_>, SettingError>>()?;
        expected.sort_by_key(|&(_, value)| value);
        Ok(Self { expected, thresholds: Thresholds::BELOW.read(&section, Setting::fixed)? })
    }

    /// Its section in normal form, with every default stated.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        // Of two spellings of one pattern, the lower is written last, and stays.
        let rows = self.expected.iter().rev().map(|(glob, value)| (glob.as_str(), (*value).into()));
        let section = self.thresholds.settings().chain([("expected", Json::object(rows))]);
        [("roi", Json::object(section))].into()
    }

    #[inline]
    fn ratio(&self, action: &Action) -> Reading<Fixed> {
        let Some(price) = action.amount else { return Reading::Absent };
        // A free thing is priced at the smallest unit, and is never a loss.
        self.value(&action.targets).map(|value| {
            let free = || Fixed::ratio(value.atomic().max(1), 1);
            value.over(price).or_else(free).unwrap_or_default()
        })
    }

    /// The lowest that applies. Unknown when only some targets have one, so that adding a target
    /// neither lends its value to the rest nor hides theirs.
    #[inline]
    fn value(&self, targets: &[Resource]) -> Reading<Amount> {
        let declared = |target: &Resource| {
            let row = self.expected.iter().find(|(pattern, _)| pattern.matches(&target.value));
            Reading::or_absent(row.map(|&(_, value)| value))
        };
        let lower = |left, right| match (left, right) {
            (Reading::Measured(left), Reading::Measured(right)) => {
                Reading::Measured(Amount::min(left, right))
            }
            (Reading::Absent, Reading::Absent) => Reading::Absent,
            _ => Reading::Unknown,
        };
        targets.iter().map(declared).reduce(lower).unwrap_or(Reading::Absent)
    }
}

impl Engine for Roi {
    #[inline]
    fn name(&self) -> &'static str {
        control::ROI
    }

    #[inline]
    fn facts(&self) -> &[FactSpec] {
        &[RATIO]
    }

    #[inline]
    fn measure(&self, case: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        out.publish(RATIO, self.ratio(case.action));
    }

    #[inline]
    fn judge(&self, _: &Case<'_>, _: &[Tally], facts: &Facts, out: &mut Findings) {
        if let Some(finding) = self.thresholds.finding(RATIO, facts, "low-return") {
            out.add(finding);
        }
    }
}
