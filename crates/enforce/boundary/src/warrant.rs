//! What lets an operation be dispatched.

use outlay_core_types::{Constraints, Name, Request};
use outlay_ledger::{ActionOutcome, Permit};

/// A claim that succeeded. A [`Permit`] cannot leave its ledger's process, so from a server there is
/// only its answer.
#[derive(Debug)]
pub struct Warrant(Kind);

#[derive(Debug)]
enum Kind {
    Permit(Permit),
    Served { id: Name, request: Request, constraints: Constraints },
}

impl Warrant {
    /// Takes it from the answer to a `Begin`, once. A server's answer comes with its request.
    pub fn take(begun: &mut ActionOutcome) -> Option<Self> {
        if let Some(permit) = begun.take_permit() {
            return Some(Self(Kind::Permit(permit)));
        }
        let request = *begun.request.take().filter(|_| begun.proceed && begun.claimed)?;
        let (id, constraints) = (begun.id.clone(), begun.constraints.clone());
        Some(Self(Kind::Served { id, request, constraints }))
    }

    pub fn id(&self) -> &Name {
        match &self.0 {
            Kind::Permit(permit) => permit.id(),
            Kind::Served { id, .. } => id,
        }
    }

    /// Exactly what was authorized, as the journal has it.
    pub fn request(&self) -> &Request {
        match &self.0 {
            Kind::Permit(permit) => permit.request(),
            Kind::Served { request, .. } => request,
        }
    }

    pub fn constraints(&self) -> &Constraints {
        match &self.0 {
            Kind::Permit(permit) => permit.constraints(),
            Kind::Served { constraints, .. } => constraints,
        }
    }
}
