//! `cargo xtask api`: compiles a program that names every public item of the release with its type.

use crate::{Result, shell};

pub(crate) fn run(args: &[String]) -> Result {
    let [] = crate::flags(args, [])?;
    shell::run(&mut shell::cargo("check --quiet --package outlay-release")).map_err(|_| {
        "programs written for the release no longer compile: put back what the errors above name"
    })?;
    shell::say("the released API is whole");
    Ok(())
}
