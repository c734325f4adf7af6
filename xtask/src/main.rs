//! `cargo xtask TASK`: one module and one row of [`TASKS`] for each task.

mod api;
mod bench;
mod conformance;
mod files;
mod graph;
mod layers;
mod lint;
mod shell;
mod sim;
mod test;
mod tiers;
mod workspace;

use shell::say;
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A task's name, its line of help, and the function that takes its arguments.
type Task = (&'static str, &'static str, fn(&[String]) -> Result);

const TASKS: &[Task] = &[
    // Keep one task to a row, in the order in which a newcomer needs them.
    ("test", "[STEP...]  run every check and test, or only these steps", test::run),
    ("lint", "[--no-build]  check the rules of the architecture", lint::run),
    ("sim", "[--steps N] [--seed N] [--sqlite]  run the simulation long", sim::run),
    ("bench", "[--alone] [SECTION...]  time outlay beside its peers", bench::run),
    ("graph", "rewrite the crate graph in ARCHITECTURE.md and deny.toml", graph::run),
    ("api", "[--bless [--force]]  compare the public API with its listing", api::run),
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
