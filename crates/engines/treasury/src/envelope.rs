//! One envelope of a policy: how it is read, and how it is written back.

use crate::earned::{EarnedStep, Steps};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use outlay_core_types::{
    Channel, EnvelopeReading, Event, Filter, Fixed, Json, Key, Keyword, Meter, Mode, Name, Per,
    Quantity, Setting, SettingError, Timestamp, Window, Zone, check_label_name,
};

const MAX_PER_CHANNEL: usize = 1000;
const KEYS: [&str; 11] = [
    "name", "limit", "count", "unit", "window", "per", "match", "required", "hard", "mode",
    "earned",
];

/// An envelope as it stands at one instant, for status pages and alerts.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnvelopeSpec {
    /// The envelope's name.
    pub name: Name,
    /// The channel that it is on.
    pub channel: Channel,
    /// For earned authority, the ceiling that an agent starts with.
    pub limit: Quantity,
    /// As a policy spells it: `action`, `15m`, `day`.
    pub window: String,
    /// The same as a value.
    pub span: Window,
    /// Whether a breach is REJECT, as it always is on the internal channel.
    pub hard: bool,
    /// What counts its use. `None` for a per-action ceiling.
    pub meter: Option<Meter>,
    /// The first instant whose spend still counts.
    pub since: Timestamp,
    /// When its day, week or month ends.
    pub until: Option<Timestamp>,
    /// What its buckets are keyed by.
    pub key: Key,
    /// The quantity that it limits. `None` for money, and for a count of actions.
    pub unit: Option<Name>,
    /// Whether it is enforced or only observed.
    pub mode: Mode,
    /// The shares of its limit at which alerts are raised, the lowest first.
    pub alert_shares: Vec<Fixed>,
    /// Which actions it is about.
    pub filter: Filter,
    /// If it is `required`, the fields that an action must state besides the unit.
    pub required: Option<Key>,
    /// The steps by which a ceiling rises.
    pub earned: Vec<EarnedStep>,
}

impl EnvelopeSpec {
    /// How one of its buckets stands when nothing has been used.
    pub fn reading(&self, bucket: Name) -> EnvelopeReading {
        let mut reading = EnvelopeReading::new(self.name.clone(), bucket, self.limit, None);
        reading.mode = self.mode;
        reading.sealed = self.key.reads_arguments();
        reading.unit.clone_from(&self.unit);
        reading
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    pub(crate) name: Name,
    pub(crate) channel: Channel,
    pub(crate) limit: Quantity,
    pub(crate) unit: Option<Name>,
    pub(crate) window: Window,
    /// As the policy gives it. Only a cumulative envelope has these buckets.
    pub(crate) per: Key,
    /// Whether an action must state each field of `per`, and the unit.
    pub(crate) required: bool,
    pub(crate) mode: Mode,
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

    /// `unit`, `required` and `mode` are stated only where they are used, so that a policy without
    /// them has the same digest in every release.
    pub(crate) fn json(&self) -> Json {
        let mut members = Vec::from([
            ("name", (&self.name).into()),
            match self.limit {
                Quantity::Money(limit) => ("limit", limit.into()),
                Quantity::Count(limit) if self.unit.is_some() => ("limit", limit.into()),
                Quantity::Count(count) => ("count", count.into()),
            },
            ("window", self.window.to_string().into()),
            ("match", self.filter().into()),
            ("hard", self.hard.into()),
            match &self.kind {
                Kind::Ceiling(_) => ("earned", Steps::default().json()),
                Kind::Earned { steps, .. } => ("earned", steps.json()),
                Kind::Cumulative(_) => ("per", (&self.per).into()),
            },
        ]);
        members.extend(self.unit.as_ref().map(|unit| ("unit", unit.into())));
        if self.required {
            members.extend([("required", true.into()), ("per", (&self.per).into())]);
        }
        if self.mode != Mode::Enforce {
            members.push(("mode", self.mode.as_str().into()));
        }
        Json::object(members)
    }

    pub(crate) fn filter(&self) -> &Filter {
        match &self.kind {
            Kind::Ceiling(filter) => filter,
            Kind::Earned { settled: meter, .. } | Kind::Cumulative(meter) => meter.filter(),
        }
    }

    pub(crate) fn spec(&self, now: Timestamp, zone: &Zone, alert_shares: &[Fixed]) -> EnvelopeSpec {
        let (meter, key) = match &self.kind {
            Kind::Ceiling(_) => (None, Key::default()),
            Kind::Earned { settled, .. } => {
                (None, Key::of(&[settled.per().as_str()]).unwrap_or_default())
            }
            Kind::Cumulative(meter) => (Some(meter.clone()), self.per.clone()),
        };
        EnvelopeSpec {
            name: self.name.clone(),
            channel: self.channel,
            limit: self.limit,
            window: self.window.to_string(),
            span: self.window,
            hard: self.hard,
            meter,
            since: self.window.start(now, zone),
            until: self.window.end(now, zone),
            key,
            unit: self.unit.clone(),
            mode: self.mode,
            alert_shares: alert_shares.into(),
            filter: self.filter().clone(),
            required: self.required.then(|| self.per.clone()),
            earned: match &self.kind {
                Kind::Earned { steps, .. } => steps.0.clone(),
                _ => Vec::new(),
            },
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
        let unit = setting.optional("unit", read_unit)?;
        let limit = read_limit(setting, unit.is_some())?;
        let window = setting.required("window", Window::read)?;
        let hard = setting.optional("hard", Setting::bool)?.unwrap_or(false);
        let per = setting.optional("per", Key::read)?.unwrap_or_default();
        let required = setting.optional("required", Setting::bool)?.unwrap_or(false);
        if required && per.is_empty() && unit.is_none() {
            let message = "there is nothing to require: the envelope has no `per` and no `unit`";
            return Err(setting.section("required").key_error(message));
        }
        let mut envelope = Self {
            name,
            channel,
            limit,
            unit,
            window,
            per,
            required,
            mode: setting.optional("mode", Setting::keyword)?.unwrap_or_default(),
            hard: hard || channel == Channel::Internal,
            kind: Kind::Ceiling(Filter::read(&setting.section("match"))?),
        };
        envelope.kind = envelope.read_kind(setting)?;
        Ok(envelope)
    }

    fn read_kind(&self, setting: &Setting<'_>) -> Result<Kind, SettingError> {
        let (filter, channel) = (self.filter().clone(), Some(self.channel));
        match (self.window, self.limit, setting.get("earned")) {
            (Window::Action, Quantity::Count(_), _) if self.unit.is_none() => Err(setting
                .section("window")
                .error("a count needs a stretch of time to count in, such as 60s or day")),
            (Window::Action, Quantity::Count(_), _) => match setting.section("earned") {
                earned if earned.items()?.is_empty() => Ok(Kind::Ceiling(filter)),
                earned => Err(earned.key_error("only a limit in money can be earned")),
            },
            (Window::Action, Quantity::Money(start), _) => {
                let steps = Steps::read(&setting.section("earned"), start)?;
                if steps.is_empty() {
                    return Ok(Kind::Ceiling(filter));
                }
                let (channel, per) = match steps.are_by_payments() {
                    true => (None, Per::Counterparty),
                    false => (channel, Per::Agent),
                };
                let [settled, disputed] = [Event::Settled, Event::Disputed]
                    .map(|event| Meter::new(event, channel, per).matching(filter.clone()));
                Ok(Kind::Earned { steps, settled, disputed })
            }
            (_, _, Some(earned)) => {
                Err(earned.key_error("only a limit with `window: action` can be earned"))
            }
            (_, _, None) => {
                let meter = Meter::keyed(Event::Allowed, channel, &self.per).matching(filter);
                Ok(Kind::Cumulative(match &self.unit {
                    Some(unit) => meter.of_quantity(unit),
                    None => meter,
                }))
            }
        }
    }
}

fn read_unit(setting: &Setting<'_>) -> Result<Name, SettingError> {
    let unit = setting.name()?;
    check_label_name(&unit).map_err(|error| setting.error(error))?;
    Ok(unit)
}

fn read_limit(envelope: &Setting<'_>, has_unit: bool) -> Result<Quantity, SettingError> {
    match (envelope.get("limit"), envelope.get("count")) {
        (Some(limit), None) if has_unit => limit.count().map(Quantity::Count),
        (Some(limit), None) => limit.amount().map(Quantity::Money),
        (None, Some(count)) if has_unit => {
            Err(count.key_error("`count` is of actions: write `limit` for a number of the unit"))
        }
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
