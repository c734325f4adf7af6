//! The Node step: eslint on all new scripts, and tsc on the TypeScript client.

use super::{Run, all, programs::works};
use crate::{Result, shell};
use std::process::Command;

const PACKAGE: &str = "clients/typescript";

pub(super) fn check(run: &mut Run) -> Result {
    let has_npm = works(Command::new("npm").arg("--version"));
    if !run.has(
        has_npm,
        "eslint, tsc and the TypeScript client's tests",
        "install Node 20.19 or later",
    ) {
        return Ok(());
    }
    let package = run.workspace.root.join(PACKAGE);
    let tool = |name: &str| shell::program(package.join("node_modules/.bin").join(name));
    shell::run(
        shell::program("npm").args(["ci", "--ignore-scripts", "--silent"]).current_dir(&package),
    )?;
    all([
        shell::run(tool("eslint").arg("--config").arg(package.join("eslint.config.js"))),
        shell::run(tool("tsc").arg("--noEmit").current_dir(&package)),
    ])
}
