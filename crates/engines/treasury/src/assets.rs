//! The assets that a channel counts, one for one.

use alloc::{format, vec::Vec};
use outlay_core_types::{Channel, Finding, Name, Setting, SettingError, Verdict};

/// In upper case. Only the first's place has a meaning, so the others are sorted.
#[derive(Clone, Debug)]
pub(crate) struct Assets {
    first: Name,
    others: Vec<Name>,
}

impl Assets {
    pub(crate) fn usual(channel: Channel) -> Self {
        match channel {
            Channel::External => Self { first: "USDC".into(), others: ["USD".into()].into() },
            Channel::Internal => Self { first: "USD".into(), others: Vec::new() },
        }
    }

    pub(crate) fn read(setting: &Setting<'_>) -> Result<Self, SettingError> {
        let mut others =
            setting.list(|item| Ok(item.name()?.trim().to_ascii_uppercase().into()))?;
        let first: Name = others.first().cloned().ok_or_else(|| {
            setting.error("list at least one asset; to close a channel, give it a limit of 0")
        })?;
        others.retain(|asset| *asset != first);
        others.sort_unstable();
        others.dedup();
        Ok(Self { first, others })
    }

    #[inline]
    pub(crate) fn first(&self) -> &Name {
        &self.first
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Name> {
        [&self.first].into_iter().chain(&self.others)
    }

    #[inline]
    pub(crate) fn contains(&self, asset: &str) -> bool {
        self.iter().any(|listed| listed.eq_ignore_ascii_case(asset))
    }

    pub(crate) fn refusal(&self, asset: &Name, channel: Channel) -> Finding {
        let listed = self.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
        let detail = format!("the {channel} channel counts {listed}, and {asset} is not listed");
        Finding::new(Verdict::Reject, "unknown-asset", detail).about(asset)
    }
}
