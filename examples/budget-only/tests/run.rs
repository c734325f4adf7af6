//! Runs the program.

use std::process::{Command, Output};

fn run(payments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_budget-only")).args(payments.split(' ')).output().unwrap()
}

#[test]
fn each_envelope_stops_what_does_not_fit() {
    let output =
        String::from_utf8(run("acme=8 ACME=8 globex=9 initech=4 initech=3").stdout).unwrap();
    let lines: Vec<&str> = output.lines().collect();
    assert_eq!(lines[0], "paid 8 to acme");
    assert!(lines[1].contains("2.000000 left for acme in per-vendor"), "{output}");
    assert_eq!(lines[2], "paid 9 to globex");
    assert!(lines[3].contains("3.000000 left in daily"), "{output}");
    assert_eq!(lines[4], "paid 3 to initech");
}

#[test]
fn a_bad_amount_is_never_paid() {
    assert!(run("acme=-1").stdout.starts_with(b"stopped: "));
}
