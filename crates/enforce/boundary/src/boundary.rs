//! The path from a request to its one effect.

use crate::operation::check_unbound;
use crate::{Adapter, Delivery, Dispatch, Limit, Limits, Operation, Resolver, Status};
use outlay_core_types::{Action, Digest, Domain, Json, Name, Request};
use outlay_gate::{Admission, Gate, Runner, Running};
use outlay_ledger::effects::effect_of;
use outlay_ledger::{Authority, Command, Error};
use std::sync::Arc;

/// Stands between an agent and its effects. Any number, in any processes, may share a ledger.
#[derive(Clone)]
pub struct Boundary {
    pub(crate) gate: Gate,
    resolver: Arc<dyn Resolver>,
    intent_keys: bool,
}

impl Boundary {
    /// A boundary for this ledger or server. The resolver says whom each agent acts for.
    pub fn new(authority: impl Authority + 'static, resolver: impl Resolver + 'static) -> Self {
        Self::behind(Gate::new(authority), resolver)
    }

    /// The same, for a gate that has its own patience and warnings.
    pub fn behind(gate: Gate, resolver: impl Resolver + 'static) -> Self {
        Self { gate, resolver: Arc::new(resolver), intent_keys: true }
    }

    /// Lets two different proposals with one intent key both take effect.
    #[must_use]
    pub fn without_intent_keys(self) -> Self {
        Self { intent_keys: false, ..self }
    }

    /// The operation that a delivery of this request would ask for. Nothing is recorded.
    pub fn prepare(&self, adapter: &dyn Adapter, request: Request) -> Result<Operation, Error> {
        check_unbound(&request).map_err(Error::invalid)?;
        let tool = adapter.tool();
        if let Some(other) = request.tool.as_ref().filter(|other| **other != tool) {
            return Err(Error::invalid(format!(
                "the tool is {other:?}, and the adapter's is {tool:?}"
            )));
        }
        let request = adapter.describe(request.tool(tool)).map_err(Error::invalid)?;
        let scope = self.resolver.resolve(&Action::new(&request)).map_err(|error| {
            Error::invalid(format!("the institution and domain cannot be resolved: {error}"))
        })?;
        Ok(Operation::bind(request, adapter.kind(), adapter.destination(), &scope))
    }

    /// Authorizes a request, dispatches it if this is the first delivery that may, and records how
    /// that went. It is always safe to call again with the same request.
    ///
    /// An error means that nothing was dispatched. [`outlay_ledger::Code::IdConflict`] is for an operation that
    /// differs from the one that was authorized under its id.
    pub fn deliver(&self, adapter: &dyn Adapter, request: Request) -> Result<Delivery, Error> {
        self.attempt(adapter, request, None)
    }

    /// [`Boundary::deliver`], with an id of the caller's own for the attempt.
    pub fn deliver_as(
        &self,
        attempt: &str,
        adapter: &dyn Adapter,
        request: Request,
    ) -> Result<Delivery, Error> {
        Request::check_name("attempt", attempt)?;
        self.attempt(adapter, request, Some(Name::new(attempt)))
    }

    fn attempt(
        &self,
        adapter: &dyn Adapter,
        request: Request,
        attempt: Option<Name>,
    ) -> Result<Delivery, Error> {
        let operation = self.prepare(adapter, request)?;
        let decided = self.gate.ask(operation.request().clone())?;
        // An adapter says for each operation which limits it can keep.
        let mut runner = Runner::new("the boundary").enforcing(Limit::ALL);
        if decided.proceed {
            let accepted = adapter.accept(&operation, &Limits::from(&decided.constraints));
            runner = runner
                .objecting(accepted.err().map(|why| why.to_string()))
                .with_intent_key(self.intent_key(adapter, &operation))
                .with_attempt_id(attempt);
        }
        Ok(match self.gate.start(decided, &runner)? {
            Admission::Running(running) => self.dispatch(adapter, *running),
            Admission::Pending(outcome) => Delivery { status: Status::Pending, outcome: *outcome },
            Admission::Refused(refused) => Delivery::not_taken(*refused),
        })
    }

    fn dispatch(&self, adapter: &dyn Adapter, running: Running) -> Delivery {
        // The adapter gets the journal's copy of the operation, not the caller's.
        let operation = Operation::recorded(running.request().clone());
        let effect = effect_of(running.request());
        let seen =
            adapter.dispatch(Dispatch { operation: &operation, effect, limits: running.limits() });
        let begun = running.outcome().clone();
        let outcome = running.close(seen.clone()).unwrap_or_else(|unrecorded| {
            let mut outcome = self.gate.ask(Command::show(operation.id())).unwrap_or(begun);
            outcome.proceed = false;
            outcome.request = None;
            outcome.warnings.push(format!(
                "the effect is {}, but that could not be recorded: {}",
                seen.state, unrecorded.error
            ));
            outcome
        });
        Delivery { status: Status::Dispatched(seen), outcome }
    }

    /// A key is one tool's, within one institution and domain, whichever destination is used.
    fn intent_key(&self, adapter: &dyn Adapter, operation: &Operation) -> Option<Digest> {
        let key = adapter.intent_key(operation).filter(|_| self.intent_keys)?;
        let scope = [operation.institution(), operation.domain(), adapter.tool()];
        let scoped = Json::array(scope.map(Json::from).into_iter().chain([key]));
        Some(Digest::of_json(Domain::new("outlay/intent-key/v1"), &scoped))
    }
}

impl std::fmt::Debug for Boundary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Boundary").field("intent_keys", &self.intent_keys).finish_non_exhaustive()
    }
}
