//! An action between its claim and its close.

use crate::{Gate, Limits, Observation, Unrecorded};
use outlay_core_types::{Name, Request};
use outlay_protocol::{ActionOutcome, effects::Source};

/// The right to run one action, once. Only a claim that succeeded makes one, and it cannot be cloned.
///
/// The journal calls the effect unknown from the claim on. So if this is dropped, or the process
/// dies, the action keeps its hold and `outlay reconcile` lists it.
#[derive(Debug)]
#[must_use = "the action keeps its hold until it is closed"]
pub struct Running {
    gate: Gate,
    request: Request,
    outcome: ActionOutcome,
}

impl Running {
    pub(crate) fn new(gate: Gate, request: Request, outcome: ActionOutcome) -> Self {
        Self { gate, request, outcome }
    }

    /// The action's id.
    pub fn id(&self) -> &Name {
        &self.outcome.id
    }

    /// Exactly what was authorized, as the journal has it.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The action as the claim left it.
    pub fn outcome(&self) -> &ActionOutcome {
        &self.outcome
    }

    /// What the runner has promised to enforce.
    pub fn limits(&self) -> Limits {
        Limits::from(&self.outcome.constraints)
    }

    /// Records how it ended. [`Observation::absent`] frees the hold, [`Observation::applied`]
    /// settles it, and [`Observation::unknown`] keeps it.
    ///
    /// While the store is away, the close is kept and tried again until it is recorded.
    pub fn close(self, seen: Observation) -> Result<ActionOutcome, Unrecorded> {
        self.gate.observe(&self.outcome.id, Source::Adapter, seen)
    }
}
