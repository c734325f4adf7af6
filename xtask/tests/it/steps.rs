//! `cargo xtask test`: what it does when a step fails, or cannot run.

use crate::scratch::Scratch;
use std::process::Command;

#[test]
fn a_failed_step_fails_the_run_and_stops_no_other() {
    let scratch = Scratch::new();
    scratch.append("crates/engines/trust/src/lib.rs", "pub const HALF: f64 = 0.5;");
    (scratch.xtask("test lint aegs").fails())
        .saying("==> aegs")
        .saying("to run what failed again: cargo xtask test lint\n");
    scratch.xtask("test lnit").fails().saying("there is no step \"lnit\"");
}

#[test]
fn a_missing_program_is_named_and_fails_only_when_all_must_run() {
    let scratch = Scratch::new();
    let without_python = |must_all_run: &str| {
        let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
        xtask
            .args(["test", "python"])
            .env("CARGO", env!("CARGO"))
            .env("PATH", scratch.path("none"));
        scratch.run(xtask.env("OUTLAY_TEST_ALL", must_all_run))
    };
    without_python("").passes().saying("pytest: install Python");
    without_python("1").fails().saying("pytest: install Python");
}

#[test]
fn a_step_that_did_not_run_has_not_passed() {
    let ending = Scratch::new().xtask("test aegs").passes().saying("skipped");
    assert!(!ending.text.contains("passed"), "{}", ending.text);
}
