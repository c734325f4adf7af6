//! Envelopes, written as a policy and decided by the governor.

use crate::{Found, Result, arithmetic, count, given, items, needed, only_keys, text};
use outlay::types::{Action, Decision, Need, Number, Quantity, Standing, Tally, Timestamp};
use outlay::types::{Keyword, control};
use outlay::{Amount, Channel, Json, Request};
use outlay_governor::Governor;

/// Late enough for every window to lie after 1970.
const NOW: Timestamp = Timestamp::MAX;
const MAX_REPEATS: usize = 100_000;

struct Envelope<'a> {
    channel: Channel,
    name: &'a str,
    /// `None` for an absent limit, which is no envelope at all.
    setting: Option<Json>,
    used: Tally,
}

pub(crate) fn evaluate(input: &Json) -> Result<Found> {
    let channel = given(input, "channel").map_or(Ok(Channel::External), Json::decode)?;
    let mut request = Request::new().channel(channel);
    request.amount = given(input, "amount").map(Json::decode).transpose()?;
    request.amount_atomic = given(input, "amountAtomic").map(Json::decode).transpose()?;
    let action = Action::new(&request);
    if let Some(error) = action.bad_amount {
        return Ok([arithmetic::refusal(error), vec![("ok", false.into())]].concat());
    }
    let mut envelopes = read_envelopes(input, channel)?;
    let governor = load(&envelopes)?;
    let repeats = if given(input, "repeat").is_some() { count(input, "repeat")? } else { 1 };
    let mut decision = decide(&governor, &envelopes, &action)?;
    for _ in 1..repeats.min(MAX_REPEATS) {
        if decision.binding.is_some() {
            break;
        }
        for Envelope { used, .. } in envelopes.iter_mut().filter(|it| it.channel == channel) {
            used.count += 1;
            used.amount = used.amount.saturating_add(action.amount.unwrap_or_default());
        }
        decision = decide(&governor, &envelopes, &action)?;
    }
    envelopes.retain(|envelope| envelope.channel == channel);
    Ok(report(&decision, &envelopes))
}

fn read_envelopes(input: &Json, channel: Channel) -> Result<Vec<Envelope<'_>>> {
    let opposite = if channel == Channel::External { Channel::Internal } else { Channel::External };
    let own = items(input, "envelopes").iter().chain(items(input, "counters"));
    let other = given(input, "otherChannel").map_or([].as_slice(), |it| items(it, "envelopes"));
    let all = own.map(|it| (channel, it)).chain(other.iter().map(|it| (opposite, it)));
    all.zip(1..).map(|((channel, written), days)| read_envelope(written, channel, days)).collect()
}

/// Each gets a window of its own length, by which its tally is asked for.
fn read_envelope(written: &Json, channel: Channel, days: u64) -> Result<Envelope<'_>> {
    only_keys(written, &["name", "limit", "used", "window", "cumulative", "kind"])?;
    let money = |atomic: &Json| -> Result<_> { Ok(Amount::from_atomic_number(&atomic.decode()?)?) };
    let (name, used) = (text(written, "name")?, needed(written, "used")?);
    let (limit, used) = match (given(written, "kind"), given(written, "limit")) {
        (Some(_), limit) => {
            (limit.map(|it| ("count", it.clone())), Tally::from((used.decode()?, Amount::ZERO)))
        }
        (None, limit) => {
            let limit = limit.map(money).transpose()?;
            (limit.map(|it| ("limit", it.into())), Tally::from((0, money(used)?)))
        }
    };
    let is_ceiling = written.get("cumulative") == Some(&Json::Bool(false));
    let window = if is_ceiling { "action".into() } else { format!("{days}d") };
    let setting =
        limit.map(|limit| Json::object([("name", name.into()), ("window", window.into()), limit]));
    Ok(Envelope { channel, name, setting, used })
}

fn load(envelopes: &[Envelope<'_>]) -> Result<Governor> {
    let channels = [Channel::External, Channel::Internal].map(|channel| {
        let own = envelopes.iter().filter(|envelope| envelope.channel == channel);
        (channel.as_str(), Json::array(own.filter_map(|envelope| envelope.setting.clone())))
    });
    let policy = [
        ("version", 1u64.into()),
        ("name", "vector".into()),
        ("envelopes", Json::object(channels)),
    ];
    Ok(Governor::load(&Json::object(policy), &[])?)
}

fn decide(governor: &Governor, envelopes: &[Envelope<'_>], action: &Action) -> Result<Decision> {
    let specs = governor.envelopes(NOW);
    let tally = |need: &Need| -> Result<Tally> {
        let spec = specs.iter().find(|spec| {
            spec.since == need.since && spec.meter.as_ref().is_some_and(|it| it.id() == need.meter)
        });
        let envelope = spec.and_then(|spec| {
            envelopes.iter().find(|it| it.channel == spec.channel && spec.name == it.name)
        });
        Ok(envelope.map(|envelope| envelope.used).unwrap_or_default())
    };
    let snapshot = governor.snapshot(Standing::default(), action, NOW, tally)?;
    Ok(governor.decide(&snapshot, action, NOW).into_decision())
}

fn report(decision: &Decision, envelopes: &[Envelope<'_>]) -> Found {
    let figures = |figure: fn(&outlay::types::EnvelopeReading) -> Option<Quantity>| {
        Json::object(envelopes.iter().map(|envelope| {
            let reading = decision.envelopes.iter().find(|reading| reading.name == envelope.name);
            (envelope.name, reading.and_then(figure).map(|it| Number::from(it.units())).into())
        }))
    };
    let breaches = decision.findings.iter().filter(|finding| finding.control == control::TREASURY);
    vec![
        ("ok", decision.facts.get("budget.ok").measured().map(Json::from).into()),
        ("breached", Json::array(breaches.map(|finding| finding.subject.as_ref()))),
        ("binding", decision.binding.as_ref().into()),
        ("tightest", decision.tightest.as_ref().into()),
        ("headroom", figures(|reading| Some(reading.headroom()))),
        ("used", figures(|reading| reading.used)),
    ]
}
