//! Builds the strict crates with no `std` to link.
//!
//! `#![no_std]` proves nothing: a dependency may link `std`, and any function may name it again.

use crate::{Report, Result, files, shell, workspace::Workspace};
use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

const LIBRARIES: [&str; 3] = ["libcore-", "liballoc-", "libcompiler_builtins-"];

pub(crate) fn check(packages: &[&str], report: &mut Report<'_>) -> Result {
    let workspace = report.workspace;
    let host = rustc("host-tuple")?;
    let mut flags = OsString::from("--sysroot=");
    flags.push(sysroot_without_std(workspace, &host)?);

    // With `--target`, build scripts and derive macros keep the ordinary sysroot.
    let mut check = shell::cargo("check --quiet --lib --all-features --keep-going --target");
    check.arg(&host).env("CARGO_ENCODED_RUSTFLAGS", flags);
    for package in packages {
        check.args(["--package", package]);
    }
    if let Err(error) = shell::output(&mut check) {
        let problem = format!("the strict crates do not build without `std`\n{error}");
        report.add("no-std", Path::new("Cargo.toml"), problem);
    }
    Ok(())
}

fn sysroot_without_std(workspace: &Workspace, host: &str) -> Result<PathBuf> {
    let sysroot = workspace.target.join("sysroot-without-std");
    let folder = sysroot.join("lib/rustlib").join(host).join("lib");
    // Another toolchain may have filled it.
    if folder.exists() {
        fs::remove_dir_all(&folder).map_err(files::naming(&folder))?;
    }
    fs::create_dir_all(&folder).map_err(files::naming(&folder))?;
    for library in files::children(Path::new(&rustc("target-libdir")?))? {
        let name = files::name(&library);
        if LIBRARIES.iter().any(|wanted| name.starts_with(wanted)) {
            link(&library, &folder.join(name)).map_err(files::naming(&library))?;
        }
    }
    Ok(sysroot)
}

#[cfg(unix)]
fn link(from: &Path, to: &Path) -> std::io::Result<()> {
    std::os::unix::fs::symlink(from, to)
}

#[cfg(not(unix))]
fn link(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::copy(from, to).map(drop)
}

fn rustc(question: &str) -> Result<String> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    Ok(shell::output(rustc.args(["--print", question]))?.trim().into())
}
