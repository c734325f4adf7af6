//! No float becomes an amount.

use outlay_core_types::{Amount, Request};

fn main() {
    let _: Amount = 0.1_f64.into();
    let _ = Amount::total(0.1_f64);
    let _ = Amount::ZERO.times(0.1_f64);
    let _ = Request::new().amount(0.1_f64);
}
