//! Reads lines, and server-sent events, of bounded length.

use crate::message::MAX_BYTES;
use outlay_http::events::{Event, Splitter};
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::time::Duration;

/// The next line that is not blank. One that is too long is an `InvalidData` error, and the rest
/// of it stays unread.
pub(crate) fn next_message(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    loop {
        match next_line(input)? {
            Some(line) if line.trim_ascii().is_empty() => {}
            other => return Ok(other),
        }
    }
}

fn next_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
    if line.len() > MAX_BYTES && !line.ends_with(b"\n") {
        return Err(too_long());
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn too_long() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a message is longer than 64 MiB")
}

/// Where an event stream has got to, for resuming it.
#[derive(Debug, Default)]
pub(crate) struct Events {
    pub(crate) last_id: Option<String>,
    pub(crate) retry: Option<Duration>,
    splitter: Splitter,
    unread: VecDeque<Event>,
}

impl Events {
    /// The data of the next whole event that has any.
    pub(crate) fn next(&mut self, input: &mut impl BufRead) -> io::Result<Option<String>> {
        while let Some(event) = self.next_event(input).inspect_err(|_| self.start_afresh())? {
            self.last_id = event.id().or(self.last_id.take());
            self.retry = event.retry().or(self.retry);
            if let Some(data) = event.data().filter(|data| !data.trim().is_empty()) {
                return Ok(Some(data.into_owned()));
            }
        }
        self.start_afresh();
        Ok(None)
    }

    fn next_event(&mut self, input: &mut impl BufRead) -> io::Result<Option<Event>> {
        while self.unread.is_empty() {
            let bytes = input.fill_buf()?;
            let length = bytes.len();
            if length == 0 {
                break;
            }
            self.unread.extend(self.splitter.push(bytes));
            input.consume(length);
            if self.splitter.pending() > MAX_BYTES {
                return Err(too_long());
            }
        }
        Ok(self.unread.pop_front())
    }

    /// An event that was cut off must not join the first one of a resumed stream.
    fn start_afresh(&mut self) {
        self.splitter = Splitter::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_events_count() {
        let mut input =
            ": hi\r\n\r\nid: 1\nretry: 5\ndata:\n\ndata: {\r\ndata:}\r\n\r\nid: 2\ndata: cut"
                .as_bytes();
        let mut events = Events::default();
        let data = events.next(&mut input).unwrap().unwrap();
        assert_eq!(data.split_whitespace().collect::<String>(), "{}");
        assert_eq!(events.next(&mut input).unwrap(), None);
        assert_eq!(events.last_id.as_deref(), Some("1"));
        assert_eq!(events.retry, Some(Duration::from_millis(5)));
    }
}
