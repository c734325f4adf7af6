//! A random policy, as the model reads it and as JSON for the ledger.

use crate::Dice;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use outlay::{Amount, Json};

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const HOUR: i64 = 3600 * SECOND;
pub(crate) const UNIT: u128 = 1_000_000;
pub(crate) const SANCTIONED: &str = "bad-co";

/// Among them a half-hour change, and changes that skip or repeat midnight.
const ZONES: [&str; 6] = [
    "UTC",
    "Europe/Berlin",
    "America/New_York",
    "Australia/Lord_Howe",
    "America/Havana",
    "Asia/Kathmandu",
];

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    zone: &'static str,
    pub(crate) rules_of_zone: TimeZone,
    pub(crate) envelopes: Vec<Envelope>,
    pub(crate) approve_below: u128,
    pub(crate) escalate_above: u128,
    pub(crate) quorum: usize,
    pub(crate) timeout: i64,
    pub(crate) review_timeout: i64,
    pub(crate) max_pending: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    pub(crate) name: String,
    pub(crate) internal: bool,
    pub(crate) counts: bool,
    pub(crate) limit: u128,
    pub(crate) window: Window,
    pub(crate) per: Option<&'static str>,
    pub(crate) hard: bool,
    pub(crate) only_market: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Window {
    Action,
    Rolling(i64),
    Day,
    Week,
    Month,
    Lifetime,
}

impl Plan {
    pub(crate) fn draw(dice: &mut Dice) -> Self {
        let zone = dice.pick(&ZONES);
        Self {
            zone,
            rules_of_zone: TimeZoneDatabase::bundled().get(zone).unwrap(),
            envelopes: (0..1 + dice.below(7)).map(|index| Envelope::draw(index, dice)).collect(),
            approve_below: dice.pick(&[2, 6, 20, 20]) * UNIT,
            escalate_above: dice.pick(&[7, 50]) * UNIT,
            quorum: dice.pick(&[1, 1, 2]),
            timeout: dice.pick(&[60 * SECOND, HOUR]),
            review_timeout: dice.pick(&[90 * SECOND, 24 * HOUR]),
            max_pending: dice.pick(&[2, 10, 1000]),
        }
    }

    pub(crate) fn document(&self) -> Json {
        let channel = |internal: bool| {
            let envelopes = self.envelopes.iter().filter(|envelope| envelope.internal == internal);
            envelopes.map(Envelope::json).collect::<Vec<_>>().join(",")
        };
        let Self { zone, quorum, timeout, review_timeout, max_pending, .. } = self;
        let (below, above) =
            (Amount::total(self.approve_below), Amount::total(self.escalate_above));
        let text = format!(
            r#"{{"version": 1, "name": "sim", "timezone": "{zone}",
            "envelopes": {{"external": [{}], "internal": [{}]}},
            "sanctions": {{"counterparties": ["{SANCTIONED}"]}},
            "escalation": {{"quorum": {quorum}, "timeout": "{timeout}us", "review_timeout": "{review_timeout}us", "max_pending": {max_pending}}},
            "rules": [
                {{"id": "large", "when": {{"amount": {{"gt": {above}}}}}, "then": "ESCALATE"}},
                {{"id": "small", "when": {{"amount": {{"lt": {below}}}}}, "then": "APPROVE"}},
                {{"id": "tool", "when": {{"amount": {{"state": "absent"}}}}, "then": "APPROVE"}}]}}"#,
            channel(false),
            channel(true),
        );
        text.parse().unwrap()
    }
}

impl Envelope {
    fn draw(index: u64, dice: &mut Dice) -> Self {
        use Window::{Action, Day, Lifetime, Month, Rolling, Week};
        let window = dice.pick(&[
            Action,
            Rolling(60 * SECOND),
            Rolling(HOUR),
            Rolling(24 * HOUR),
            Rolling(720 * HOUR),
            Day,
            Day,
            Week,
            Month,
            Lifetime,
        ]);
        let counts = window != Action && dice.one_in(4);
        let pers = [
            None,
            None,
            Some("agent"),
            Some("team"),
            Some("counterparty"),
            Some("resource"),
            Some("run"),
        ];
        let internal = dice.one_in(4);
        Self {
            name: format!("e{index}"),
            internal,
            counts,
            limit: dice.pick(&[0, 5, 8, 20, 20, 60, 60, 300, 300, 5000, 5000])
                * if counts { 1 } else { UNIT },
            window,
            per: dice.pick(&pers).filter(|_| window != Action),
            hard: internal || dice.one_in(4),
            only_market: dice.one_in(5),
        }
    }

    fn json(&self) -> String {
        let limit = match self.counts {
            true => format!(r#""count": {}"#, self.limit),
            false => format!(r#""limit": {}"#, Amount::total(self.limit)),
        };
        let window = match self.window {
            Window::Rolling(length) => format!("{length}us"),
            named => format!("{named:?}").to_lowercase(),
        };
        let per = self.per.map(|per| format!(r#", "per": "{per}""#)).unwrap_or_default();
        let filter = if self.only_market { r#", "match": {"resource": "/market/*"}"# } else { "" };
        format!(
            r#"{{"name": "{}", {limit}, "window": "{window}", "hard": {}{per}{filter}}}"#,
            self.name, self.hard
        )
    }
}
