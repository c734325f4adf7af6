//! The `risk` section of a policy, apart from its points.

use alloc::string::ToString;
use outlay_core_types::{Amount, Duration, Fixed, Json, Setting, SettingError, Thresholds};

const KEYS: [&str; 11] = [
    "like_tesoro",
    "weights",
    "full_size",
    "familiar_after",
    "full_deviation",
    "usual_window",
    "full_velocity",
    "velocity_window",
    "full_repricing",
    "dispute_floor",
    "points",
];
const WEIGHTS: [(&str, Fixed); 6] = [
    ("size", Fixed::from_millionths(250_000)),
    ("novelty", Fixed::from_millionths(200_000)),
    ("deviation", Fixed::from_millionths(200_000)),
    ("velocity", Fixed::from_millionths(150_000)),
    ("repricing", Fixed::from_millionths(100_000)),
    ("failures", Fixed::from_millionths(100_000)),
];
const FULL_SIZE: Amount = Amount::total(1_000_000_000);
const DISPUTE_FLOOR: Fixed = Fixed::from_millionths(600_000);

#[derive(Clone, Debug)]
pub(crate) struct Tuning {
    pub(crate) like_tesoro: bool,
    pub(crate) weights: [Fixed; 6],
    pub(crate) full_size: Amount,
    pub(crate) familiar_after: u64,
    pub(crate) full_deviation: Fixed,
    pub(crate) usual_window: Duration,
    pub(crate) full_velocity: u64,
    pub(crate) velocity_window: Duration,
    pub(crate) full_repricing: Fixed,
    pub(crate) dispute_floor: Fixed,
    pub(crate) thresholds: Thresholds,
}

impl Tuning {
    pub(crate) fn read(section: &Setting<'_>) -> Result<Self, SettingError> {
        section.only_keys(&[KEYS.as_slice(), &Thresholds::AT.keys()].concat())?;
        let count = |key, default| {
            let count = section.optional(key, |count| count.integer(1..=1_000_000_000))?;
            Ok(count.map_or(default, i64::unsigned_abs))
        };
        let multiple = |key, default| {
            Ok(section.optional(key, read_multiple)?.unwrap_or(Fixed::from_whole(default)))
        };
        let window = |key, seconds| {
            Ok(section.optional(key, Setting::duration)?.unwrap_or(Duration::from_seconds(seconds)))
        };
        Ok(Self {
            like_tesoro: section.optional("like_tesoro", Setting::bool)?.unwrap_or(false),
            weights: section.section("weights").shares(WEIGHTS)?,
            full_size: section.optional("full_size", read_size)?.unwrap_or(FULL_SIZE),
            familiar_after: count("familiar_after", 20)?,
            full_deviation: multiple("full_deviation", 5)?,
            usual_window: window("usual_window", 30 * 86_400)?,
            full_velocity: count("full_velocity", 10)?,
            velocity_window: window("velocity_window", 60)?,
            full_repricing: multiple("full_repricing", 3)?,
            dispute_floor: (section.optional("dispute_floor", Setting::share)?)
                .unwrap_or(DISPUTE_FLOOR),
            thresholds: Thresholds::AT.read(section, Setting::share)?,
        })
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = (&'static str, Json)> {
        let weights = WEIGHTS.iter().zip(self.weights).map(|((key, _), w)| (*key, w.into()));
        let settings = [
            ("weights", Json::object(weights)),
            ("full_size", self.full_size.into()),
            ("familiar_after", self.familiar_after.into()),
            ("full_deviation", self.full_deviation.into()),
            ("usual_window", self.usual_window.to_string().into()),
            ("full_velocity", self.full_velocity.into()),
            ("velocity_window", self.velocity_window.to_string().into()),
            ("full_repricing", self.full_repricing.into()),
            ("dispute_floor", self.dispute_floor.into()),
        ];
        let model = self.like_tesoro.then(|| ("like_tesoro", true.into()));
        settings.into_iter().chain(model).chain(self.thresholds.settings())
    }
}

fn read_size(setting: &Setting<'_>) -> Result<Amount, SettingError> {
    let size = Some(setting.amount()?).filter(|&size| size > Amount::ZERO);
    size.ok_or_else(|| setting.error("expected an amount above zero"))
}

fn read_multiple(setting: &Setting<'_>) -> Result<Fixed, SettingError> {
    let multiple = setting.fixed().ok().filter(|&multiple| multiple > Fixed::ONE);
    multiple.ok_or_else(|| setting.error("expected a multiple of the mean above 1, such as 3"))
}
