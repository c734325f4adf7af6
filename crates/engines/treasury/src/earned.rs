//! Earned authority: a per-action ceiling that rises with what was settled without dispute.

use alloc::{format, string::String, vec::Vec};
use outlay_core_types::{Amount, Json, Setting, SettingError, Tally};

/// Steps that rise in both what they ask and what they give.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steps(pub(crate) Vec<EarnedStep>);

/// One step of an earned ceiling. It asks for either a settled value or a number of payments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EarnedStep {
    /// What the agent must have settled without dispute, or zero.
    pub settled: Amount,
    /// How many payments the counterparty must have had, or zero.
    pub payments: u64,
    /// The ceiling from then on.
    pub limit: Amount,
}

impl Steps {
    pub(crate) fn read(setting: &Setting<'_>, start: Amount) -> Result<Self, SettingError> {
        let mut last = EarnedStep { settled: Amount::ZERO, payments: 0, limit: start };
        let steps = setting.list(|step| {
            step.only_keys(&["settled", "payments", "limit"])?;
            let by_value = last.settled > Amount::ZERO || step.get("settled").is_some();
            match last.payments > 0 || step.get("payments").is_some() {
                true if by_value => {
                    return Err(step.error("steps go by `settled` or by `payments`, not both"));
                }
                true => {
                    let least = i64::try_from(last.payments).unwrap_or(i64::MAX).saturating_add(1);
                    let payments = step.required("payments", |it| it.integer(least..=i64::MAX))?;
                    last.payments = payments.unsigned_abs();
                }
                false => {
                    last.settled = step.required("settled", |it| read_above(it, last.settled))?
                }
            }
            last.limit = step.required("limit", |limit| read_above(limit, last.limit))?;
            Ok(last)
        });
        steps.map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn are_by_payments(&self) -> bool {
        self.0.first().is_some_and(|step| step.payments > 0)
    }

    /// The limit of the highest step reached, if any is. One dispute forfeits all payments.
    #[inline]
    pub(crate) fn limit_at(&self, settled: Tally, disputed: Tally) -> Option<Amount> {
        let value = settled.amount.saturating_sub(disputed.amount);
        let payments = if disputed.count == 0 { settled.count } else { 0 };
        let reached =
            self.0.iter().rfind(|step| step.settled <= value && step.payments <= payments);
        reached.map(|step| step.limit)
    }

    /// The end of a sentence that says how the ceiling could next rise.
    pub(crate) fn prospect(&self, limit: Amount) -> Option<String> {
        Some(match self.0.iter().find(|step| step.limit > limit)? {
            EarnedStep { settled, payments: 0, limit } => {
                format!("; it rises to {limit} once {settled} is settled without dispute")
            }
            EarnedStep { payments, limit, .. } => {
                format!("; it rises to {limit} after {payments} payments and no dispute")
            }
        })
    }

    pub(crate) fn json(&self) -> Json {
        Json::array(self.0.iter().map(|step| {
            let asks = match step.payments {
                0 => ("settled", step.settled.into()),
                payments => ("payments", payments.into()),
            };
            Json::object([asks, ("limit", step.limit.into())])
        }))
    }
}

fn read_above(setting: &Setting<'_>, floor: Amount) -> Result<Amount, SettingError> {
    let amount = Some(setting.amount()?).filter(|&amount| amount > floor);
    amount.ok_or_else(|| setting.error(format!("each step must rise: expected more than {floor}")))
}
