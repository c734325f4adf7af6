//! A permit cannot be put together from its parts.

use outlay_core_types::{Constraints, Name, Request};
use outlay_ledger::Permit;

fn forge(id: Name, request: Request, constraints: Constraints) -> Permit {
    Permit { id, request, constraints }
}

fn main() {}
