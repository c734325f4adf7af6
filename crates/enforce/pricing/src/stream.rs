//! Reads usage from server-sent events as they pass.

use crate::{Bill, Quote, members::Members, protocol::Progress};
use outlay_http::events::{Event, Splitter};

/// Meters one streamed answer. It holds back only an event that isn't whole yet.
#[derive(Debug)]
pub struct Stream<'a> {
    quote: &'a Quote,
    splitter: Splitter,
    progress: Progress,
}

/// What the caller sees of an event.
enum Pass {
    Whole,
    Data(String),
    Nothing,
}

impl<'a> Stream<'a> {
    /// Starts to read the streamed answer to a quoted call.
    pub fn new(quote: &'a Quote) -> Self {
        Self { quote, splitter: Splitter::default(), progress: Progress::default() }
    }

    /// Takes the provider's next bytes, and returns those that the caller is to see now.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut passed = Vec::with_capacity(bytes.len());
        for event in self.splitter.push(bytes) {
            self.pass_event(&event, &mut passed);
        }
        passed
    }

    /// Returns what is left when the provider's bytes have ended.
    pub fn finish(&mut self) -> Vec<u8> {
        let (mut passed, rest) = (Vec::new(), self.splitter.rest());
        self.pass_event(&rest, &mut passed);
        passed
    }

    /// How many bytes are held back.
    pub fn pending(&self) -> usize {
        self.splitter.pending()
    }

    /// Whether the protocol's last event has come, so that the charge will not change.
    pub fn has_ended(&self) -> bool {
        self.progress.ended
    }

    /// Whether the provider has sent an error.
    pub fn has_failed(&self) -> bool {
        self.progress.failed
    }

    /// The bill if the stream stops here.
    pub fn bill(&self) -> Bill {
        self.quote.bill_for(&self.progress)
    }

    fn pass_event(&mut self, event: &Event, passed: &mut Vec<u8>) {
        match event.data().map_or(Pass::Whole, |data| self.read(&data)) {
            Pass::Whole => passed.extend(event.bytes()),
            Pass::Data(data) => {
                for line in data.lines() {
                    passed.extend(["data: ", line, "\n"].concat().bytes());
                }
                passed.push(b'\n');
            }
            Pass::Nothing => {}
        }
    }

    fn read(&mut self, data: &str) -> Pass {
        let (api, progress) = (&self.quote.call.api, &mut self.progress);
        if data.starts_with("[DONE]") {
            progress.ended = true;
            progress.is_final = true;
            return Pass::Whole;
        }
        let Ok(mut event) = Members::parse(data) else {
            // What we cannot read may be output, so an error after it is not free.
            progress.has_output = true;
            return Pass::Whole;
        };
        api.protocol.0.read_event(api, &event, progress);
        // The caller did not ask for usage, and some break on a chunk that has nothing else.
        let is_only_usage = event.get("usage").is_some()
            && event.get("error").is_none()
            && event.get("choices").is_none_or(|choices| !choices.contains('{'));
        match self.quote.usage_option() {
            Some(_) if is_only_usage => Pass::Nothing,
            Some(_) if event.remove("usage") => Pass::Data(event.to_string()),
            _ => Pass::Whole,
        }
    }
}
