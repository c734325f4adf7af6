//! The levels at which a score gives a verdict.

use crate::{FactSpec, Facts, Finding, Fixed, Json, Reading, Setting, SettingError, Verdict};
use alloc::format;

/// Up to one level for each of REVIEW, ESCALATE and REJECT. With none set, a score only informs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    high_is_bad: bool,
    levels: [Option<Fixed>; 3],
}

const VERDICTS: [Verdict; 3] = [Verdict::Review, Verdict::Escalate, Verdict::Reject];

impl Thresholds {
    /// For a score that is bad when low: `review_below`, `escalate_below` and `reject_below`.
    pub const BELOW: Self = Self { high_is_bad: false, levels: [None; 3] };
    /// For a score that is bad when high: `review_at`, `escalate_at` and `reject_at`.
    pub const AT: Self = Self { high_is_bad: true, levels: [None; 3] };

    /// The three keys that it is read from, the mildest first.
    pub const fn keys(&self) -> [&'static str; 3] {
        if self.high_is_bad {
            ["review_at", "escalate_at", "reject_at"]
        } else {
            ["review_below", "escalate_below", "reject_below"]
        }
    }

    /// Takes the levels that a section sets, each read by `level`.
    pub fn read<'a>(
        mut self,
        section: &Setting<'a>,
        level: impl Fn(&Setting<'a>) -> Result<Fixed, SettingError>,
    ) -> Result<Self, SettingError> {
        for (key, slot) in self.keys().into_iter().zip(&mut self.levels) {
            *slot = section.optional(key, &level)?;
        }
        Ok(self)
    }

    /// The levels that are set, under their keys.
    pub fn settings(&self) -> impl Iterator<Item = (&'static str, Json)> + use<> {
        let levels = self.keys().into_iter().zip(self.levels);
        levels.filter_map(|(key, level)| Some((key, level?.into())))
    }

    /// The most severe level that a fact crosses. An absent fact crosses none, and one that could
    /// not be measured crosses all.
    #[inline]
    pub fn finding(&self, fact: FactSpec, facts: &Facts, code: &'static str) -> Option<Finding> {
        // Most policies set none, and should pay for no call.
        self.levels.iter().any(Option::is_some).then(|| self.crossed(fact, facts, code)).flatten()
    }

    fn crossed(&self, fact: FactSpec, facts: &Facts, code: &'static str) -> Option<Finding> {
        let mut set = (VERDICTS.into_iter().zip(self.levels).rev())
            .filter_map(|(verdict, level)| Some((verdict, level?)));
        let (severest, _) = set.clone().next()?;
        let name = fact.name();
        let score = match facts.get(name) {
            Reading::Absent => return None,
            reading => reading.measured().and_then(|value| value.as_decimal()),
        };
        let Some(score) = score else {
            let detail = format!("{name} could not be measured, and the policy sets a threshold");
            return Some(Finding::new(severest, "unknown-score", detail));
        };
        let (verdict, level) = set.find(|&(_, level)| (score >= level) == self.high_is_bad)?;
        let side = if self.high_is_bad { "at or above" } else { "below" };
        Some(Finding::new(verdict, code, format!("{name} is {score}, {side} {level}")))
    }
}
