//! Why one intent does not admit an action.

use alloc::format;
use outlay_core_types::{Amount, Case, Finding, Intent, Tally, Timestamp, Verdict};

/// Plain data, so that intents can be compared without writing a sentence about each.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Revoked,
    Expired(Timestamp),
    WrongAsset,
    OverMaxAmount(Amount),
    OverTotal { total: Amount, left: Amount },
    UnknownUsage,
    OutsideResources,
}

impl Fault {
    /// The gravest fault, if there is one.
    pub(crate) fn of(intent: &Intent, case: &Case<'_>, spent: Option<&Tally>) -> Option<Self> {
        let outside = || {
            let inside = intent.resources.as_ref().is_none_or(|all| case.action.stays_within(all));
            (!inside).then_some(Self::OutsideResources)
        };
        Self::lapse(intent, case).or_else(|| Self::of_money(intent, case, spent)).or_else(outside)
    }

    pub(crate) fn lapse(intent: &Intent, case: &Case<'_>) -> Option<Self> {
        let expired = intent.expires.filter(|&expires| expires <= case.now).map(Self::Expired);
        intent.revoked.then_some(Self::Revoked).or(expired)
    }

    /// Lower is more lenient. Among refusals, one from an intent still in force says the most.
    pub(crate) fn rank(self) -> (Verdict, bool) {
        (self.verdict(), matches!(self, Self::Revoked | Self::Expired(_)))
    }

    #[cold]
    pub(crate) fn finding(self, intent: &Intent, case: &Case<'_>) -> Finding {
        let amount = case.action.amount.unwrap_or_default();
        let (code, fault) = match self {
            Self::Revoked => ("revoked", "has been revoked".into()),
            Self::Expired(expires) => ("expired", format!("expired at {expires}")),
            Self::WrongAsset => {
                let asset = intent.asset.as_deref().unwrap_or_default();
                ("wrong-asset", format!("is for {asset}, not {}", case.asset))
            }
            Self::OverMaxAmount(limit) => {
                ("over-max-amount", format!("allows {limit} in one action, and this is {amount}"))
            }
            Self::OverTotal { total, left } => {
                ("over-total", format!("has {left} left of {total}, and this is {amount}"))
            }
            Self::UnknownUsage => ("unknown-usage", "has a total whose use is not known".into()),
            Self::OutsideResources => {
                let patterns = intent.resources.as_deref().unwrap_or_default();
                let mut targets = case.action.targets.iter().map(|target| &target.value);
                let outside =
                    targets.find(|value| !patterns.iter().any(|glob| glob.matches(value)));
                let outside = outside.map_or("an action with no target", |value| value);
                ("outside-resources", format!("does not cover {outside}"))
            }
        };
        let detail = format!("the intent {} of {} {fault}", intent.intent, intent.agent);
        Finding::new(self.verdict(), code, detail).about(&intent.intent)
    }

    fn of_money(intent: &Intent, case: &Case<'_>, spent: Option<&Tally>) -> Option<Self> {
        let has_asset = case.action.amount.is_some() || case.action.asset.is_some();
        if has_asset
            && intent.asset.as_ref().is_some_and(|own| !own.eq_ignore_ascii_case(case.asset))
        {
            return Some(Self::WrongAsset);
        }
        let amount = case.action.amount?;
        if let Some(limit) = intent.max_amount.filter(|&limit| amount > limit) {
            return Some(Self::OverMaxAmount(limit));
        }
        let total = intent.total?;
        match spent.map(|spent| total.saturating_sub(spent.amount)) {
            Some(left) => (amount > left).then_some(Self::OverTotal { total, left }),
            None => Some(Self::UnknownUsage),
        }
    }

    fn verdict(self) -> Verdict {
        if matches!(self, Self::OutsideResources) { Verdict::Review } else { Verdict::Reject }
    }
}
