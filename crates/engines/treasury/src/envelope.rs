//! One envelope of a policy: how it is read, and how it is written back.

use crate::{
    earned::Steps,
    window::{Window, Zone},
};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use outlay_core_types::{
    Channel, Event, Filter, Json, Keyword, Meter, Name, Per, Quantity, Setting, SettingError,
    Timestamp,
};

const MAX_PER_CHANNEL: usize = 1000;
const KEYS: [&str; 8] = ["name", "limit", "count", "window", "per", "match", "hard", "earned"];
const PERS: [Per; 8] = [
    Per::All,
    Per::Agent,
    Per::Team,
    Per::Counterparty,
    Per::Resource,
    Per::Run,
    Per::AgentCounterparty,
    Per::AgentResource,
];

/// An envelope as it stands at one instant, for status pages and alerts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnvelopeSpec {
    pub name: Name,
    pub channel: Channel,
    /// For earned authority, the ceiling that an agent starts with.
    pub limit: Quantity,
    /// As a policy spells it: `action`, `15m`, `day`.
    pub window: String,
    /// Whether a breach is REJECT, as it always is on the internal channel.
    pub hard: bool,
    /// What counts its use. `None` for a per-action ceiling.
    pub meter: Option<Meter>,
    /// The first instant whose spend still counts.
    pub since: Timestamp,
}

#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    pub(crate) name: Name,
    pub(crate) channel: Channel,
    pub(crate) limit: Quantity,
    pub(crate) window: Window,
    pub(crate) hard: bool,
    pub(crate) kind: Kind,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    Ceiling(Filter),
    Earned { steps: Steps, settled: Meter, disputed: Meter },
    Cumulative(Meter),
}

impl Envelope {
    pub(crate) fn read_all(
        list: &Setting<'_>,
        channel: Channel,
    ) -> Result<Vec<Self>, SettingError> {
        if list.json().as_array().is_some_and(|items| items.len() > MAX_PER_CHANNEL) {
            return Err(list.error(format!("a channel has at most {MAX_PER_CHANNEL} envelopes")));
        }
        let mut envelopes: Vec<Self> = Vec::new();
        for item in list.items()? {
            let envelope = Self::read(&item, channel)?;
            if envelopes.iter().any(|earlier| earlier.name == envelope.name) {
                let message = format!("two {channel} envelopes are named {:?}", envelope.name);
                return Err(item.section("name").error(message));
            }
            envelopes.push(envelope);
        }
        Ok(envelopes)
    }

    pub(crate) fn json(&self) -> Json {
        let limit = match self.limit {
            Quantity::Money(limit) => ("limit", limit.into()),
            Quantity::Count(count) => ("count", count.into()),
        };
        let (filter, particular) = match &self.kind {
            Kind::Ceiling(filter) => (filter, ("earned", Steps::default().json())),
            Kind::Earned { steps, settled, .. } => (settled.filter(), ("earned", steps.json())),
            Kind::Cumulative(meter) => (meter.filter(), ("per", meter.per().as_str().into())),
        };
        Json::object([
            ("name", (&self.name).into()),
            limit,
            ("window", self.window.to_string().into()),
            ("match", filter.into()),
            ("hard", self.hard.into()),
            particular,
        ])
    }

    pub(crate) fn spec(&self, now: Timestamp, zone: &Zone) -> EnvelopeSpec {
        EnvelopeSpec {
            name: self.name.clone(),
            channel: self.channel,
            limit: self.limit,
            window: self.window.to_string(),
            hard: self.hard,
            meter: if let Kind::Cumulative(meter) = &self.kind {
                Some(meter.clone())
            } else {
                None
            },
            since: self.window.start(now, zone),
        }
    }

    pub(crate) fn meters(&self) -> Vec<&Meter> {
        match &self.kind {
            Kind::Ceiling(_) => Vec::new(),
            Kind::Earned { settled, disputed, .. } => [settled, disputed].into(),
            Kind::Cumulative(meter) => [meter].into(),
        }
    }

    fn read(setting: &Setting<'_>, channel: Channel) -> Result<Self, SettingError> {
        setting.only_keys(&KEYS)?;
        let name = setting.required("name", Setting::name)?;
        let limit = read_limit(setting)?;
        let window = setting.required("window", Window::read)?;
        let hard = setting.optional("hard", Setting::bool)?.unwrap_or(false);
        let kind = Kind::read(setting, channel, limit, window)?;
        Ok(Self { name, channel, limit, window, hard: hard || channel == Channel::Internal, kind })
    }
}

impl Kind {
    fn read(
        setting: &Setting<'_>,
        channel: Channel,
        limit: Quantity,
        window: Window,
    ) -> Result<Self, SettingError> {
        let per = setting.optional("per", read_per)?.unwrap_or(Per::All);
        let filter = Filter::read(&setting.section("match"))?;
        let meter = |event, per| Meter::new(event, Some(channel), per).matching(filter.clone());
        match (window, limit, setting.get("earned")) {
            (Window::Action, Quantity::Count(_), _) => Err(setting
                .section("window")
                .error("a count needs a stretch of time to count in, such as 60s or day")),
            (Window::Action, Quantity::Money(start), _) => {
                let steps = Steps::read(&setting.section("earned"), start)?;
                if steps.is_empty() {
                    return Ok(Self::Ceiling(filter));
                }
                let [settled, disputed] =
                    [Event::Settled, Event::Disputed].map(|event| match steps.are_by_payments() {
                        true => Meter::new(event, None, Per::Counterparty).matching(filter.clone()),
                        false => meter(event, Per::Agent),
                    });
                Ok(Self::Earned { steps, settled, disputed })
            }
            (_, _, Some(earned)) => {
                Err(earned.key_error("only a limit with `window: action` can be earned"))
            }
            (_, _, None) => Ok(Self::Cumulative(meter(Event::Allowed, per))),
        }
    }
}

fn read_limit(envelope: &Setting<'_>) -> Result<Quantity, SettingError> {
    match (envelope.get("limit"), envelope.get("count")) {
        (Some(limit), None) => limit.amount().map(Quantity::Money),
        (None, Some(count)) => count.count().map(Quantity::Count),
        (Some(_), Some(count)) => {
            Err(count
                .key_error("an envelope has a limit or a count, not both: write two envelopes"))
        }
        (None, None) => {
            Err(envelope.error("an envelope needs a limit (money) or a count (actions)"))
        }
    }
}

fn read_per(setting: &Setting<'_>) -> Result<Per, SettingError> {
    let word = setting.text()?;
    let per = Per::parse(&word).ok().filter(|per| PERS.contains(per));
    per.ok_or_else(|| setting.unknown("value", &word, PERS.map(Per::as_str)))
}
