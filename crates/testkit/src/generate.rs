//! Generates what a governor could really hand to an engine, with the extremes made common.

use crate::{dice::Dice, trial::Trial};
use outlay_core_types::{
    Action, Advice, Agent, Amount, Channel, Duration, FactSpec, Fixed, Glob, Grant, Intent, Json,
    Keyword, Name, Reading, Request, Resource, Standing, Tally, Timestamp, Value, ValueKind,
    Verdict,
};

const RESOURCES: &[&str] = &[
    "/data/quote",
    "/market/a/../b",
    "/etc/shadow",
    "HTTPS://Shop.Example:443/a?b=c",
    "llm:big-1",
    "0xAbC123",
];
const TOOLS: &[&str] = &["fs.read", "shell", "pay"];
const PATTERNS: &[&str] = &["**", "/data/*", "fs.*", "nothing"];
const ODD_TEXTS: &[&str] =
    &["x", "é", "日本語", "ß🦀", " padded ", "a\nb\0", "../..", "-1", "*", "%"];
const ODD_VALUES: &[&str] = &[
    "null",
    "true",
    "0",
    "-1",
    "0.5",
    "500",
    "1e30",
    "18446744073709551616",
    r#""""#,
    r#""500""#,
    r#""é""#,
    "[]",
    r#"[1, {"a": null}]"#,
    "{}",
];
const AGES_IN_SECONDS: &[i64] = &[0, 1, 59, 60, 3_600, 86_400, 30 * 86_400, 400 * 86_400];
/// 2026-03-02T09:00:00Z.
const AN_ORDINARY_DAY: i64 = 1_772_442_000_000_000;

pub(crate) fn trial(dice: &mut Dice, examples: &[Request], others: &[FactSpec]) -> Trial {
    let request = match dice.pick(examples).filter(|_| dice.one_in(2)) {
        Some(example) => variation(dice, example),
        None => request(dice),
    };
    let now = match dice.below(12) {
        0 => Timestamp::EPOCH,
        1 => Timestamp::MAX,
        _ => Timestamp::from_micros(AN_ORDINARY_DAY).plus(age(dice)),
    };
    let event = |dice: &mut Dice| {
        let count = dice.pick(&[1, 1, 2, 50, 1 << 40]).unwrap_or(1);
        (now.minus(age(dice)), Tally { count, amount: amount(dice) })
    };
    Trial {
        standing: standing(dice, &Action::new(&request), now),
        request,
        now,
        advice: dice.sometimes(4, |dice| Advice::new("model", keyword(dice, 2))),
        histories: dice.some(8, |dice| dice.some(3, event)),
        others: others.iter().map(|&fact| (fact, reading(dice, fact.kind()))).collect(),
        verdict: keyword(dice, 1).unwrap_or(Verdict::Approve),
    }
}

fn request(dice: &mut Dice) -> Request {
    let mut request = Request::new();
    request.agent = dice.sometimes(2, |dice| name(dice, &["buyer", "reader-1"]));
    request.amount = (!dice.one_in(5)).then(|| amount(dice).to_string());
    request.args = dice.sometimes(2, |dice| {
        Json::object(
            dice.some(3, |dice| (name(dice, &["rows", "region"]).to_string(), value(dice))),
        )
    });
    request.asset = dice.sometimes(5, |dice| name(dice, &["USD", "USDC", "EUR"]));
    request.channel = keyword(dice, 2);
    request.counterparty = (!dice.one_in(3)).then(|| name(dice, &["acme", " ACME", "bad-co"]));
    request.intent = dice.sometimes(6, |dice| name(dice, &["intent-0", "intent-1"]));
    request.resource = dice.sometimes(2, |dice| name(dice, RESOURCES));
    request.risk = keyword(dice, 2);
    request.run = dice.sometimes(3, |dice| name(dice, &["run-1"]));
    request.sanctioned = dice.one_in(20);
    let target = |dice: &mut Dice| Resource::inferred(&name(dice, RESOURCES));
    request.targets = dice.sometimes(3, |dice| dice.some(3, target)).unwrap_or_default();
    request.tool = dice.sometimes(2, |dice| name(dice, TOOLS));
    request
}

/// The example, with about one field or argument in five changed.
fn variation(dice: &mut Dice, mut example: Request) -> Request {
    let other = request(dice);
    macro_rules! vary {
        ($($field:ident)+) => {$(
            if dice.one_in(5) {
                example.$field = other.$field;
            }
        )+};
    }
    vary!(agent amount asset channel counterparty intent resource risk run targets tool);
    if let Some(args) = &mut example.args {
        vary_members(dice, args);
    }
    example
}

fn vary_members(dice: &mut Dice, mapping: &mut Json) {
    let Some(members) = mapping.as_object_mut() else { return };
    members.retain(|_, _| !dice.one_in(10));
    for member in members.values_mut() {
        if dice.one_in(5) {
            *member = value(dice);
        } else {
            vary_members(dice, member);
        }
    }
}

fn standing(dice: &mut Dice, action: &Action, now: Timestamp) -> Standing {
    let ancestors = ["lead", "owner"].map(Name::fixed).into_iter().take(dice.below(3) as usize);
    let chain: Vec<Name> = [action.agent.clone()].into_iter().chain(ancestors).collect();
    let is_registered = dice.one_in(2);
    let chain = chain.get(..if is_registered { chain.len() } else { 1 }).unwrap_or_default();

    let mut standing = Standing::default();
    standing.frozen = dice.one_in(20);
    standing.pending = dice.pick(&[0, 0, 0, 1, 1000, 1 << 40]).unwrap_or(0);
    for (generation, own) in chain.iter().enumerate().filter(|_| is_registered) {
        standing.lineage.push(agent(dice, own, chain.get(generation + 1), now));
    }
    for number in 0..dice.below(5).saturating_sub(1) {
        let owner = dice.pick(chain).unwrap_or_default();
        standing.intents.push(intent(dice, number, &owner, action.channel, now));
    }
    standing
}

fn agent(dice: &mut Dice, own: &Name, parent: Option<&Name>, now: Timestamp) -> Agent {
    let grant = |dice: &mut Dice| {
        let mut grant = Grant::default();
        grant.expires = expiry(dice, now);
        grant.targets = dice.sometimes(2, |dice| dice.some(2, pattern));
        grant.tool = dice.sometimes(2, pattern);
        grant
    };
    let mut agent = Agent::new(own);
    agent.capabilities = dice.sometimes(4, |dice| dice.some(2, grant));
    agent.expires = expiry(dice, now);
    agent.max_amount = dice.sometimes(4, amount);
    agent.parent = parent.cloned();
    agent.status = keyword(dice, 5).unwrap_or_default();
    agent.team = dice.sometimes(2, |dice| name(dice, &["research"]));
    agent
}

fn intent(dice: &mut Dice, number: u64, owner: &Name, channel: Channel, now: Timestamp) -> Intent {
    let mut intent = Intent::new(&format!("intent-{number}"), owner);
    intent.asset = dice.sometimes(5, |dice| name(dice, &["USD", "USDC"]));
    intent.channel = channel;
    intent.expires = expiry(dice, now);
    intent.max_amount = dice.sometimes(4, amount);
    intent.resources = dice.sometimes(4, |dice| dice.some(2, pattern));
    intent.revoked = dice.one_in(10);
    intent.total = dice.sometimes(2, amount);
    intent
}

fn reading(dice: &mut Dice, kind: ValueKind) -> Reading<Value> {
    match dice.below(6) {
        0 => Reading::Absent,
        1 => Reading::NotRun,
        2 => Reading::Unknown,
        _ => Reading::or_absent(dice.pick(&values(kind))),
    }
}

/// What a fact of this kind might measure.
pub(crate) fn values(kind: ValueKind) -> Vec<Value> {
    let decimals = [0, 250_000, 1_000_000, 50_000_000, Amount::MAX.atomic()];
    match kind {
        ValueKind::Bool => [false, true].map(Value::from).into(),
        ValueKind::Integer => [0, 1, 50, -1, i64::MAX].map(Value::from).into(),
        ValueKind::Decimal => decimals.map(|own| Fixed::from_millionths(own).into()).into(),
        _ => ["", "text"].map(|text| Name::fixed(text).into()).into(),
    }
}

fn amount(dice: &mut Dice) -> Amount {
    match dice.below(10) {
        0 => Amount::ZERO,
        1 => Amount::MAX,
        _ => {
            let digits = dice.below(11) as u32;
            Amount::total(u128::from(1 + dice.below(9)) * 10u128.pow(digits))
        }
    }
}

fn name(dice: &mut Dice, usual: &[&'static str]) -> Name {
    match dice.below(40) {
        0 => "n".repeat(Request::MAX_NAME_BYTES).into(),
        1..=6 => dice.pick(ODD_TEXTS).unwrap_or_default().into(),
        _ => dice.pick(usual).unwrap_or_default().into(),
    }
}

fn value(dice: &mut Dice) -> Json {
    dice.pick(ODD_VALUES).and_then(|text| text.parse().ok()).unwrap_or_default()
}

fn keyword<K: Keyword>(dice: &mut Dice, one_in: u64) -> Option<K> {
    dice.pick(K::ALL).filter(|_| dice.one_in(one_in))
}

fn pattern(dice: &mut Dice) -> Glob {
    Glob::new(dice.pick(PATTERNS).unwrap_or_default())
}

fn age(dice: &mut Dice) -> Duration {
    Duration::from_seconds(dice.pick(AGES_IN_SECONDS).unwrap_or(0))
}

fn expiry(dice: &mut Dice, now: Timestamp) -> Option<Timestamp> {
    dice.sometimes(5, |dice| now.plus(age(dice)).minus(age(dice)))
}
