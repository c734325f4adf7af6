//! `cargo xtask TASK`: one module and one row of [`TASKS`] for each task.

mod api;
mod bench;
mod conformance;
mod graph;
mod layers;
mod lint;
mod modules;
mod sim;
mod test;
mod tiers;

use outlay_lint::{Result, files, shell, workspace};
use shell::say;
use std::process::ExitCode;

/// A task's name, its line of help, and the function that takes its arguments.
type Task = (&'static str, &'static str, fn(&[String]) -> Result);

const TASKS: &[Task] = &[
    // Keep one task to a row, in the order in which a newcomer needs them.
    ("test", "[STEP...]  run every check and test, or only these steps", test::run),
    ("lint", "[--no-build]  check the rules of the architecture", lint::run),
    ("sim", "[--steps N] [--seed N] [--sqlite]  run the simulation long", sim::run),
    ("bench", "[--alone] [SECTION...]  time outlay beside its peers", bench::run),
    ("graph", "rewrite the crate graph in ARCHITECTURE.md and deny.toml", graph::run),
    ("api", "check that the released API still compiles", api::run),
    ("conformance", "DIR [--publish]  run the AEGS vectors and cases", conformance::run),
    ("differential", "[REQUESTS [SEED]]  compare verdicts with tesoro's", test::differential),
];

fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into()).collect();
    let outcome = match words.split_first() {
        Some((name, args)) if !matches!(name.as_str(), "help" | "--help" | "-h") => {
            match TASKS.iter().find(|(known, ..)| known == name) {
                Some((.., run)) => run(args),
                None => Err(format!("there is no task {name:?}\n{}", usage()).into()),
            }
        }
        _ => {
            say(usage());
            Ok(())
        }
    };
    outcome.map_or_else(shell::fail, |()| ExitCode::SUCCESS)
}

fn usage() -> String {
    let rows = TASKS.iter().map(|(name, help, _)| format!("\n  {name:<13}{help}"));
    format!("usage: cargo xtask TASK\n{}", rows.collect::<String>())
}

/// Which of a task's flags were given. Any other argument is an error.
fn flags<const N: usize>(args: &[String], known: [&str; N]) -> Result<[bool; N]> {
    match args.iter().find(|arg| !known.contains(&arg.as_str())) {
        Some(arg) => Err(format!("unknown argument {arg:?}; see `cargo xtask help`").into()),
        None => Ok(known.map(|flag| args.iter().any(|arg| arg == flag))),
    }
}
