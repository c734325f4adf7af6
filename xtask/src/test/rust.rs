//! The steps that cargo runs.

use super::{
    Run, all,
    programs::{self, works},
    python,
};
use crate::{
    Result, files,
    shell::{self, cargo},
};
use std::{env, fs, path::PathBuf, process::Command};

pub(super) fn format(run: &mut Run) -> Result {
    if !run.has(works(&mut cargo("fmt --version")), "rustfmt", "rustup component add rustfmt") {
        return Ok(());
    }
    let outside = (example_manifests(run)?.into_iter())
        .chain([run.workspace.root.join(crate::bench::CEDAR_MANIFEST)])
        .map(|manifest| shell::run(cargo("fmt --check --manifest-path").arg(manifest)));
    all([shell::run(&mut cargo("fmt --all --check"))].into_iter().chain(outside))
}

pub(super) fn deny(run: &mut Run) -> Result {
    if !run.has(works(&mut cargo("deny --version")), "cargo-deny", "cargo install cargo-deny") {
        return Ok(());
    }
    shell::run(&mut cargo("fetch --locked"))?;
    let has_advisories =
        files::children(&cargo_home().join("advisory-dbs"))?.iter().any(|own| own.is_dir());
    if !has_advisories {
        run.without_data
            .push("advisories were not checked: `cargo deny fetch db` gets their database".into());
    }
    let mut check = cargo("deny --offline check --allow unused-wrapper bans licenses sources");
    shell::run(check.args(has_advisories.then_some("advisories")))
}

pub(super) fn clippy(run: &mut Run) -> Result {
    if !has_clippy(run) {
        return Ok(());
    }
    let mut clippy = cargo("clippy --locked --workspace --all-targets --all-features --keep-going");
    if run.workspace.package(python::PACKAGE).is_some()
        && !run.has(python::interpreter().is_some(), "clippy on the Python binding", python::REMEDY)
    {
        clippy.args(["--exclude", python::PACKAGE]);
    }
    shell::run(clippy.args(["--", "--deny", "warnings"]))
}

pub(super) fn documentation(run: &mut Run) -> Result {
    let mut doc = published(run, "doc --locked --no-deps --lib --all-features --keep-going");
    shell::run(doc.env("RUSTDOCFLAGS", "--deny warnings"))
}

pub(super) fn tests(run: &mut Run) -> Result {
    programs::note_missing(run);
    shell::run(test_command(run).arg("--no-fail-fast"))
}

/// The Python binding links only inside an interpreter, so pytest tests it.
pub(super) fn test_command(run: &Run) -> Command {
    let mut test = cargo("test --locked --workspace");
    if run.workspace.package(python::PACKAGE).is_some() {
        test.args(["--exclude", python::PACKAGE]);
    }
    test
}

/// Each is built as a stranger's project, though with our versions and in our target folder, so
/// that little is compiled twice.
pub(super) fn examples(run: &mut Run) -> Result {
    let has_clippy = has_clippy(run);
    let workspace = &run.workspace;
    all(example_manifests(run)?.into_iter().map(|manifest| {
        let lock = manifest.with_file_name("Cargo.lock");
        fs::copy(workspace.root.join("Cargo.lock"), &lock).map_err(files::naming(&lock))?;
        let command = |args: &str| {
            let mut command = cargo(args);
            command
                .arg("--manifest-path")
                .arg(&manifest)
                .arg("--target-dir")
                .arg(&workspace.target);
            command.env("CARGO_PROFILE_DEV_DEBUG", "false");
            command
        };
        if has_clippy {
            shell::run(command("clippy --all-targets").args(["--", "--deny", "warnings"]))?;
        }
        shell::run(&mut command("test"))
    }))
}

pub(super) fn package(run: &Run) -> Result {
    shell::run(&mut published(run, "package --locked --no-verify --allow-dirty --quiet"))
}

fn published(run: &Run, args: &str) -> Command {
    let mut command = cargo(args);
    for package in run.workspace.packages.iter().filter(|package| package.is_published()) {
        command.args(["--package", &package.name]);
    }
    command
}

fn has_clippy(run: &mut Run) -> bool {
    run.has(works(&mut cargo("clippy --version")), "clippy", "rustup component add clippy")
}

fn example_manifests(run: &Run) -> Result<Vec<PathBuf>> {
    let folders = files::children(&run.workspace.root.join("examples"))?;
    Ok(folders.iter().map(|own| own.join("Cargo.toml")).filter(|own| own.exists()).collect())
}

fn cargo_home() -> PathBuf {
    let usual = || env::home_dir().unwrap_or_default().join(".cargo");
    env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from)
}
