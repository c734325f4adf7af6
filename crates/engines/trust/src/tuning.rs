//! The `trust` section of a policy.

use alloc::vec::Vec;
use outlay_core_types::{Duration, Fixed, Json, Setting, SettingError, Thresholds};

const KEYS: [&str; 8] = [
    "like_tesoro",
    "cold_start",
    "weights",
    "full_volume",
    "full_age",
    "age_steps",
    "leverage",
    "dispute_penalty",
];
const WEIGHTS: [(&str, Fixed); 3] = [
    ("success", Fixed::from_millionths(450_000)),
    ("volume", Fixed::from_millionths(300_000)),
    ("age", Fixed::from_millionths(250_000)),
];
const COLD_START: Fixed = Fixed::from_millionths(250_000);
const DISPUTE_PENALTY: Fixed = Fixed::from_millionths(600_000);
const FULL_AGE: Duration = Duration::from_seconds(30 * 86_400);

#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    pub(crate) like_tesoro: bool,
    pub(crate) cold_start: Fixed,
    pub(crate) weights: [Fixed; 3],
    pub(crate) full_volume: u64,
    full_age: Duration,
    pub(crate) age_steps: u64,
    /// The age at which each step is reached. Each costs one tally.
    pub(crate) ages: Vec<Duration>,
    pub(crate) leverage: Fixed,
    pub(crate) dispute_penalty: Fixed,
    pub(crate) thresholds: Thresholds,
}

impl Tuning {
    pub(crate) fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&[KEYS.as_slice(), &Thresholds::BELOW.keys()].concat())?;
        let full_volume = section.optional("full_volume", |n| n.integer(1..=1_000_000))?;
        let full_age = section.optional("full_age", Setting::duration)?.unwrap_or(FULL_AGE);
        let steps = section.optional("age_steps", |n| n.integer(1..=30))?.unwrap_or(3);
        let age = |step| full_age.micros().saturating_mul(step).checked_div(steps);
        Ok(Self {
            like_tesoro: section.optional("like_tesoro", Setting::bool)?.unwrap_or(false),
            cold_start: section.optional("cold_start", Setting::share)?.unwrap_or(COLD_START),
            weights: section.section("weights").shares(WEIGHTS)?,
            full_volume: full_volume.map_or(20, i64::unsigned_abs),
            full_age,
            age_steps: steps.unsigned_abs(),
            ages: (1..=steps).filter_map(age).map(Duration::from_micros).collect(),
            leverage: section.optional("leverage", Setting::fixed)?.unwrap_or(Fixed::from_whole(2)),
            dispute_penalty: (section.optional("dispute_penalty", Setting::share)?)
                .unwrap_or(DISPUTE_PENALTY),
            thresholds: Thresholds::BELOW.read(section, Setting::share)?,
        })
    }

    pub(crate) fn settings(&self) -> Json {
        let weights = WEIGHTS.iter().zip(self.weights).map(|((key, _), w)| (*key, w.into()));
        let settings = [
            ("cold_start", self.cold_start.into()),
            ("weights", Json::object(weights)),
            ("full_volume", self.full_volume.into()),
            ("full_age", alloc::format!("{}", self.full_age).into()),
            ("age_steps", self.age_steps.into()),
            ("leverage", self.leverage.into()),
            ("dispute_penalty", self.dispute_penalty.into()),
        ];
        let model = self.like_tesoro.then(|| ("like_tesoro", true.into()));
        Json::object(settings.into_iter().chain(model).chain(self.thresholds.settings()))
    }
}
