#![doc = include_str!("../README.md")]
#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

mod alerts;
mod assets;
mod earned;
mod engine;
mod envelope;
mod evaluate;
mod explain;

pub use earned::EarnedStep;
pub use envelope::EnvelopeSpec;
pub use evaluate::{Evaluation, evaluate};
/// The vocabulary, so that a program that wants only budgets needs no second dependency.
pub use outlay_core_types as types;

use alerts::Alerts;
use alloc::vec::Vec;
use assets::Assets;
use envelope::Envelope;
use outlay_core_types::{
    Action, Channel, Fixed, Json, Keyword, Meter, Mode, Name, Setting, SettingError, Timestamp,
    Zone,
};

/// The envelopes and assets of both channels.
#[derive(Clone, Debug)]
pub struct Treasury {
    zone: Zone,
    external: Budget,
    internal: Budget,
    alerts: Alerts,
    meters: Vec<Meter>,
}

/// What one channel may spend.
#[derive(Clone, Debug)]
struct Budget {
    assets: Assets,
    envelopes: Vec<Envelope>,
    /// Whether an envelope may have a finding although `budget.ok` is true.
    observes: bool,
}

impl Treasury {
    /// The top-level keys of a policy that it reads.
    pub const KEYS: &'static [&'static str] = &["timezone", "assets", "envelopes", "alerts"];

    /// Reads a document that is for this engine alone, and refuses any other key.
    pub fn load(root: &Setting<'_>) -> Result<Self, SettingError> {
        root.only_keys(Self::KEYS).and_then(|()| Self::read(root))
    }

    /// Reads its keys from the top of a policy.
    pub fn read(root: &Setting<'_>) -> Result<Self, SettingError> {
        let zone = Zone::of_policy(root)?;
        let external = Budget::read(root, Channel::External)?;
        let internal = Budget::read(root, Channel::Internal)?;
        let envelopes = external.envelopes.iter().chain(&internal.envelopes);
        let meters = envelopes.flat_map(Envelope::meters).cloned().collect();
        let alerts = Alerts::read(&root.section("alerts"))?;
        Ok(Self { zone, external, internal, alerts, meters })
    }

    /// Its keys with every default stated and one spelling for each meaning.
    pub fn settings(&self) -> Vec<(&'static str, Json)> {
        let by_channel = |write: fn(&Budget) -> Json| {
            Json::object(Channel::ALL.iter().map(|&on| (on.as_str(), write(self.budget(on)))))
        };
        let envelopes = |budget: &Budget| Json::array(budget.envelopes.iter().map(Envelope::json));
        Vec::from([
            ("timezone", self.zone.name().into()),
            ("assets", by_channel(|budget| Json::array(budget.assets.iter()))),
            ("envelopes", by_channel(envelopes)),
            ("alerts", self.alerts.json()),
        ])
    }

    /// The action's asset, or its channel's first.
    #[inline]
    pub fn asset<'a>(&'a self, action: &'a Action) -> &'a Name {
        action.asset.as_ref().unwrap_or_else(|| self.budget(action.channel).assets.first())
    }

    /// Every envelope, external ones first, with its window as it stands at `now`.
    pub fn envelopes(&self, now: Timestamp) -> Vec<EnvelopeSpec> {
        let envelopes = self.external.envelopes.iter().chain(&self.internal.envelopes);
        envelopes.map(|envelope| envelope.spec(now, &self.zone, self.alerts.shares())).collect()
    }

    /// The lowest share of an envelope at which the ledger raises an alert.
    pub fn alert_share(&self) -> Fixed {
        self.alerts.shares().first().copied().unwrap_or(Fixed::ONE)
    }

    #[inline]
    fn budget(&self, channel: Channel) -> &Budget {
        match channel {
            Channel::External => &self.external,
            Channel::Internal => &self.internal,
        }
    }
}

impl Budget {
    fn read(root: &Setting<'_>, channel: Channel) -> Result<Self, SettingError> {
        let (assets, envelopes) = (root.section("assets"), root.section("envelopes"));
        let channels: Vec<&str> = Channel::ALL.iter().map(|channel| channel.as_str()).collect();
        assets.only_keys(&channels)?;
        envelopes.only_keys(&channels)?;
        let assets = assets.optional(channel.as_str(), Assets::read)?;
        let envelopes = Envelope::read_all(&envelopes.section(channel.as_str()), channel)?;
        Ok(Self {
            assets: assets.unwrap_or_else(|| Assets::usual(channel)),
            observes: envelopes.iter().any(|envelope| envelope.mode == Mode::Observe),
            envelopes,
        })
    }
}
