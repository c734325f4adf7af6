//! `cargo xtask conformance DIR`: the AEGS vectors and cases.

use crate::{Result, shell};

pub(crate) fn run(args: &[String]) -> Result {
    shell::run(shell::cargo("run --quiet --package outlay-conformance --").args(args))
}
