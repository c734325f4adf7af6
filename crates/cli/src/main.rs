//! The `outlay` command.

mod backend;
mod cli;
mod commands;
mod context;
mod exit;
mod output;
mod show;

use clap::Parser;
use context::Context;
use std::process::ExitCode;

/// A fifth of `batch` went to the system allocator, since answers are freed on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    survive_file_size_limits();
    let cli = match cli::Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return exit::usage(&error).into(),
    };
    let context = Context::new(cli.global);
    cli.command.run(&context).unwrap_or_else(|failure| failure.report(&context)).into()
}

/// A write past `ulimit -f` kills by default. Caught, it is a failed append like any other.
fn survive_file_size_limits() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}
