//! The five-factor points, and their bands.

use crate::table::Table;
use alloc::{format, string::ToString, vec::Vec};
use core::ops::RangeInclusive;
use outlay_core_types::{
    Action, Constraints, Duration, Finding, Findings, Glob, Json, Name, Setting, SettingError,
    Tally, Verdict, fold,
};

const KEYS: [&str; 8] = [
    "actor",
    "capability",
    "resource",
    "environment",
    "history",
    "bands",
    "constraints",
    "approvers",
];
/// The range of `environment` and of `history`.
const MODIFIER: RangeInclusive<i64> = -10..=15;

#[derive(Clone, Debug)]
pub(crate) struct Points {
    actor: Table,
    capability: Table,
    resource: Table,
    environment: i64,
    history: History,
    bands: Bands,
    constraints: Constraints,
    approvers: Vec<Name>,
}

impl Points {
    pub(crate) fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&KEYS)?;
        let mut approvers = section.section("approvers").list(|n| Ok(fold(&n.name()?).into()))?;
        approvers.sort_unstable();
        approvers.dedup();
        Ok(Self {
            actor: Table::read(&section.section("actor"), 20, Glob::new)?,
            capability: Table::read(&section.section("capability"), 25, Glob::new)?,
            resource: Table::read(&section.section("resource"), 25, Glob::for_resource)?,
            environment: section.optional("environment", |n| n.integer(MODIFIER))?.unwrap_or(0),
            history: section.optional("history", History::read)?.unwrap_or(History::NONE),
            bands: Bands::read(&section.section("bands"))?,
            constraints: Constraints::read(&section.section("constraints"))?,
            approvers,
        })
    }

    pub(crate) fn settings(&self) -> Json {
        let History { clean, per_refusal, window } = self.history;
        let history = [
            ("clean", clean.into()),
            ("per_refusal", per_refusal.into()),
            ("window", window.to_string().into()),
        ];
        let Bands { constrain, escalate, reject } = self.bands;
        let bands = [("constrain", constrain), ("escalate", escalate), ("reject", reject)];
        Json::object([
            ("actor", self.actor.settings()),
            ("capability", self.capability.settings()),
            ("resource", self.resource.settings()),
            ("environment", self.environment.into()),
            ("history", Json::object(history)),
            ("bands", Json::object(bands.map(|(key, from)| (key, from.into())))),
            ("constraints", (&self.constraints).into()),
            ("approvers", Json::array(&self.approvers)),
        ])
    }

    pub(crate) fn approvers(&self) -> &[Name] {
        &self.approvers
    }

    /// How far back refusals count, if they count at all.
    pub(crate) fn refusal_window(&self) -> Option<Duration> {
        (self.history.per_refusal > 0).then_some(self.history.window)
    }

    /// `None` when refusals count and their tally is missing.
    pub(crate) fn sum(&self, action: &Action, refusals: Option<Tally>) -> Option<i64> {
        let refusals = if self.refusal_window().is_some() { refusals?.count } else { 0 };
        let factors = [
            self.actor.highest([action.agent.as_str()]),
            self.capability.highest(action.tool.as_deref()),
            self.resource.highest(action.targets.iter().map(|target| target.value.as_str())),
            self.environment,
            self.history.points(refusals),
        ];
        Some(factors.into_iter().fold(0, i64::saturating_add).clamp(0, 100))
    }

    pub(crate) fn judge(&self, sum: Option<i64>, out: &mut Findings) {
        let Some(sum) = sum else {
            let detail = "risk.points could not be measured, and the policy sets bands";
            return out.add(Finding::new(Verdict::Reject, "unknown-points", detail));
        };
        let finding = |verdict, band, from| {
            let detail = format!("risk.points is {sum}, and the {band} band starts at {from}");
            Finding::new(verdict, "high-points", detail)
        };
        let Bands { constrain, escalate, reject } = self.bands;
        if sum >= constrain {
            out.constrain(&self.constraints);
        }
        if sum >= reject {
            out.add(finding(Verdict::Reject, "reject", reject));
        } else if sum >= escalate {
            out.add(finding(Verdict::Escalate, "escalate", escalate).liftable_by(&self.approvers));
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct History {
    clean: i64,
    per_refusal: i64,
    window: Duration,
}

impl History {
    const NONE: Self = Self { clean: 0, per_refusal: 0, window: Duration::from_seconds(86_400) };

    fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&["clean", "per_refusal", "window"])?;
        let clean = section.optional("clean", |n| n.integer(MODIFIER))?.unwrap_or(0);
        let per_refusal = section.optional("per_refusal", |n| n.integer(0..=25))?.unwrap_or(5);
        let window = section.optional("window", Setting::duration)?.filter(|_| per_refusal > 0);
        Ok(Self { clean, per_refusal, window: window.unwrap_or(Self::NONE.window) })
    }

    fn points(self, refusals: u64) -> i64 {
        let added = self.per_refusal.saturating_mul(i64::try_from(refusals).unwrap_or(i64::MAX));
        self.clean.saturating_add(added).min(*MODIFIER.end())
    }
}

/// The sum at which each band starts.
#[derive(Clone, Copy, Debug)]
struct Bands {
    constrain: i64,
    escalate: i64,
    reject: i64,
}

impl Bands {
    fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&["constrain", "escalate", "reject"])?;
        let start = |key, default: i64, next: i64| match section
            .optional(key, |start| start.integer(0..=100))?
        {
            Some(start) if start > next => Err(section
                .section(key)
                .error(format!("{key} cannot start above the next band, which starts at {next}"))),
            start => Ok(start.unwrap_or(default.min(next))),
        };
        let reject = start("reject", 81, 100)?;
        let escalate = start("escalate", 61, reject)?;
        Ok(Self { constrain: start("constrain", 31, escalate)?, escalate, reject })
    }
}
