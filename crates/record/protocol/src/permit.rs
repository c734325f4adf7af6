//! The right to perform one action, once.

use crate::ActionOutcome;
use outlay_core_types::{Constraints, Name, Request};

/// Proof that an action was claimed. Only the ledger makes one, once for each action, and it cannot
/// be cloned: whatever takes it by value runs at most once.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "a claimed action keeps its hold until it is settled or voided"]
pub struct Permit {
    id: Name,
    request: Request,
    constraints: Constraints,
}

impl Permit {
    /// The action's id.
    pub fn id(&self) -> &Name {
        &self.id
    }

    /// Exactly what was authorized, as the journal has it.
    pub fn request(&self) -> &Request {
        &self.request
    }

    /// The limits that the action must run under.
    pub fn constraints(&self) -> &Constraints {
        &self.constraints
    }
}

/// Marks the outcome of a claim that has just succeeded, and gives it the action's one permit.
pub fn attach_permit(claimed: &mut ActionOutcome, request: Request) {
    let (id, constraints) = (claimed.id.clone(), claimed.constraints.clone());
    claimed.proceed = true;
    claimed.permit.0 = Some(Box::new(Permit { id, request, constraints }));
}

/// Carries a permit inside an outcome. A copy of the outcome has none.
#[derive(Debug, Default)]
pub(crate) struct PermitSlot(pub(crate) Option<Box<Permit>>);

impl Clone for PermitSlot {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl PartialEq for PermitSlot {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for PermitSlot {}
