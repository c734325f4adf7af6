//! `cargo xtask bench`: builds outlay and its peers, and runs them side by side.

use crate::Result;
use crate::shell::{self, cargo, program, say};
use crate::workspace::Workspace;
use std::path::PathBuf;

/// Cedar's peer is a workspace of its own.
pub(crate) const CEDAR_MANIFEST: &str = "crates/dev/bench/peers/cedar/Cargo.toml";

pub(crate) fn run(args: &[String]) -> Result {
    let workspace = Workspace::here()?;
    std::env::set_current_dir(&workspace.root)?;
    shell::run(&mut cargo("build --release --package outlay-cli --package outlay-bench"))?;
    let mut bench = program(workspace.target.join("release/outlay-bench"));
    match crate::modules::build(&workspace)? {
        Some(folder) => drop(bench.env("BENCH_MODULE", folder.join("office_hours.wasm"))),
        None => say(format!("no module could be built: {}", crate::modules::REMEDY)),
    }
    let (flags, sections): (Vec<_>, Vec<_>) = args.iter().partition(|arg| *arg == "--alone");
    if flags.is_empty() {
        for (variable, peer) in
            [("BENCH_CEDAR", cedar(&workspace)), ("BENCH_TESORO", tesoro(&workspace))]
        {
            match peer {
                Ok(path) => drop(bench.env(variable, path)),
                Err(error) => say(format!("a peer could not be had: {error}")),
            }
        }
    }
    shell::run(bench.args(sections))
}

fn cedar(workspace: &Workspace) -> Result<PathBuf> {
    let target = workspace.target.join("cedar");
    shell::run(
        cargo("build --release --locked --manifest-path")
            .args([CEDAR_MANIFEST, "--target-dir"])
            .arg(&target),
    )?;
    Ok(target.join("release/outlay-bench-cedar"))
}

/// The folder of programs of an environment that has tesoro.
fn tesoro(workspace: &Workspace) -> Result<PathBuf> {
    let venv = workspace.target.join("tesoro");
    if !venv.join("bin/tesoro").exists() {
        shell::run(program("python3").args(["-m", "venv"]).arg(&venv))?;
        shell::run(program(venv.join("bin/pip")).args(["install", "--quiet", "tesoro==0.1.3"]))?;
    }
    Ok(venv.join("bin"))
}
