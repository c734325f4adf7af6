//! Installs the binary as a stranger would, from git and from the packaged crates, and runs the
//! main job with each outside the checkout. The dev profile keeps it to what is not yet compiled.

use super::Run;
use crate::{
    Result, files,
    shell::{self, cargo, program},
};
use std::{env, fs, path::Path, process::Command};

pub(super) fn check(run: &mut Run) -> Result {
    let scratch = env::temp_dir().join(format!("outlay-install-{}", std::process::id()));
    fs::create_dir_all(&scratch).map_err(files::naming(&scratch))?;
    let result = super::all([from_packages(run, &scratch), from_git(run, &scratch)]);
    fs::remove_dir_all(&scratch).map_err(files::naming(&scratch))?;
    result
}

fn from_git(run: &mut Run, scratch: &Path) -> Result {
    if !run.has(run.workspace.root.join(".git").exists(), "the install from git", "use a clone") {
        return Ok(());
    }
    let head = program("git").args(["rev-parse", "HEAD"]).output()?.stdout;
    let mut install = cargo("install --locked outlay-cli --git");
    install
        .arg(format!("file://{}", run.workspace.root.display()))
        .args(["--rev", String::from_utf8_lossy(&head).trim()]);
    install_and_use(run, &mut install, &scratch.join("git"))
}

/// Our crates are in no registry yet, so each is patched in from its own package.
fn from_packages(run: &Run, scratch: &Path) -> Result {
    super::rust::package(run)?;
    let version = env!("CARGO_PKG_VERSION");
    let mut manifest = String::from(
        "[workspace]\nresolver = \"3\"\nmembers = [\"outlay-cli-*\"]\n[profile.dev]\ndebug = false\n[patch.crates-io]\n",
    );
    for name in run
        .workspace
        .packages
        .iter()
        .filter(|package| package.is_published())
        .map(|package| &package.name)
    {
        let archive = run.workspace.target.join(format!("package/{name}-{version}.crate"));
        shell::run(program("tar").arg("-xmzf").arg(archive).current_dir(scratch))?;
        if name != "outlay-cli" {
            manifest += &format!("{name} = {{ path = \"{name}-{version}\" }}\n");
        }
    }
    fs::write(scratch.join("Cargo.toml"), manifest)?;
    fs::copy(run.workspace.root.join("Cargo.lock"), scratch.join("Cargo.lock"))?;
    shell::run(cargo("update --workspace --quiet").current_dir(scratch))?;
    let mut install = cargo("install --locked --path");
    install_and_use(
        run,
        install.arg(scratch.join(format!("outlay-cli-{version}"))),
        &scratch.join("packaged"),
    )
}

/// A target folder apart, since `cargo install` would replace the binary that other steps test.
fn install_and_use(run: &Run, install: &mut Command, root: &Path) -> Result {
    let target = run.workspace.target.join("install");
    shell::run(install.args(["--debug", "--root"]).arg(root).arg("--target-dir").arg(target))?;
    for args in [
        "authorize --init --id a --amount 0.25 --counterparty acme --resource /data/quote",
        "settle a",
        "audit",
    ] {
        shell::run(
            program(root.join("bin/outlay"))
                .args(args.split(' '))
                .arg("--dir")
                .arg(root)
                .current_dir(root),
        )?;
    }
    Ok(())
}
