//! The shares of a limit at which alerts are raised.

use alloc::{format, vec::Vec};
use outlay_core_types::{Fixed, Json, Setting, SettingError};

const DEFAULT_SHARE: Fixed = Fixed::from_millionths(800_000);
const MAX_SHARES: usize = 20;

/// At least one share, the lowest first, and each once.
#[derive(Clone, Debug)]
pub(crate) struct Alerts(Vec<Fixed>);

impl Alerts {
    pub(crate) fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&["share", "shares"])?;
        let Some(list) = section.get("shares") else {
            let share = section.optional("share", read_share)?;
            return Ok(Self([share.unwrap_or(DEFAULT_SHARE)].into()));
        };
        if let Some(share) = section.get("share") {
            return Err(share.key_error("give `share` or `shares`, not both"));
        }
        let mut shares = list.list(read_share)?;
        shares.sort_unstable();
        shares.dedup();
        if !(1..=MAX_SHARES).contains(&shares.len()) {
            return Err(
                list.error(format!("expected 1 to {MAX_SHARES} shares, as in [0.5, 0.8, 1]"))
            );
        }
        Ok(Self(shares))
    }

    pub(crate) fn shares(&self) -> &[Fixed] {
        &self.0
    }

    /// One share is always spelt `share`, so that both spellings give one digest.
    pub(crate) fn json(&self) -> Json {
        Json::object([match *self.shares() {
            [only] => ("share", only.into()),
            _ => ("shares", Json::array(self.0.iter().copied())),
        }])
    }
}

fn read_share(setting: &Setting<'_>) -> Result<Fixed, SettingError> {
    let share = setting.share().ok().filter(|&share| share > Fixed::ZERO);
    share.ok_or_else(|| setting.error("expected a share above 0 and at most 1, such as 0.8"))
}
