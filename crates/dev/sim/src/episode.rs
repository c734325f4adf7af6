//! One seed's run.

use crate::Dice;
use crate::faults::{Fault, Shared};
use crate::model::{Answer, Model};
use crate::op::{Ask, Op};
use crate::plan::{HOUR, Plan, SECOND};
use outlay::ledger::{Clock, Ledger, MemoryStore, ScriptedClock, Shorter, Store};
use outlay::types::Timestamp;
use outlay::{Code, Command, Error, Outcome};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Shortly before a change of daylight-saving time in one of the zones, or a month's or year's end.
const STARTS: [&str; 8] = [
    "2026-03-07T12:00:00Z",
    "2026-03-28T12:00:00Z",
    "2026-04-04T06:00:00Z",
    "2026-10-03T06:00:00Z",
    "2026-10-24T12:00:00Z",
    "2026-10-31T12:00:00Z",
    "2026-12-31T06:00:00Z",
    "2028-02-28T12:00:00Z",
];

/// How often each kind of thing happened, so that a run shows what it reached.
pub type Coverage = BTreeMap<String, u64>;

/// Runs `steps` commands on an empty store, or says where ledger and model first part.
pub fn run_episode(
    seed: u64,
    steps: usize,
    store: Box<dyn Store>,
    coverage: &mut Coverage,
) -> Result<(), String> {
    let mut dice = Dice(seed);
    let clock = ScriptedClock::new(dice.pick(&STARTS).parse().unwrap());
    let model = Model::new(Plan::draw(&mut dice), clock.now().micros());
    let (pace, shared) = (dice.pick(&[1, 4, 30]), Shared::new(store));
    let mut episode =
        Episode { dice, clock, model, shared, connections: Vec::new(), pace, done: 0, coverage };
    episode.run(steps).map_err(|why| format!("seed {seed}, step {}: {why}", episode.done))
}

struct Episode<'a> {
    dice: Dice,
    clock: ScriptedClock,
    model: Model,
    shared: Shared,
    connections: Vec<Ledger>,
    /// The clock jumps before one transaction in so many.
    pace: u64,
    done: usize,
    coverage: &'a mut Coverage,
}

impl Episode<'_> {
    fn run(&mut self, steps: usize) -> Result<(), String> {
        self.connections = (0..=self.dice.below(3)).map(|_| self.connect()).collect();
        self.connections[0]
            .execute(Command::apply(self.model.plan.document()))
            .map_err(|error| error.message)?;
        let mut backup = (MemoryStore::default(), 0);
        while self.done < steps {
            self.move_clock();
            let which = self.dice.below(self.connections.len() as u64) as usize;
            if self.dice.one_in(40) {
                self.connections[which] = self.connect();
                self.saw("restart");
            }
            if self.dice.one_in(2000) {
                self.connections[which]
                    .rebuild(Shorter::Refuse, &mut |_| ())
                    .map_err(|error| error.message)?;
                self.saw("rebuild");
            }
            match self.dice.below(150) {
                0 => backup = self.shared.disk().back_up(),
                1 => self.go_back(which, &backup)?,
                2..5 => self.read_with_a_wrong_clock()?,
                _ => {}
            }
            let size = self.dice.pick(&[1, 1, 1, 2, 5, 12]).min(steps - self.done);
            let mut ops: Vec<Op> = (0..size)
                .map(|offset| Op::draw(&mut self.dice, &self.model, self.done + offset))
                .collect();
            // A grant is drawn for the envelopes of the policy that rules now.
            if ops.iter().any(|op| matches!(op, Op::Apply(_))) {
                ops.sort_by_key(|op| !matches!(op, Op::Grant(_)));
            }
            // Whoever meets a fault at a settlement tries again, and it must count exactly once.
            while self.transact(which, &ops)? {
                ops.retain(|op| matches!(op, Op::Settle(..)));
                if ops.is_empty() {
                    break;
                }
                self.saw("settlement tried again");
            }
            self.done += size;
        }
        let audit = self.connections[0]
            .audit(&mut MemoryStore::default(), &mut |_| ())
            .map_err(|error| error.message)?;
        audit.problems.first().map_or(Ok(()), |problem| Err(format!("the audit found {problem:?}")))
    }

    fn connect(&self) -> Ledger {
        Ledger::new(self.shared.clone()).with_clock(Arc::new(self.clock.clone()))
    }

    /// Puts an earlier copy, or an empty store, under a connection that has seen later entries.
    fn go_back(
        &mut self,
        which: usize,
        (copy, entries): &(MemoryStore, usize),
    ) -> Result<(), String> {
        let ask = Ask { negative: false, ..Ask::draw(&mut self.dice) };
        if self.shared.disk().back_up().1 == *entries {
            return Ok(());
        }
        let connection = &mut self.connections[which];
        connection.execute(Op::Status(ask.clone()).command()).map_err(|error| error.message)?;
        let present = std::mem::replace(&mut self.shared.disk().store, Box::new(copy.clone()));
        let answer =
            connection.execute(Op::Authorize { id: usize::MAX, ask, dry_run: false }.command());
        self.shared.disk().store = present;
        self.saw(if *entries == 0 { "store vanished" } else { "store went back" });
        match answer {
            Ok(Outcome::Action(action)) if action.control != "audit" || action.proceed => {
                Err(format!("a store that had gone back decided {action:?}"))
            }
            _ => Ok(()),
        }
    }

    /// The model is not told, so any trace of the reading makes the two part later.
    fn read_with_a_wrong_clock(&mut self) -> Result<(), String> {
        let wrong = self.clock.now().micros() + self.dice.pick(&[-9000, 30, 9000]) * HOUR;
        let clock = ScriptedClock::new(Timestamp::from_micros(wrong));
        let status = Op::Status(Ask { negative: false, ..Ask::draw(&mut self.dice) }).command();
        self.saw("reader with a wrong clock");
        self.connect()
            .with_clock(Arc::new(clock))
            .execute(status)
            .map(drop)
            .map_err(|error| error.message)
    }

    fn move_clock(&mut self) {
        let now = self.clock.now().micros();
        let next = match self.dice.below(20) {
            _ if !self.dice.one_in(self.pace) => now + self.dice.pick(&[0, 1, SECOND]),
            // To the very edge of a rolling window, or a microsecond short of it.
            0..5 => {
                let last_allowed =
                    self.model.actions.iter().rev().find_map(|action| action.allowed_at);
                last_allowed.unwrap_or(now)
                    + self.dice.pick(&[60 * SECOND, 60 * SECOND, HOUR, 24 * HOUR])
                    - self.dice.pick(&[0, 1])
            }
            // Every zone's midnight is on a quarter of an hour.
            5..11 => {
                (now / (HOUR / 4) + 1 + self.dice.below(8) as i64) * (HOUR / 4)
                    - self.dice.pick(&[0, 1])
            }
            11..13 => {
                self.saw("clock back");
                now - self.dice.pick(&[1, 90 * SECOND, HOUR, 30 * HOUR])
            }
            13 if self.dice.one_in(10) => now + self.dice.pick(&[170, 800, 9000]) * HOUR,
            _ => now + self.dice.below(100 * SECOND as u64) as i64,
        };
        self.clock.set(Timestamp::from_micros(next));
    }

    /// Says whether a fault struck.
    fn transact(&mut self, which: usize, ops: &[Op]) -> Result<bool, String> {
        let (calls, landed) = (self.dice.below(12), self.dice.one_in(2));
        let fault = self.dice.pick(&[
            Fault::After(calls),
            Fault::After(calls),
            Fault::Commit,
            Fault::Answer { landed },
        ]);
        self.shared.disk().armed = self.dice.one_in(15).then_some(fault);
        let commands: Vec<Command> = ops.iter().map(Op::command).collect();
        let answers = self.connections[which].execute_all(&commands);
        let struck = {
            let mut disk = self.shared.disk();
            disk.armed = None;
            disk.struck.take()
        };
        let undo = commands.iter().all(Command::is_query).then(|| self.model.before_reading());
        if struck.is_none_or(|fault| fault == Fault::Answer { landed: true }) {
            self.model.begin(self.clock.now().micros());
        }
        for ((op, command), answer) in ops.iter().zip(&commands).zip(answers) {
            match struck {
                None => self.compare(op, command.name(), answer)?,
                Some(fault) if !is_safe_after(fault, command, &answer) => {
                    return Err(format!("{op:?} met {fault:?} and gave {answer:?}"));
                }
                Some(Fault::Answer { landed: true }) => drop(self.model.run(op)),
                Some(_) => {}
            }
        }
        undo.into_iter().for_each(|undo| undo(&mut self.model));
        struck.into_iter().for_each(|fault| {
            self.saw(if matches!(fault, Fault::Answer { .. }) {
                "lost commit"
            } else {
                "failed append"
            })
        });
        Ok(struck.is_some())
    }

    fn compare(
        &mut self,
        op: &Op,
        name: &str,
        answer: Result<Outcome, Error>,
    ) -> Result<(), String> {
        let expected = self.model.run(op);
        let found = answer.as_ref().map(Answer::from).map_err(|error| error.code);
        if found != expected {
            return Err(format!(
                "{op:?}\n  model:  {expected:?}\n  ledger: {found:?}\n  {answer:?}\n  under {:?}",
                self.model.plan
            ));
        }
        if expected.as_ref().is_ok_and(|answer| !answer.observed.is_empty()) {
            self.saw("observed");
        }
        for (_, is_refusal) in expected.iter().flat_map(|answer| &answer.alerts) {
            self.saw(if *is_refusal { "alert of a refusal" } else { "alert of a share" });
        }
        self.saw(&match expected {
            Ok(Answer { decided: Some((verdict, control)), .. }) if name == "authorize" => {
                format!("{verdict} by {control}")
            }
            Ok(Answer { state: Some(state), .. }) => format!("{name} {state}"),
            Ok(_) => name.into(),
            Err(code) => format!("error {code}"),
        });
        Ok(())
    }

    fn saw(&mut self, what: &str) {
        *self.coverage.entry(what.into()).or_default() += 1;
    }
}

/// Nothing that was not recorded may be answered as if it had been.
fn is_safe_after(fault: Fault, command: &Command, answer: &Result<Outcome, Error>) -> bool {
    match (fault, answer) {
        (Fault::Answer { .. }, answer) => {
            answer.as_ref().is_err_and(|error| error.code == Code::Uncertain)
        }
        (_, Ok(Outcome::Action(action))) => {
            command.is_query() || action.repeat || (action.control == "audit" && !action.proceed)
        }
        (_, Ok(Outcome::Done(done))) => done.repeat,
        _ => true,
    }
}
