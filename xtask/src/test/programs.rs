//! The outside programs that some tests need.

use super::Run;
use std::{env, process::Command};

/// Each program, the variable that may name it or its folder instead, and what needs it.
const FOR_TESTS: [(&str, Option<&str>, &str); 4] = [
    ("initdb", Some("OUTLAY_TEST_POSTGRES_BIN"), "PostgreSQL"),
    ("pgbouncer", None, "PgBouncer"),
    ("chromium", None, "Chromium"),
    ("llama-server", None, "llama.cpp"),
];

/// Tests say that they are skipped, but a test runner hides what a passing test says.
pub(super) fn note_missing(run: &mut Run) {
    for (program, variable, product) in FOR_TESTS {
        let is_there =
            is_on_path(program) || variable.is_some_and(|own| env::var_os(own).is_some());
        let or_else = variable.map(|own| format!(", or its folder in {own}")).unwrap_or_default();
        let remedy = format!("install it, and put {program} on PATH{or_else}");
        run.has(is_there, &format!("the tests that need {product}"), &remedy);
    }
}

/// Whether a command starts and succeeds.
pub(super) fn works(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

fn is_on_path(program: &str) -> bool {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|own| own.join(&file).is_file())
}
