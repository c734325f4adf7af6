//! The law that an engine asks only for buckets which its meters fill.

use crate::{laws::Breach, trial::Trial};
use outlay_core_types::{
    Case, Engine, Filter, Json, Meter, Name, Need, Per, Request, fold, normalize,
};

/// A bucket passes if this action would count in it. So does one that another action would: under
/// a name that this action mentions, or under one that the engine always asks about.
pub(crate) fn are_fillable(engine: &dyn Engine, trial: &Trial) -> Breach {
    let blank = Trial { request: Request::new(), ..trial.clone() }.under_new_names();
    let (needs, always) = (
        trial.needs(engine)?,
        [trial.under_new_names().needs(engine)?, blank.needs(engine)?].concat(),
    );
    trial.with_case(|case| {
        let is_fillable = |need: &Need| {
            let Some(meter) = engine.meters().iter().find(|meter| meter.id() == need.meter) else { return true };
            let is_constant = always.iter().any(|other| (other.meter, &other.bucket) == (need.meter, &need.bucket));
            let is_a_name = is_constant || mentions(case, &need.bucket);
            counts_in(meter, case, &need.bucket) || (is_a_name && can_spell(meter, &need.bucket))
        };
        let stray = needs.iter().find(|need| !is_fillable(need))?;
        Some(format!(
            "it asks for the bucket {:?}, in which its meter counts no action: ask with `Needs::buckets`, and key the meter with `Meter::keyed`",
            stray.bucket
        ))
    })
}

fn counts_in(meter: &Meter, case: &Case<'_>, bucket: &Name) -> bool {
    let (mut action, mut found) = (case.action.clone(), false);
    action.channel = meter.channel().unwrap_or(action.channel);
    let mut on_its_channel = *case;
    on_its_channel.action = &action;
    meter
        .clone()
        .matching(Filter::default())
        .each_bucket(&on_its_channel, |own| found |= own == bucket);
    // The decision chooses the intents, and an engine may ask about any price band.
    found || matches!(meter.per(), Per::Intent | Per::PriceBand)
}

fn can_spell(meter: &Meter, bucket: &str) -> bool {
    match meter.per() {
        Per::All => bucket.is_empty(),
        Per::Counterparty => fold(bucket) == bucket,
        Per::Resource => normalize(bucket) == bucket,
        _ => true,
    }
}

fn mentions(case: &Case<'_>, name: &str) -> bool {
    fn holds(value: &Json, name: &str) -> bool {
        match value {
            Json::String(text) => fold(text) == fold(name),
            Json::Array(items) => items.iter().any(|item| holds(item, name)),
            Json::Object(members) => members.values().any(|member| holds(member, name)),
            _ => false,
        }
    }
    let targets = case.action.targets.iter().map(|target| &target.value);
    holds(&case.action.args, name)
        || case.standing.ancestors().chain(targets).any(|own| own == name)
}
