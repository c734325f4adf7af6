//! Only the ledger makes a permit, and it is good for one use.

use outlay_core_types::{Constraints, Name, Request};
use outlay_ledger::Permit;

fn execute(_: Permit) {}

fn forge() -> Permit {
    Permit::new(Name::new("a"), Request::new(), Constraints::default())
}

fn copy(permit: Permit) -> Permit {
    permit.clone()
}

fn twice(permit: Permit) {
    execute(permit);
    execute(permit);
}

fn main() {}
