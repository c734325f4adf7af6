//! A permit cannot be put together, not even out of another.

use outlay_core_types::Request;
use outlay_ledger::Permit;

fn forge(real: Permit) -> Permit {
    Permit { request: Request::new().amount("1000"), ..real }
}

fn main() {}
