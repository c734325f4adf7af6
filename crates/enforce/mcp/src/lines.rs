//! Reads lines, and server-sent events, of bounded length.

use crate::message::MAX_BYTES;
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
}

impl Events {
    /// The data of the next whole event that has any.
    pub(crate) fn next(&mut self, input: &mut impl BufRead) -> io::Result<Option<String>> {
        let (mut data, mut id) = (String::new(), None);
        while let Some(line) = next_line(input)? {
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            match line.split_once(':') {
                Some(("data", more)) if data.len() + more.len() > MAX_BYTES => {
                    return Err(too_long());
                }
                Some(("data", more)) => data.extend([more, "\n"]),
                Some(("id", new)) => id = Some(new.trim().to_owned()),
                Some(("retry", millis)) => {
                    self.retry = millis.trim().parse().ok().map(Duration::from_millis);
                }
                None if line.is_empty() => {
                    self.last_id = id.take().or(self.last_id.take());
                    if !data.trim().is_empty() {
                        return Ok(Some(data));
                    }
                }
                _ => {}
            }
        }
        Ok(None)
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
