//! The path from a request to its one effect.

use crate::operation::check_unbound;
use crate::{Adapter, Delivery, Dispatch, Limits, Operation, Resolver, Status, Warrant};
use outlay_core_types::{Action, Digest, Domain, Json, Name, Request};
use outlay_ledger::effects::{Begin, Observation, Observe, Source, effect_of};
use outlay_ledger::{ActionOutcome, Authority, Code, Command, Error};
use std::sync::Arc;

/// Stands between an agent and its effects. Any number, in any processes, may share a ledger.
#[derive(Clone)]
pub struct Boundary {
    pub(crate) authority: Arc<dyn Authority>,
    resolver: Arc<dyn Resolver>,
    intent_keys: bool,
}

impl Boundary {
    pub fn new(authority: impl Authority + 'static, resolver: impl Resolver + 'static) -> Self {
        Self { authority: Arc::new(authority), resolver: Arc::new(resolver), intent_keys: true }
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
    /// An error means that nothing was dispatched. [`Code::IdConflict`] is for an operation that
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
        let decided = self.run(operation.request().clone())?;
        if !decided.proceed {
            return Ok(Delivery::not_taken(decided));
        }
        let limits = Limits::from(&decided.constraints);
        let objection = adapter.accept(&operation, &limits).err().map(|why| why.to_string());
        let mut begin = Begin::new(operation.id());
        (begin.attempt, begin.intent_key) = (attempt, self.intent_key(adapter, &operation));
        begin.objection.clone_from(&objection);

        let mut begun = match self.run(begin) {
            Err(error) if error.code == Code::WrongState => return self.stopped(&operation, error),
            begun => begun?,
        };
        let Some(warrant) = Warrant::take(&mut begun) else {
            return Ok(match objection {
                Some(why) => Delivery { status: Status::Refused(why), outcome: begun },
                None => Delivery::not_taken(begun),
            });
        };
        // The adapter gets the journal's copy of the operation, not the caller's.
        let (operation, effect) =
            (Operation::recorded(warrant.request().clone()), effect_of(warrant.request()));
        let seen =
            adapter.dispatch(Dispatch { _warrant: warrant, operation: &operation, effect, limits });
        let outcome =
            self.observe(operation.id(), Source::Adapter, &seen).unwrap_or_else(|error| {
                let mut outcome = self.run(Command::show(operation.id())).unwrap_or(begun);
                (outcome.proceed, outcome.request) = (false, None);
                outcome.warnings.push(format!(
                    "the effect is {}, but that could not be recorded: {error}",
                    seen.state
                ));
                outcome
            });
        Ok(Delivery { status: Status::Dispatched(seen), outcome })
    }

    /// The action could not be claimed: either somebody was quicker, or it may not run now.
    fn stopped(&self, operation: &Operation, error: Error) -> Result<Delivery, Error> {
        let mut outcome = self.run(Command::show(operation.id()))?;
        outcome.request = None;
        if !std::mem::take(&mut outcome.proceed) {
            return Ok(Delivery::not_taken(outcome));
        }
        Ok(Delivery { status: Status::Stopped(error.message), outcome })
    }

    /// A receipt that is too large or too deep for the journal must not cost us the observation.
    pub(crate) fn observe(
        &self,
        id: &str,
        source: Source,
        seen: &Observation,
    ) -> Result<ActionOutcome, Error> {
        match self.run(Observe::new(id, source, seen.clone())) {
            Err(error) if error.code == Code::Invalid && seen.receipt.is_some() => {
                let mut bare = seen.clone().detail(format!("its receipt was dropped: {error}"));
                bare.receipt = None;
                self.run(Observe::new(id, source, bare))
            }
            observed => observed,
        }
    }

    pub(crate) fn run(&self, command: impl Into<Command>) -> Result<ActionOutcome, Error> {
        self.authority.execute(command.into())?.into_action()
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
