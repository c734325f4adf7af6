//! Earned authority: a per-action ceiling that rises with the value settled without dispute.

use alloc::{format, string::String, vec::Vec};
use outlay_core_types::{Amount, Json, Setting, SettingError};

/// Steps that rise in both what they ask and what they give.
#[derive(Clone, Debug, Default)]
pub(crate) struct Steps(Vec<Step>);

#[derive(Clone, Copy, Debug)]
struct Step {
    settled: Amount,
    limit: Amount,
}

impl Steps {
    pub(crate) fn read(setting: &Setting<'_>, start: Amount) -> Result<Self, SettingError> {
        let mut last = Step { settled: Amount::ZERO, limit: start };
        let steps = setting.list(|step| {
            step.only_keys(&["settled", "limit"])?;
            last = Step {
                settled: step.required("settled", |settled| read_above(settled, last.settled))?,
                limit: step.required("limit", |limit| read_above(limit, last.limit))?,
            };
            Ok(last)
        });
        steps.map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The limit of the highest step reached, if any is.
    #[inline]
    pub(crate) fn limit_at(&self, undisputed: Amount) -> Option<Amount> {
        self.0.iter().rfind(|step| step.settled <= undisputed).map(|step| step.limit)
    }

    /// The end of a sentence that says how the ceiling could next rise.
    pub(crate) fn prospect(&self, limit: Amount) -> Option<String> {
        let Step { settled, limit } = self.0.iter().find(|step| step.limit > limit)?;
        Some(format!("; it rises to {limit} once {settled} is settled without dispute"))
    }

    pub(crate) fn json(&self) -> Json {
        Json::array(self.0.iter().map(|step| {
            Json::object([("settled", step.settled.into()), ("limit", step.limit.into())])
        }))
    }
}

fn read_above(setting: &Setting<'_>, floor: Amount) -> Result<Amount, SettingError> {
    let amount = Some(setting.amount()?).filter(|&amount| amount > floor);
    amount.ok_or_else(|| setting.error(format!("each step must rise: expected more than {floor}")))
}
