//! `cargo xtask sim`: the simulation, optimized.

use crate::Result;
use crate::shell::{self, cargo};

pub(crate) fn run(args: &[String]) -> Result {
    shell::run(cargo("run --release --package outlay-sim --").args(args))
}
