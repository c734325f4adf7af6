//! `outlay batch`: JSON lines in, one line out for each.
//!
//! Reading, committing and writing overlap. Whatever has arrived shares one sync, and a lone line
//! is answered at once.

use crate::context::Context;
use crate::exit::{Ended, Exit, Failure};
use crate::output;
use clap::Args;
use outlay::boundary::Authority;
use outlay::types::Decoded;
use outlay::{Code, Command, Error, Outcome};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;

const GROUP_LINES: usize = 512;
const GROUP_BYTES: usize = 4 << 20;

type Lines = Vec<Result<Command, Error>>;
type Answers = Vec<Result<Outcome, Error>>;

#[derive(Args)]
#[command(after_help = r#"Example:
  echo '{"authorize": {"id": "a1", "amount": "0.25", "counterparty": "acme"}}' | outlay batch

A line that cannot be run is answered with {"error": ...}, and the rest go on. Blank lines are skipped."#)]
pub(crate) struct Batch {
    /// The commands [default: standard input]
    file: Option<PathBuf>,
}

impl Batch {
    pub(crate) fn run(self, context: &Context) -> Ended {
        let input: Box<dyn Read + Send> = match self.file.filter(|path| path.as_os_str() != "-") {
            Some(path) => Box::new(File::open(&path).map_err(|error| Failure::io(&path, &error))?),
            None => Box::new(io::stdin()),
        };
        let backend = context.backend()?;
        let _anchors = context.publish_regularly()?;
        let ((to_commit, arrived), (to_write, answered)) = (sync_channel(1), sync_channel(1));
        let reader = thread::spawn(move || read_groups(input, &to_commit));
        let writer = thread::spawn(move || write_answers(&answered));
        for lines in &arrived {
            if to_write.send(answer(lines, |commands| backend.execute_all(commands))).is_err() {
                break;
            }
        }
        drop(to_write);
        let stopped = |_| Failure::invalid("the batch stopped unexpectedly");
        let exit = writer.join().map_err(stopped)?.map_err(output::write_failed)?;
        reader
            .join()
            .map_err(stopped)?
            .map_err(|error| Failure::invalid(format!("cannot read the input: {error}")))?;
        Ok(exit)
    }
}

/// Runs the lines that could be read, and keeps each answer in its line's place.
fn answer(lines: Lines, execute_all: impl FnOnce(Vec<Command>) -> Answers) -> Answers {
    let mut commands = Vec::with_capacity(lines.len());
    let unread: Vec<Option<Error>> =
        lines.into_iter().map(|line| line.map(|command| commands.push(command)).err()).collect();
    let mut answers = execute_all(commands).into_iter();
    unread.into_iter().filter_map(|error| error.map(Err).or_else(|| answers.next())).collect()
}

fn read_groups(input: impl Read, groups: &SyncSender<Lines>) -> io::Result<()> {
    let mut input = BufReader::with_capacity(GROUP_BYTES / 4, input);
    let (mut group, mut group_bytes, mut line) = (Vec::new(), 0, Vec::new());
    for number in 1u64.. {
        line.clear();
        let length =
            (&mut input).take(Command::MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
        if length > Command::MAX_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        let at_line = |error: Error| Error::new(error.code, format!("line {number}: {error}"));
        group.extend(read_line(&line).map(|command| command.map_err(at_line)));
        group_bytes += length;
        // The next read may block, and what has arrived must not wait for it.
        let due = group.len() >= GROUP_LINES
            || group_bytes >= GROUP_BYTES
            || !input.buffer().contains(&b'\n');
        if due && !group.is_empty() {
            group_bytes = 0;
            if groups.send(std::mem::take(&mut group)).is_err() {
                break;
            }
        }
        if length == 0 {
            break;
        }
    }
    Ok(())
}

/// `None` for a blank line.
fn read_line(line: &[u8]) -> Option<Result<Command, Error>> {
    if line.len() > Command::MAX_BYTES {
        return Some(Err(Error::invalid(format!(
            "a command is at most {} bytes long",
            Command::MAX_BYTES
        ))));
    }
    match Decoded::new(line).utf8().as_deref().map(str::trim) {
        _ if line.contains(&0) => Some(Err(Error::invalid(
            "it holds NUL bytes: if the input is UTF-16, save it as UTF-8",
        ))),
        Ok("") => None,
        Ok(text) => Some(text.parse().map_err(|error| with_likely_cause(error, text))),
        Err(error) => Some(Err(Error::invalid(error))),
    }
}

fn with_likely_cause(error: Error, line: &str) -> Error {
    match line {
        _ if line.contains("}\r{") => {
            Error::invalid(format!("{error}: end lines with LF or CRLF, not CR alone"))
        }
        _ if line.contains("{“") => Error::invalid(format!("{error}: curly quotes do not quote")),
        _ => error,
    }
}

fn write_answers(groups: &Receiver<Answers>) -> io::Result<Exit> {
    let (mut exit, mut text) = (Exit::DONE, String::new());
    for answers in groups {
        text.clear();
        for answer in answers {
            if answer.as_ref().is_err_and(|error| error.code == Code::Damaged) {
                exit = Exit::JOURNAL_FAILS;
            }
            text.push_str(
                &answer.map_or_else(|error| error.to_json(), |outcome| outcome.to_json()),
            );
            text.push('\n');
        }
        let mut out = io::stdout().lock();
        out.write_all(text.as_bytes())?;
        out.flush()?;
    }
    Ok(exit)
}
