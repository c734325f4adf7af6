//! Scenarios: commands on a scripted clock, each with what is expected of it.

mod expect;
mod fields;
mod read;

use outlay_config::{Diagnostic, Document};
use outlay_core_types::{Duration, Engine, Json, Timestamp};
use outlay_ledger::{Command, Error, Ledger, Outcome, ScriptedClock, Store};
use std::path::Path;
use std::sync::Arc;

/// A scenario that has been read and checked.
pub struct Scenario {
    about: Option<String>,
    start: Timestamp,
    policy: Json,
    engines: Vec<Arc<dyn Engine>>,
    steps: Vec<Step>,
}

enum Step {
    Wait(Duration),
    At(Timestamp),
    /// A command that cannot be read is a step too, since a scenario may expect that error.
    Run {
        name: String,
        command: Box<Result<Command, Error>>,
        times: u64,
        expect: Option<Json>,
    },
}

/// One command that was run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Ran<'a> {
    /// The step's place in the scenario, from 1.
    pub step: usize,
    /// The command's name.
    pub command: &'a str,
    /// What the command answered.
    pub answer: Result<Outcome, Error>,
    /// Whether the step has an `expect`.
    pub expected: bool,
    /// Each way in which the answer is not as expected.
    pub failures: Vec<String>,
}

impl Scenario {
    /// Reads a file. A policy or a list that it names is found beside it.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::read_with(path, &[])
    }

    /// The same, for policies that need custom engines.
    pub fn read_with(path: &Path, engines: &[Arc<dyn Engine>]) -> Result<Self, Diagnostic> {
        Self::from_document(
            &Document::read(path)?,
            path.parent().unwrap_or(Path::new(".")),
            engines,
        )
    }

    /// What the scenario says that it shows.
    pub fn about(&self) -> Option<&str> {
        self.about.as_deref()
    }

    /// The policy that it starts under, with every default stated.
    pub fn policy(&self) -> &Json {
        &self.policy
    }

    /// Runs it on an empty store, and shows `report` each command's answer. Gives the ledger as
    /// the scenario leaves it.
    pub fn run(
        &self,
        store: Box<dyn Store>,
        mut report: impl FnMut(Ran<'_>),
    ) -> Result<Ledger, Error> {
        let clock = ScriptedClock::new(self.start);
        let mut ledger = Ledger::boxed(store)
            .with_projection(outlay_aegs::project)
            .with_clock(Arc::new(clock.clone()))
            .with_engines(self.engines.clone());
        ledger.execute(Command::apply(self.policy.clone()))?;
        for (step, instruction) in (1..).zip(&self.steps) {
            match instruction {
                Step::Wait(length) => clock.advance(*length),
                Step::At(instant) => clock.set(*instant),
                Step::Run { name, command, times, expect } => {
                    for _ in 0..*times {
                        let answer =
                            (**command).clone().and_then(|command| ledger.execute(command));
                        let failures = expect
                            .iter()
                            .flat_map(|expect| expect::failures(name, expect, &answer))
                            .collect();
                        report(Ran {
                            step,
                            command: name,
                            answer,
                            expected: expect.is_some(),
                            failures,
                        });
                    }
                }
            }
        }
        Ok(ledger)
    }
}

impl std::fmt::Debug for Scenario {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scenario").field("about", &self.about).finish_non_exhaustive()
    }
}
