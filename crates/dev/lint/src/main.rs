//! The command `outlay-lint`.

use outlay_lint::{Build, Report, Result, shell, workspace::Workspace};
use std::{env, path::PathBuf, process::ExitCode};

const USAGE: &str = "usage: outlay-lint [--no-build] [FOLDER]

Checks each crate that states a role in the workspace around FOLDER, or around here.
It exits with 1 when a rule is broken, and with 2 when it could not check.

  --no-build  read manifests and source, and do not build the strict crates";

const NO_ROLE: &str = "no crate here states a role, so nothing was checked. \
Add this to each engine's Cargo.toml:

[package.metadata.outlay]
role = \"engine\"";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        shell::fail(error);
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode> {
    let mut build = Build::Run;
    let mut folder = None;
    for arg in env::args_os().skip(1) {
        match &*arg.to_string_lossy() {
            "--help" | "-h" => return Ok(answer(USAGE)),
            "--version" | "-V" => {
                return Ok(answer(concat!("outlay-lint ", env!("CARGO_PKG_VERSION"))));
            }
            "--no-build" => build = Build::Skip,
            word if word.starts_with('-') || folder.is_some() => {
                return Err(format!("unknown argument {word:?}\n{USAGE}").into());
            }
            _ => folder = Some(PathBuf::from(&arg)),
        }
    }
    if let Some(folder) = folder {
        env::set_current_dir(&folder).map_err(outlay_lint::files::naming(&folder))?;
    }
    let workspace = Workspace::here()?;
    let mut report = Report::new(&workspace);
    match outlay_lint::check(&mut report, build)? {
        0 => Err(NO_ROLE.into()),
        crates => Ok(report.finish(crates).map_or_else(shell::fail, |()| ExitCode::SUCCESS)),
    }
}

fn answer(text: &str) -> ExitCode {
    shell::say(text);
    ExitCode::SUCCESS
}
