//! A random policy, as the model reads it and as JSON for the ledger.

use crate::Dice;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use outlay::{Amount, Json, Verdict};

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
    pub(crate) history: Option<History>,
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
    pub(crate) measure: Measure,
    pub(crate) limit: u128,
    pub(crate) window: Window,
    pub(crate) per: Per,
    pub(crate) hard: bool,
    pub(crate) only_market: bool,
    pub(crate) observes: bool,
}

/// One entry of `history`, with the rule `again` that reads it.
#[derive(Clone, Debug)]
pub(crate) struct History {
    pub(crate) per: Per,
    pub(crate) window: Window,
    pub(crate) only_market: bool,
    pub(crate) at_least: usize,
    pub(crate) then: Verdict,
    pub(crate) observes: bool,
}

/// The fields of a key.
pub(crate) type Per = &'static [&'static str];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measure {
    Money,
    Actions,
    Tokens,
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
            history: dice.one_in(2).then(|| History::draw(dice)),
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
        let (history, again) = self.history.as_ref().map(History::json).unwrap_or_default();
        let text = format!(
            r#"{{"version": 1, "name": "sim", "timezone": "{zone}",
            "envelopes": {{"external": [{}], "internal": [{}]}},
            "sanctions": {{"counterparties": ["{SANCTIONED}"]}},
            "escalation": {{"quorum": {quorum}, "timeout": "{timeout}us", "review_timeout": "{review_timeout}us", "max_pending": {max_pending}}},
            "history": {{{history}}},
            "rules": [{again}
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
        let measure = match dice.below(4) {
            0 if window != Action => Measure::Actions,
            1 => Measure::Tokens,
            _ => Measure::Money,
        };
        let pers: [Per; 11] = [
            &[],
            &[],
            &["agent"],
            &["team"],
            &["counterparty"],
            &["resource"],
            &["run"],
            &["labels.customer"],
            &["labels.customer"],
            &["args.invoice"],
            &["agent", "labels.customer"],
        ];
        let internal = dice.one_in(4);
        Self {
            name: format!("e{index}"),
            internal,
            measure,
            limit: dice.pick(&[0, 5, 8, 20, 20, 60, 60, 300, 300, 5000, 5000]) * measure.unit(),
            window,
            per: if window == Action { &[] } else { dice.pick(&pers) },
            hard: internal || dice.one_in(4),
            only_market: dice.one_in(5),
            observes: dice.one_in(6),
        }
    }

    fn json(&self) -> String {
        let limit = match self.measure {
            Measure::Money => format!(r#""limit": {}"#, Amount::total(self.limit)),
            Measure::Actions => format!(r#""count": {}"#, self.limit),
            Measure::Tokens => format!(r#""limit": {}, "unit": "tokens""#, self.limit),
        };
        let counter = counter_json(self.window, self.per, self.only_market);
        let Self { name, hard, .. } = self;
        format!(
            r#"{{"name": "{name}", {limit}, "hard": {hard}, {counter}{}}}"#,
            mode_json(self.observes)
        )
    }
}

impl History {
    fn draw(dice: &mut Dice) -> Self {
        let pers: [Per; 4] =
            [&["run"], &["agent"], &["labels.customer"], &["counterparty", "args.invoice"]];
        Self {
            per: dice.pick(&pers),
            window: dice.pick(&[Window::Rolling(60 * SECOND), Window::Day, Window::Lifetime]),
            only_market: dice.one_in(2),
            at_least: dice.pick(&[1, 2, 6]),
            then: dice.pick(&[Verdict::Escalate, Verdict::Reject]),
            observes: dice.one_in(4),
        }
    }

    /// The entry, and the rule.
    fn json(&self) -> (String, String) {
        let Self { at_least, then, .. } = self;
        let when = format!(r#"{{"history.past.count": {{"gte": {at_least}}}}}"#);
        (
            format!(r#""past": {{{}}}"#, counter_json(self.window, self.per, self.only_market)),
            format!(
                r#"{{"id": "again", "when": {when}, "then": "{then}"{}}},"#,
                mode_json(self.observes)
            ),
        )
    }
}

impl Measure {
    /// How many of the model's smallest units make one.
    pub(crate) fn unit(self) -> u128 {
        if self == Self::Money { UNIT } else { 1 }
    }
}

fn counter_json(window: Window, per: Per, only_market: bool) -> String {
    let window = match window {
        Window::Rolling(length) => format!("{length}us"),
        named => format!("{named:?}").to_lowercase(),
    };
    let per = if per.is_empty() { String::new() } else { format!(r#", "per": {per:?}"#) };
    let filter = if only_market { r#", "match": {"resource": "/market/*"}"# } else { "" };
    format!(r#""window": "{window}"{per}{filter}"#)
}

fn mode_json(observes: bool) -> &'static str {
    if observes { r#", "mode": "observe""# } else { "" }
}
