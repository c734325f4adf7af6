//! The gate, so that Python's wrappers repeat none of an action's course.

use crate::{backend::Handle, failure};
use outlay::gate::{self, Gate, Limit, Observation, Reason, Runner, Running, Unrecorded};
use outlay::{ActionOutcome, Command, Error, Json, Outcome};
use pyo3::prelude::*;
use std::sync::{Mutex, PoisonError};

/// One action's way through the gate.
#[pyclass(frozen, module = "outlay._native")]
pub(crate) struct Course {
    gate: Gate,
    runner: Runner,
    running: Mutex<Option<Running>>,
}

/// The action as JSON; and, if it is allowed and still may not run, an error's code and message.
type Step = (String, Option<(String, String)>);

#[pymethods]
impl Course {
    #[new]
    fn new(handle: &Handle, enforces: Vec<String>, is_one_off: bool) -> PyResult<Self> {
        let limits = enforces.iter().map(|name| limit_named(name));
        let limits = limits.collect::<Result<Vec<_>, _>>().map_err(failure)?;
        let runner = Runner::new("this code (see `enforces`)").enforcing(&limits);
        let runner = if is_one_off { runner.one_off() } else { runner };
        Ok(Self { gate: handle.gate.clone(), runner, running: Mutex::default() })
    }

    fn admit(&self, py: Python<'_>, fields: &str) -> PyResult<Step> {
        let admit = || match Command::from_parts("authorize", fields)? {
            Command::Authorize(request) => self.gate.admit(request, &self.runner),
            _ => Err(Error::invalid("a spend cannot bring its own advice")),
        };
        py.detach(admit).map(|admission| self.keep(admission)).map_err(failure)
    }

    /// Goes on with an action that a person has answered.
    fn start(&self, py: Python<'_>, id: &str) -> PyResult<Step> {
        let start = || self.gate.start(self.gate.ask(Command::show(id))?, &self.runner);
        py.detach(start).map(|admission| self.keep(admission)).map_err(failure)
    }

    fn is_running(&self) -> bool {
        self.running.lock().unwrap_or_else(PoisonError::into_inner).is_some()
    }

    /// The action as JSON, or `None` while the gate keeps the close for a store that is away.
    fn close(&self, py: Python<'_>, seen: &str) -> PyResult<Option<String>> {
        let seen = seen.parse::<Json>().map_err(|error| failure(Error::invalid(error)))?;
        let seen: Observation = seen.decode().map_err(|error| failure(Error::invalid(error)))?;
        let running = self.running.lock().unwrap_or_else(PoisonError::into_inner).take();
        let running = running.ok_or_else(|| failure(Error::wrong_state("it is not running")))?;
        recorded(py.detach(|| running.close(seen)))
    }

    fn withdraw(&self, py: Python<'_>, id: &str) -> PyResult<Option<String>> {
        recorded(py.detach(|| self.gate.withdraw(id)))
    }
}

impl Course {
    fn keep(&self, admission: gate::Admission) -> Step {
        let outcome = to_json(admission.outcome().clone());
        let obstacle = match admission {
            gate::Admission::Running(running) => {
                *self.running.lock().unwrap_or_else(PoisonError::into_inner) = Some(*running);
                None
            }
            gate::Admission::Pending(_) => None,
            gate::Admission::Refused(refused) => match &refused.reason {
                Reason::NotAllowed | Reason::Duplicate => None,
                Reason::Stopped(error) if error.retry_at.is_none() => {
                    Some((error.code.to_string(), error.message.clone()))
                }
                _ => Some(("refused".into(), refused.to_string())),
            },
        };
        (outcome, obstacle)
    }
}

fn limit_named(name: &str) -> Result<Limit, Error> {
    Limit::ALL.iter().copied().find(|limit| limit.constraint() == name).ok_or_else(|| {
        let known: Vec<_> = Limit::ALL.iter().map(|limit| limit.constraint()).collect();
        Error::invalid(format!("enforces: {name:?} is not one of {}", known.join(", ")))
    })
}

fn recorded(result: Result<ActionOutcome, Unrecorded>) -> PyResult<Option<String>> {
    match result {
        Ok(outcome) => Ok(Some(to_json(outcome))),
        Err(unrecorded) if unrecorded.is_retried => Ok(None),
        Err(unrecorded) => Err(failure(unrecorded.error)),
    }
}

fn to_json(outcome: ActionOutcome) -> String {
    Outcome::Action(Box::new(outcome)).to_json()
}
