//! The engine alone, on policies and requests written as JSON with single quotes.

mod choosing;
mod conditions;
mod loading;
mod properties;

use crate::Policy;
use alloc::{format, string::String, vec::Vec};
use outlay_core_types::{
    Action, Case, Decision, FactSpec, Facts, Json, Name, Reading, Request, Role, Setting,
    SettingError, Standing, Steps, Timestamp, Value, ValueKind,
};

const FACTS: [FactSpec; 4] = [
    FactSpec::new("x.score", ValueKind::Decimal),
    FactSpec::new("x.count", ValueKind::Integer),
    FactSpec::new("x.flag", ValueKind::Bool),
    FactSpec::new("x.label", ValueKind::Text),
];

fn json(text: &str) -> Json {
    text.replace('\'', "\"").parse().unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn read(policy: &str) -> Result<Policy, SettingError> {
    Policy::read(&Setting::root(&json(policy)), &FACTS)
}

fn with_rules(rules: &[&str]) -> Policy {
    read(&format!("{{'rules': [{}]}}", rules.join(","))).unwrap()
}

fn decide(policy: &Policy, request: &str) -> Decision {
    decide_on(policy, request, Vec::new())
}

fn decide_on(policy: &Policy, request: &str, readings: Vec<Reading<Value>>) -> Decision {
    let action = Action::new(&json(request).decode::<Request>().unwrap());
    let standing = Standing::default();
    let facts: Facts = FACTS.iter().map(|fact| Name::from(fact.name())).zip(readings).collect();
    let mut decision = Decision::new("USD".into(), facts);
    let case = Case::new(&action, &standing, Timestamp::EPOCH);
    Steps::new(policy, Role::Approval, 0, &[]).judge(&case, &mut decision);
    decision
}

/// Each finding as `VERDICT code subject`.
fn summary(decision: &Decision) -> String {
    let lines = decision.findings.iter().map(|finding| {
        let verdict = finding.verdict.map(|verdict| format!("{verdict} ")).unwrap_or_default();
        let subject = finding.subject.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        format!("{verdict}{}{subject}", finding.code)
    });
    lines.collect::<Vec<_>>().join(", ")
}
