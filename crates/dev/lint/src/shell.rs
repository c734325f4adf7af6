//! Runs other programs, and talks to the terminal.

use crate::Result;
use std::{
    env,
    ffi::OsStr,
    fmt::Display,
    io::{self, Write},
    process::{Command, ExitCode},
};

/// Cargo with these space-separated arguments.
pub fn cargo(args: &str) -> Command {
    let mut command = program(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(args.split_whitespace());
    command
}

/// A program that may start cargo in its turn.
pub fn program(name: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(name);
    // `cargo run` describes this program in these, and build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Runs a command on this terminal, and fails if it does.
pub fn run(command: &mut Command) -> Result {
    let status = command.status().map_err(|error| format!("{}: {error}", spelt(command)))?;
    if status.success() { Ok(()) } else { Err(format!("{}: {status}", spelt(command)).into()) }
}

/// What a command prints. If it fails, the error holds its complaint.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("{}: {error}", spelt(command)))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{} failed:\n{}", spelt(command), complaint.trim_end()).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// Prints a line. A closed pipe is not an error.
pub fn say(line: impl Display) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// Prints the error, and gives the exit code of a failure.
pub fn fail(error: impl Display) -> ExitCode {
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}

fn spelt(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}
