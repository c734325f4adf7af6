//! Finding out what became of an attempt. Nothing here dispatches anything.

use crate::{Adapter, Attempt, Boundary, Inquiry, Operation};
use outlay_ledger::effects::{Observation, Observe, Source};
use outlay_ledger::{
    ActionOutcome, Clock, Code, Command, Error, Outcome, SystemClock, command::Page,
};

/// A dispatch whose effect is not known, or is known to be partial.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unresolved {
    /// The operation that was approved.
    pub operation: Operation,
    /// The attempt whose end is not known.
    pub attempt: Attempt,
    /// The action as it stands.
    pub outcome: ActionOutcome,
}

/// What a destination said, and the action as it then stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reconciled {
    /// What was observed.
    pub observation: Observation,
    /// The action as it stands.
    pub outcome: ActionOutcome,
}

impl Boundary {
    /// Every open attempt, the oldest first. Those still under way are among them.
    pub fn unresolved(&self) -> Result<Vec<Unresolved>, Error> {
        let (mut all, mut page) = (Vec::new(), Page::default());
        loop {
            let asked = self.gate.authority().execute(Command::Attempts(page.clone()))?;
            let Outcome::Attempts(found) = asked else {
                return Err(Error::new(Code::Internal, "the answer is not a list of attempts"));
            };
            all.extend(found.open.into_iter().filter_map(Unresolved::of));
            page.after = found.next;
            if page.after.is_none() {
                return Ok(all);
            }
        }
    }

    /// The operation that was dispatched for an action.
    pub fn dispatched(&self, id: &str) -> Result<Operation, Error> {
        Ok(self.find(id)?.operation)
    }

    /// Asks the destination about an action's attempt, and records the answer. `applied` settles
    /// the action and `absent` voids it; otherwise it keeps its hold.
    pub fn reconcile(&self, id: &str, adapter: &dyn Adapter) -> Result<Reconciled, Error> {
        let Unresolved { operation, attempt, .. } = self.find(id)?;
        // Any other destination would truly answer `absent`.
        if (adapter.kind(), &adapter.destination())
            != (operation.adapter(), operation.destination())
        {
            let (kind, destination) = (operation.adapter(), operation.destination());
            return Err(Error::invalid(format!(
                "{id:?} went through {kind:?} to {destination}, so only that can be asked"
            )));
        }
        let age = SystemClock.now().since(attempt.at).into();
        let observation =
            adapter.observe(&Inquiry { operation: &operation, effect: attempt.effect, age });
        Ok(Reconciled {
            outcome: self.gate.observe(id, Source::Destination, observation.clone())?,
            observation,
        })
    }

    /// Records a person's finding, and settles or voids the action by it. The agent, its ancestors
    /// and its delegates may not be that person.
    pub fn resolve(
        &self,
        id: &str,
        by: &str,
        finding: Observation,
    ) -> Result<ActionOutcome, Error> {
        self.gate.ask(Observe::by_operator(id, by, finding))
    }

    fn find(&self, id: &str) -> Result<Unresolved, Error> {
        let never = || Error::new(Code::WrongState, format!("{id:?} was never dispatched"));
        Unresolved::of(self.gate.ask(Command::show(id))?).ok_or_else(never)
    }
}

impl Unresolved {
    fn of(mut outcome: ActionOutcome) -> Option<Self> {
        let attempt = outcome.attempt.clone().filter(|attempt| attempt.refusal.is_none())?;
        Some(Self { operation: Operation::recorded(*outcome.request.take()?), attempt, outcome })
    }
}
