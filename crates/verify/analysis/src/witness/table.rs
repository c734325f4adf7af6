//! A real ledger in memory on which requests are tried, and the scenario of what was done on it.

use super::draft::Filled;
use crate::Policy;
use outlay_core_types::{Json, Timestamp};
use outlay_ledger::{ActionOutcome, Command, Error, Ledger, MemoryStore, Outcome, ScriptedClock};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Commands on a scripted clock, as `outlay simulate` runs them.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub(crate) steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) at: Timestamp,
    pub(crate) command: &'static str,
    pub(crate) fields: Json,
}

impl Scenario {
    /// How its file begins.
    pub const HEADING: &str = "# A witness, written by `outlay analyze`.";

    /// Each command's time, name and fields. Every `authorize` may proceed.
    pub fn steps(&self) -> impl Iterator<Item = (Timestamp, &'static str, &Json)> {
        self.steps.iter().map(|step| (step.at, step.command, &step.fields))
    }

    /// The scenario as a file, under a policy that is given in place or as a path.
    pub fn to_yaml(&self, about: &str, policy: &Json) -> String {
        let mut now = self.steps.first().map_or(crate::calendar::first(), |it| it.at);
        let (heading, about) = (Self::HEADING, Json::from(about));
        let mut text =
            format!("{heading}\nabout: {about}\nstart: \"{now}\"\npolicy: {policy}\nsteps:");
        text += if self.steps.is_empty() { " []\n" } else { "\n" };
        for same in self.steps.chunk_by(Step::eq) {
            let [Step { at, command, fields }, ..] = same else { continue };
            if *at != std::mem::replace(&mut now, *at) {
                text += &format!("  - at: \"{at}\"\n");
            }
            let times =
                if same.len() > 1 { format!(", times: {}", same.len()) } else { String::new() };
            let expect = if *command == "authorize" { "{proceed: true}" } else { "{}" };
            text += &format!("  - {{{command}: {fields}{times}, expect: {expect}}}\n");
        }
        text
    }
}

pub(crate) struct Table {
    ledger: Ledger,
    clock: ScriptedClock,
    pub(crate) now: Timestamp,
    pub(crate) done: Scenario,
    set_up: BTreeMap<String, Json>,
}

impl Table {
    pub(crate) fn new(policy: &Policy<'_>) -> Result<Self, Error> {
        let now = crate::calendar::first();
        let clock = ScriptedClock::new(now);
        let ledger = Ledger::new(MemoryStore::default()).with_clock(Arc::new(clock.clone()));
        let mut ledger = ledger.with_engines(policy.engines.to_vec());
        ledger.execute(Command::apply(policy.governor.document().clone()))?;
        Ok(Self { ledger, clock, now, done: Scenario::default(), set_up: BTreeMap::new() })
    }

    pub(crate) fn wait_until(&mut self, instant: Timestamp) {
        self.now = self.now.max(instant);
        self.clock.set(self.now);
    }

    /// Runs a command, and adds it to the scenario unless it fails or is not approved.
    pub(crate) fn run(&mut self, command: &'static str, fields: &Json) -> bool {
        let is_done = match self.execute(command, fields) {
            Some(Outcome::Action(outcome)) if command == "authorize" => outcome.proceed,
            other => other.is_some(),
        };
        self.done.steps.extend(is_done.then(|| Step {
            at: self.now,
            command,
            fields: fields.clone(),
        }));
        is_done
    }

    /// What a request would be told, once its agent is set up.
    pub(crate) fn ask(&mut self, filled: &Filled) -> Option<ActionOutcome> {
        for (command, fields) in &filled.setup {
            let about = format!("{:?} {:?}", fields.get("agent"), fields.get("intent"));
            if self.set_up.insert(about, fields.clone()).as_ref() != Some(fields) {
                self.run(command, fields);
            }
        }
        self.execute("authorize", &with(&filled.request, "dry_run", true.into()))?
            .into_action()
            .ok()
    }

    fn execute(&mut self, command: &str, fields: &Json) -> Option<Outcome> {
        self.ledger.execute(Command::from_parts(command, &fields.to_string()).ok()?).ok()
    }
}

pub(crate) fn with(object: &Json, key: &str, value: Json) -> Json {
    let mut object = object.clone();
    object.as_object_mut().map(|members| members.insert(key.into(), value));
    object
}
