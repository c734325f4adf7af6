//! An error in a file, with its place, and how it is shown.

use crate::nearest::nearest;
use std::fmt;
use unicode_width::UnicodeWidthStr;

/// How many characters of a long line are shown before the fault, and from it on.
const SHOWN_BEFORE: usize = 80;
const SHOWN_AFTER: usize = 100;
const MAX_MESSAGE_CHARS: usize = 600;

/// Why a file is refused, or a warning about it. `Display` is one line; [`Diagnostic::render`] shows the source too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    file: String,
    message: String,
    excerpt: Option<Excerpt>,
    nearest: Option<String>,
    valid: Vec<String>,
    /// What to write instead. Only a warning has it.
    advice: Option<String>,
}

/// A stretch of one line. Lines and columns count from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) length: usize,
}

/// The line at fault, already safe to print.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    span: Span,
    before: String,
    marked: String,
    after: String,
}

impl Diagnostic {
    /// The file, as it was named.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to write instead, if that is known.
    pub fn help(&self) -> Option<String> {
        match (&self.0.advice, &self.0.nearest, self.0.valid.as_slice()) {
            (Some(advice), ..) => Some(advice.clone()),
            (None, Some(nearest), _) => Some(format!("did you mean `{nearest}`?")),
            (None, None, []) => None,
            (None, None, valid) => Some(format!("expected one of {}", valid.join(", "))),
        }
    }

    /// Turns it into a warning, which refuses nothing, with advice on what to write instead.
    #[must_use]
    pub fn into_warning(mut self, advice: &str) -> Self {
        self.0.advice = Some(printable(advice.chars().take(MAX_MESSAGE_CHARS)));
        self
    }

    /// The line of the fault, from 1. `None` when it concerns the whole file.
    pub fn line(&self) -> Option<usize> {
        self.0.excerpt.as_ref().map(|excerpt| excerpt.span.line)
    }

    /// The column of the fault, from 1, in characters.
    pub fn column(&self) -> Option<usize> {
        self.0.excerpt.as_ref().map(|excerpt| excerpt.span.column)
    }

    /// Several lines for a terminal, with no line break at the end.
    pub fn render(&self, colour: bool) -> String {
        let paint = |code: &str, text: &str| match colour {
            true => format!("\x1b[{code}m{text}\x1b[0m"),
            false => text.to_owned(),
        };
        let (kind, tone) = match self.0.advice {
            Some(_) => ("warning", "1;33"),
            None => ("error", "1;31"),
        };
        let (loud, blue) = (|text: &str| paint(tone, text), |text: &str| paint("1;34", text));
        let number = self.line().map(|line| line.to_string()).unwrap_or_default();
        let margin = " ".repeat(number.len().max(1));
        let mut lines = vec![
            format!("{}: {}", loud(kind), paint("1", &self.0.message)),
            format!("{margin}{} {}", blue("-->"), self.place()),
        ];
        if let Some(Excerpt { before, marked, after, .. }) = &self.0.excerpt {
            let (bar, indent) = (blue("|"), " ".repeat(before.width()));
            lines.extend([
                format!("{margin} {bar}"),
                format!("{} {bar} {before}{marked}{after}", blue(&number)),
                format!("{margin} {bar} {indent}{}", loud(&"^".repeat(marked.width().max(1)))),
            ]);
        }
        lines.extend(self.help().map(|help| format!("{margin} {} help: {help}", blue("="))));
        lines.join("\n")
    }

    pub(crate) fn new(file: &str, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        let mut rest = message.chars();
        let mut message = printable(rest.by_ref().take(MAX_MESSAGE_CHARS));
        message.extend(rest.next().map(|_| '…'));
        let file = printable(file.chars());
        let valid = Vec::new();
        Self(Inner { file, message, excerpt: None, nearest: None, valid, advice: None }.into())
    }

    /// Points into `text`, whose lines end in `\n`.
    pub(crate) fn at(mut self, text: &str, span: Span) -> Self {
        let line = text.split('\n').nth(span.line.saturating_sub(1)).unwrap_or_default();
        let start = span.column.saturating_sub(1);
        let skipped = start.saturating_sub(SHOWN_BEFORE);
        let mut rest = line.chars().skip(skipped);
        let mut take = |count: usize| printable(rest.by_ref().take(count));
        let length = span.length.clamp(1, SHOWN_AFTER);
        let (mut before, marked) = (take(start - skipped), take(length));
        let mut after = take(SHOWN_AFTER - length);
        if skipped > 0 {
            before.insert(0, '…');
        }
        after.extend(rest.next().map(|_| '…'));
        self.0.excerpt = Some(Excerpt { span, before, marked, after });
        self
    }

    pub(crate) fn suggesting(mut self, found: &str, valid: &[String]) -> Self {
        let nearest = nearest(found, valid.iter().map(String::as_str));
        self.0.nearest = nearest.map(|word| printable(word.chars()));
        self.0.valid = valid.iter().map(|word| printable(word.chars())).collect();
        self
    }

    fn place(&self) -> String {
        match self.line().zip(self.column()) {
            Some((line, column)) => format!("{}:{line}:{column}", self.0.file),
            None => self.0.file.clone(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place(), self.0.message)?;
        self.0.nearest.iter().try_for_each(|nearest| write!(f, " (did you mean `{nearest}`?)"))
    }
}

impl std::error::Error for Diagnostic {}

impl Span {
    pub(crate) const START: Self = Self { line: 1, column: 1, length: 1 };

    /// The whole of a line.
    pub(crate) fn line(line: usize) -> Self {
        Self { line, column: 1, length: usize::MAX }
    }

    /// The character that follows `text`.
    pub(crate) fn after(text: &str) -> Self {
        let last_line = text.rsplit('\n').next().unwrap_or_default();
        Self { line: text.split('\n').count(), column: last_line.chars().count() + 1, length: 1 }
    }
}

/// Spells out whatever could move a terminal's cursor, or hide or reorder text.
fn printable(text: impl Iterator<Item = char>) -> String {
    let mut safe = String::new();
    for character in text {
        match character {
            '\t' => safe.push_str("    "),
            '"' | '\'' | '\\' => safe.push(character),
            _ if outlay_core_types::is_invisible(character) => {
                safe.extend(character.escape_unicode())
            }
            _ => safe.extend(character.escape_debug()),
        }
    }
    safe
}
