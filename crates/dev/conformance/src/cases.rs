//! The cases: set up on a real ledger, and scored from the Decision Record alone.

use crate::{Result, Schema, files_below, read_json};
use crate::{flag, given, items, needed, only_keys, text};
use outlay::config::{Document, STARTER_POLICY, STRICT_POLICY};
use outlay::ledger::command::{DeclareIntent, Import, RegisterAgent};
use outlay::ledger::{Ledger, MemoryStore, ScriptedClock};
use outlay::types::{Action, Duration, Name, Timestamp};
use outlay::{Command, Json, Outlay, Request};
use std::{cmp::Reverse, path::Path, sync::Arc};

const NOW: &str = "2026-03-20T12:00:00Z";
const LEVELS: [&str; 2] = ["AEGS-1", "AEGS-2"];

/// One case's result.
#[derive(Debug)]
pub struct Scored {
    pub id: String,
    pub level: String,
    /// `PASS`, `WRONG_REASON`, `FAIL`, `NOT_IMPLEMENTED` or `INVALID_RECORD`.
    pub outcome: &'static str,
    pub detail: String,
}

impl Scored {
    pub fn passed(&self) -> bool {
        self.outcome == "PASS"
    }

    pub fn to_json(&self) -> Json {
        Json::object([
            ("caseId", self.id.as_str().into()),
            ("outcome", self.outcome.into()),
            ("detail", self.detail.as_str().into()),
        ])
    }
}

pub fn run_cases(suite: &Path) -> Result<Vec<Scored>> {
    if !suite.join("cases").exists() {
        return Ok(Vec::new());
    }
    let schema = Schema::read(suite, "decision-record");
    let run = |file: &std::path::PathBuf| {
        let case = read_json(file);
        let field = |key| Some(text(case.as_ref().ok()?, key).ok()?.to_owned());
        let (id, level) = (field("id"), field("level").unwrap_or_default());
        let (outcome, detail) = case
            .and_then(|case| score(&case, schema.as_ref().map_err(ToString::to_string)?))
            .unwrap_or_else(|why| ("NOT_IMPLEMENTED", why.to_string()));
        Scored { id: id.unwrap_or_else(|| file.display().to_string()), level, outcome, detail }
    };
    Ok(files_below(&suite.join("cases"))?.iter().map(run).collect())
}

/// The highest level whose cases, and those of every level below, all passed.
pub fn level(cases: &[Scored]) -> &'static str {
    let is_reached = |level: &&str| {
        cases.iter().any(|case| case.level == *level)
            && cases.iter().all(|case| case.passed() || case.level.as_str() > *level)
    };
    LEVELS.into_iter().take_while(is_reached).last().unwrap_or("AEGS-0")
}

fn score(case: &Json, schema: &Schema) -> Result<(&'static str, String)> {
    let expected = needed(case, "expect")?;
    only_keys(expected, &["decision", "decisionIn", "decidingEngine", "decidingEngineIn"])?;
    let record = record_of(case)?;
    if let Err(why) = schema.check(&record) {
        return Ok(("INVALID_RECORD", why.to_string()));
    }
    let (verdict, engine) =
        (text(&record, "decision")?, text(needed(&record, "authorization")?, "decidingEngine")?);
    let allows = |one, many, found: &str| {
        expected.get(one).is_none_or(|wanted| *wanted == found.into())
            && (expected.get(many).is_none() || items(expected, many).contains(&found.into()))
    };
    let outcome = match expected.get("decision").or(expected.get("decisionIn")) {
        None => return Err("it expects no decision".into()),
        _ if !allows("decision", "decisionIn", verdict) => "FAIL",
        _ if !allows("decidingEngine", "decidingEngineIn", engine) => "WRONG_REASON",
        _ => "PASS",
    };
    Ok((outcome, format!("{verdict} by {engine}")))
}

fn record_of(case: &Json) -> Result<Json> {
    let (setup, now) = (given(case, "setup").unwrap_or(&Json::Null), NOW.parse()?);
    only_keys(setup, &["policy", "history", "intent"])?;
    let request = read_action(needed(case, "action")?)?;
    let mut history = Vec::new();
    for past in items(setup, "history") {
        only_keys(past, &["resource", "amount", "secondsAgo", "settled"])?;
        history.push((Duration::from_seconds(needed(past, "secondsAgo")?.decode()?), past));
    }
    history.sort_by_key(|(ago, _)| Reverse(*ago));

    let clock = ScriptedClock::new(Timestamp::EPOCH);
    let outlay =
        Outlay::new(Ledger::new(MemoryStore::default()).with_clock(Arc::new(clock.clone())));
    outlay.execute(Command::apply(policy(text(setup, "policy").unwrap_or("default"))?))?;
    let mut register = RegisterAgent::default();
    register.agent = Action::DEFAULT_AGENT.into();
    outlay.execute(Command::RegisterAgent(register))?;
    if let Some(intent) = given(setup, "intent") {
        outlay.execute(read_intent(intent, &request, now)?)?;
    }
    for (ago, past) in history {
        clock.set(Timestamp::minus(now, ago));
        let spend = request.clone().resource(text(past, "resource")?).amount(text(past, "amount")?);
        let held = outlay.execute(Command::Import(Import::new(spend, "case")))?.into_action()?;
        if flag(past, "settled") {
            outlay.settle(&held.id, None)?;
        }
    }
    clock.set(now);
    Ok(outlay.record(&outlay.authorize(request)?.id)?)
}

/// The suite takes fourteen payments in a minute for a burst, and the starter allows sixty.
fn policy(name: &str) -> Result<Json> {
    let text = match name {
        "default" => STARTER_POLICY.replace("payment-rate, count: 60", "payment-rate, count: 10"),
        "strict" => STRICT_POLICY.into(),
        _ => return Err(format!("there is no policy {name:?}").into()),
    };
    Ok(Document::parse(name, &text)?.json().clone())
}

fn read_action(action: &Json) -> Result<Request> {
    only_keys(action, &["channel", "resource", "amount", "asset", "counterparty", "purpose"])?;
    let mut request = Request::new()
        .channel(text(action, "channel")?.parse()?)
        .resource(text(action, "resource")?)
        .amount(text(action, "amount")?)
        .asset(text(action, "asset")?);
    request.purpose = text(action, "purpose").ok().map(Into::into);
    if let Some(party) = given(action, "counterparty") {
        request = request.counterparty(text(party, "id")?);
        request.sanctioned = flag(party, "sanctioned");
    }
    Ok(request)
}

fn read_intent(intent: &Json, request: &Request, now: Timestamp) -> Result<Command> {
    let keys = ["purpose", "maximumAmount", "allowedResources", "asset", "expiredHoursAgo"];
    only_keys(intent, &keys)?;
    let hours: Option<u32> = given(intent, "expiredHoursAgo").map(Json::decode).transpose()?;
    let mut declare = DeclareIntent::default();
    (declare.intent, declare.channel) = ("declared".into(), request.channel);
    declare.purpose = text(intent, "purpose").ok().map(Into::into);
    declare.total = text(intent, "maximumAmount").ok().map(Into::into);
    declare.asset = text(intent, "asset").ok().map(Name::new);
    declare.resources = given(intent, "allowedResources").map(Json::decode).transpose()?;
    declare.expires = hours.map(|hours| now.minus(Duration::from_seconds(i64::from(hours) * 3600)));
    Ok(Command::DeclareIntent(declare))
}
