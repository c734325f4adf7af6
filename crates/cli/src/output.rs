//! Writing to a terminal or a pipe: never a panic, colour only on a terminal, and text as text.

use crate::exit::Failure;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{self, IsTerminal, Write};

/// Prints a line of the answer.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut out = io::stdout().lock();
    writeln!(out, "{}", text.trim_end_matches('\n'))
        .and_then(|()| out.flush())
        .map_err(write_failed)
}

/// Prints a line beside the answer, on standard error.
pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr().lock(), "{}", text.trim_end_matches('\n'));
}

pub(crate) fn write_failed(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::BrokenPipe => Failure::OutputClosed,
        _ => Failure::invalid(format!("cannot write the output: {error}")),
    }
}

/// Somebody else's text, with whatever could steer a terminal, fake a line or hide itself spelt out.
pub(crate) fn plain(text: &str) -> String {
    text.chars().fold(String::new(), |mut shown, c| {
        if outlay::types::is_unprintable(c) {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
        shown
    })
}

/// A word that is safe to paste into a shell.
pub(crate) fn shell_word(text: &str) -> String {
    let bare = |c: char| c.is_ascii_alphanumeric() || "-_./:@".contains(c);
    if !text.is_empty() && text.chars().all(bare) {
        text.into()
    } else {
        format!("'{}'", plain(text).replace('\'', r"'\''"))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Tone {
    Good,
    Wait,
    Bad,
    Strong,
    Faint,
}

impl Tone {
    /// The text in this tone, if standard output is a terminal.
    pub(crate) fn on(self, text: &str) -> String {
        self.paint(text, wants_colour(&io::stdout()))
    }

    pub(crate) fn on_stderr(self, text: &str) -> String {
        self.paint(text, colour_on_stderr())
    }

    fn paint(self, text: &str, colour: bool) -> String {
        let code = match self {
            _ if !colour => return text.into(),
            Self::Good => "1;32",
            Self::Wait => "1;33",
            Self::Bad => "1;31",
            Self::Strong => "1",
            Self::Faint => "2",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }
}

pub(crate) fn colour_on_stderr() -> bool {
    wants_colour(&io::stderr())
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
}

/// A bar on standard error, which shows only on a terminal and leaves nothing behind.
pub(crate) fn progress(doing: &'static str, total: u64) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}, {eta} left");
    let bar = ProgressBar::new(total)
        .with_message(doing)
        .with_finish(indicatif::ProgressFinish::AndClear);
    bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
