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
        for (variable, peer) in [
            ("BENCH_CEDAR", cedar(&workspace)),
            ("BENCH_TESORO", from_pypi(&workspace, "tesoro", "tesoro==0.1.3")),
            ("BENCH_LITELLM", from_pypi(&workspace, "litellm", "litellm[proxy]==1.108.22")),
            ("BENCH_NGINX", nginx(&workspace)),
        ] {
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

/// The folder of programs of a Python environment that has this program, from this requirement.
fn from_pypi(workspace: &Workspace, name: &str, requirement: &str) -> Result<PathBuf> {
    let programs = workspace.target.join(name).join("bin");
    if !programs.join(name).exists() {
        shell::run(program("python3").args(["-m", "venv"]).arg(workspace.target.join(name)))?;
        shell::run(program(programs.join("pip")).args(["install", "--quiet", requirement]))?;
    }
    Ok(programs)
}

/// A copy of Debian's nginx, unpacked beside the build so that no service is installed.
fn nginx(workspace: &Workspace) -> Result<PathBuf> {
    let folder = workspace.target.join("nginx");
    let nginx = folder.join("usr/sbin/nginx");
    if !nginx.exists() {
        std::fs::create_dir_all(&folder)?;
        let unpack = "apt-get download nginx && dpkg --extract nginx_*.deb .";
        shell::run(program("sh").args(["-c", unpack]).current_dir(&folder))?;
    }
    Ok(nginx)
}
