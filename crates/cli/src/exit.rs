//! How a command ends.

use crate::context::Context;
use crate::output::{self, Tone, plain};
use clap::error::ErrorKind;
use outlay::config::Diagnostic;
use outlay::{Code, Error};
use std::{io, path::Path, process::ExitCode};

pub(crate) type Ended = Result<Exit, Failure>;

/// An exit code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Exit(pub(crate) u8);

impl Exit {
    pub(crate) const DONE: Self = Self(0);
    pub(crate) const INVALID: Self = Self(1);
    pub(crate) const MAY_NOT_PROCEED: Self = Self(2);
    pub(crate) const JOURNAL_FAILS: Self = Self(3);
    pub(crate) const USAGE: Self = Self(4);
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.0.into()
    }
}

/// Why a command could not be done.
pub(crate) enum Failure {
    Error(Error),
    /// A file is refused, at a known place.
    File(Box<Diagnostic>),
    /// Nobody is reading any more.
    OutputClosed,
}

impl Failure {
    pub(crate) fn invalid(message: impl std::fmt::Display) -> Self {
        Error::invalid(message).into()
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        Self::invalid(format!("{}: {error}", path.display()))
    }

    pub(crate) fn report(self, context: &Context) -> Exit {
        let error = match self {
            Self::OutputClosed => return Exit::INVALID,
            Self::File(diagnostic) => Error::invalid(&diagnostic).with_origin(*diagnostic),
            Self::Error(error) => error,
        };
        if context.global.json {
            let _ = output::print(&error.to_json());
        } else if let Some(diagnostic) = error.origin::<Diagnostic>() {
            output::note(&diagnostic.render(output::colour_on_stderr()));
        } else {
            output::note(&format!("{} {}", Tone::Bad.on_stderr("error:"), plain(&error.message)));
        }
        if error.code == Code::Damaged { Exit::JOURNAL_FAILS } else { Exit::INVALID }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::File(Box::new(diagnostic))
    }
}

/// Prints what is wrong with the command line, or the help that it asked for.
pub(crate) fn usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::DONE;
    }
    let words: Vec<_> = std::env::args_os().skip(1).take_while(|word| word != "--").collect();
    if words.iter().any(|word| word == "--json") {
        let _ = output::print(
            &Error::invalid(error.to_string().lines().next().unwrap_or_default()).to_json(),
        );
    }
    let is_command = |word: &&std::ffi::OsString| {
        word.to_str().is_some_and(<crate::cli::Command as clap::Subcommand>::has_subcommand)
    };
    match words.iter().find(is_command).and_then(|word| word.to_str()) {
        // To a coding agent, any other code means that the tool call may go ahead.
        Some("hook") => Exit::MAY_NOT_PROCEED,
        // Its 4 means tampered.
        Some("verify") => Exit::INVALID,
        _ if error.kind() == ErrorKind::ValueValidation => Exit::INVALID,
        _ => Exit::USAGE,
    }
}
