//! `cargo xtask test`: every check and test, as far as this machine's programs allow.

mod install;
mod node;
mod programs;
mod python;
mod rust;

pub(crate) use python::differential;

use crate::{Result, api, lint, shell::say, workspace::Workspace};
use std::{env, time::Instant};

type Step = (&'static str, fn(&mut Run) -> Result);

/// The quick ones come first.
const STEPS: &[Step] = &[
    ("fmt", rust::format),
    ("lint", |_| lint::run(&[])),
    ("api", |_| api::run(&[])),
    ("deny", rust::deny),
    ("clippy", rust::clippy),
    ("doc", rust::documentation),
    ("rust", rust::tests),
    ("aegs", conformance),
    ("examples", rust::examples),
    ("node", node::check),
    ("python", python::check),
    ("install", install::check),
];

/// One run of the steps.
struct Run {
    workspace: Workspace,
    /// What could not run for want of a program, with what to install.
    skipped: Vec<String>,
    /// What could not run for want of data. It is said, and never fails the run.
    without_data: Vec<String>,
}

pub(crate) fn run(args: &[String]) -> Result {
    let names: Vec<&str> = STEPS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = args.iter().find(|arg| !names.contains(&arg.as_str())) {
        return Err(format!("there is no step {unknown:?}; there are {}", names.join(", ")).into());
    }
    let mut run =
        Run { workspace: Workspace::here()?, skipped: Vec::new(), without_data: Vec::new() };
    env::set_current_dir(&run.workspace.root)?;
    let skips_fail = env::var_os("OUTLAY_TEST_ALL").is_some_and(|value| value == "1");

    let (mut summary, mut failed) = (Vec::new(), Vec::new());
    for (name, step) in STEPS {
        if !args.is_empty() && !args.iter().any(|arg| arg == name) {
            continue;
        }
        say(format!("\n==> {name}"));
        let start = Instant::now();
        let error = step(&mut run).err().map(|error| error.to_string());
        let has_failed = error.is_some() || skips_fail && !run.skipped.is_empty();
        let word = match run.skipped.is_empty() && run.without_data.is_empty() {
            _ if has_failed => "FAILED",
            true => "passed",
            false => "skipped, in whole or in part",
        };
        summary.push(format!("{name:<9}{:>5} s  {word}", start.elapsed().as_secs()));
        let skipped = run.skipped.drain(..).map(|what| format!("skipped {what}"));
        let details = error.into_iter().chain(skipped).chain(run.without_data.drain(..));
        summary.extend(details.map(|detail| format!("{:18}{detail}", "")));
        failed.extend(has_failed.then_some(*name));
    }
    say(format!("\n{}", summary.join("\n")));
    if failed.is_empty() {
        return Ok(());
    }
    Err(format!("to run what failed again: cargo xtask test {}", failed.join(" ")).into())
}

impl Run {
    /// Passes `is_there` through, and notes the skip when it is false.
    fn has(&mut self, is_there: bool, what: &str, remedy: &str) -> bool {
        if !is_there {
            self.skipped.push(format!("{what}: {remedy}"));
        }
        is_there
    }
}

/// The standard's vectors and cases are not ours to ship, so they run where they are at hand.
fn conformance(run: &mut Run) -> Result {
    let Ok(shared) = env::var("OUTLAY_SHARED") else {
        run.without_data.push("the AEGS suite was not run: OUTLAY_SHARED is not set".into());
        return Ok(());
    };
    crate::conformance::run(&[format!("{shared}/aegs")])
}

/// Joins the errors of parts that have all run, so that one failure hides no other.
fn all(parts: impl IntoIterator<Item = Result>) -> Result {
    let errors: Vec<String> =
        parts.into_iter().filter_map(|part| Some(part.err()?.to_string())).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors.join("; ").into()) }
}
