//! `cargo xtask test`: every check and test.

use crate::{Result, shell};

pub(crate) fn run(args: &[String]) -> Result {
    shell::run(shell::cargo("test --workspace").args(args))
}
