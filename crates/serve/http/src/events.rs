//! Server-sent events, as the HTML standard defines them.
//!
//! The gateway must pass each event on byte for byte. The published parsers give only the decoded
//! fields, so the stream is cut into events here.

use std::{borrow::Cow, time::Duration};

/// Cuts a stream of bytes into events. Between them, the events hold every byte of the stream.
#[derive(Debug, Default)]
pub struct Splitter {
    partial: Vec<u8>,
    within_line: bool,
    after_carriage_return: bool,
}

/// One event, with the blank line that ends it.
#[derive(Debug)]
pub struct Event(Vec<u8>);

impl Splitter {
    /// Takes the next bytes, and gives the events that they complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for &byte in bytes {
            let completes_crlf = self.after_carriage_return && byte == b'\n';
            let ends_line = matches!(byte, b'\n' | b'\r');
            // An event is given as soon as its CR comes, so the LF of a CRLF follows on its own.
            let ends_event = match completes_crlf {
                true => self.partial.is_empty(),
                false => ends_line && !self.within_line,
            };
            self.partial.push(byte);
            self.after_carriage_return = byte == b'\r';
            self.within_line = !ends_line;
            if ends_event {
                events.push(self.rest());
            }
        }
        events
    }

    /// How many bytes of an unfinished event are held back.
    pub fn pending(&self) -> usize {
        self.partial.len()
    }

    /// Gives those bytes, as if the event had ended.
    pub fn rest(&mut self) -> Event {
        Event(std::mem::take(&mut self.partial))
    }
}

impl Event {
    /// The bytes as they came.
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Its `data` lines, joined. `None` if it has none.
    pub fn data(&self) -> Option<Cow<'_, str>> {
        self.values("data").reduce(|data, line| (data.into_owned() + "\n" + &line).into())
    }

    /// The id from which a client would resume the stream.
    pub fn id(&self) -> Option<String> {
        self.values("id").last().map(Cow::into_owned)
    }

    /// How long the server asks a client to wait before it connects again.
    pub fn retry(&self) -> Option<Duration> {
        self.values("retry").last()?.trim().parse().ok().map(Duration::from_millis)
    }

    fn values(&self, field: &'static str) -> impl Iterator<Item = Cow<'_, str>> {
        // The standard lets a stream begin with a byte order mark.
        let bytes = self.0.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.0);
        bytes.split(|byte| matches!(byte, b'\n' | b'\r')).filter_map(move |line| {
            let value = line.strip_prefix(field.as_bytes())?.strip_prefix(b":")?;
            Some(String::from_utf8_lossy(value.strip_prefix(b" ").unwrap_or(value)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_ending_in_any_pieces_gives_the_same_events_and_loses_no_byte() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = "\u{feff}data: a\ndata:b\nid: 1\n\n: hi\n\nretry: 5\ndata: c\n\ndata: cut";
            let text = text.replace('\n', ending);
            for size in 1..text.len() {
                let mut splitter = Splitter::default();
                let pieces = text.as_bytes().chunks(size);
                let mut events: Vec<_> = pieces.flat_map(|piece| splitter.push(piece)).collect();
                assert_eq!(Vec::from_iter(events.iter().filter_map(Event::data)), ["a\nb", "c"]);
                assert_eq!(events[0].id().as_deref(), Some("1"));
                assert_eq!(events.iter().find_map(Event::retry), Some(Duration::from_millis(5)));
                events.push(splitter.rest());
                assert_eq!(
                    Vec::from_iter(events.iter().map(Event::bytes)).concat(),
                    text.as_bytes()
                );
            }
        }
    }
}
