//! A permit is good for one use.

use outlay_ledger::Permit;

fn execute(_: Permit) {}

fn copy(permit: Permit) -> Permit {
    permit.clone()
}

fn twice(permit: Permit) {
    execute(permit);
    execute(permit);
}

fn main() {}
