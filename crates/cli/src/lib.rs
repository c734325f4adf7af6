//! The whole `outlay` command, to be built again with engines of your own.
//!
//! ```no_run
//! # struct Flow;
//! # impl outlay::Engine for Flow { fn name(&self) -> &'static str { "flow" } }
//! fn main() -> std::process::ExitCode {
//!     outlay_cli::Program::new().engine(Flow).run()
//! }
//! ```
//!
//! Every command then knows them: the server, the hook and the proxy decide with them, and `audit`
//! and `verify` derive their decisions again.

mod backend;
mod cli;
mod commands;
mod context;
mod exit;
mod help;
mod output;
mod show;

use clap::Parser;
use context::Context;
use outlay::Engine;
use std::{process::ExitCode, sync::Arc};

/// The command, with the custom engines that it is built with.
#[derive(Default)]
#[must_use = "nothing happens until `run`"]
pub struct Program {
    engines: Vec<Arc<dyn Engine>>,
}

impl Program {
    /// The stock command.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an engine. Keep its earlier versions too, so that their decisions can be derived again.
    pub fn engine(mut self, engine: impl Engine + 'static) -> Self {
        self.engines.push(Arc::new(engine));
        self
    }

    /// Does what the process's arguments say, and gives the exit code.
    pub fn run(self) -> ExitCode {
        survive_file_size_limits();
        let cli = match cli::Cli::try_parse() {
            Ok(cli) => cli,
            Err(error) => {
                let error = help::grouped().try_get_matches().err().unwrap_or(error);
                return exit::usage(&error).into();
            }
        };
        let context = Context::new(cli.global, self.engines, cli.command.is_brief());
        cli.command.run(&context).unwrap_or_else(|failure| failure.report(&context)).into()
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.engines.iter().map(|engine| engine.name())).finish()
    }
}

/// A write past `ulimit -f` kills by default. Caught, it is a failed append like any other.
fn survive_file_size_limits() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
}
