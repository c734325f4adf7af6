//! Reads usage from server-sent events as they pass.

use crate::{Api, Bill, Charge, Quote, members::Members, usage::Usage};
use outlay_core_types::Json;
use outlay_http::events::{Event, Splitter};
use std::collections::BTreeMap;

/// Meters one streamed answer. It holds back only an event that isn't whole yet.
#[derive(Debug)]
pub struct Stream<'a> {
    quote: &'a Quote,
    splitter: Splitter,
    events: u64,
    usage: Option<Usage>,
    /// Anthropic's counts, which arrive in parts; a later one replaces an earlier one.
    counts: BTreeMap<String, Json>,
    /// Whether `usage` covers the whole answer, and not only what had been generated so far.
    is_final: bool,
    refused: bool,
    ended: bool,
}

impl<'a> Stream<'a> {
    /// Starts to read the streamed answer to a quoted call.
    pub fn new(quote: &'a Quote) -> Self {
        Self {
            quote,
            splitter: Splitter::default(),
            events: 0,
            usage: None,
            counts: BTreeMap::new(),
            is_final: false,
            refused: false,
            ended: false,
        }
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
        self.ended
    }

    /// The bill if the stream stops here.
    pub fn bill(&self) -> Bill {
        let bill = self.quote.bill_for(self.usage.clone());
        match bill.charge {
            _ if self.refused => Charge::Nothing.into(),
            Charge::Reported(so_far) | Charge::Estimate(so_far) if !self.is_final => {
                Charge::Estimate(self.quote.hold().max(so_far)).into()
            }
            _ => bill,
        }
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
        self.events += 1;
        if data.starts_with("[DONE]") {
            (self.ended, self.is_final) = (true, self.is_final || self.quote.api == Api::Chat);
            return Pass::Whole;
        }
        let Ok(event) = Members::parse(data) else { return Pass::Whole };
        let kind = event.json("type");
        let kind = kind.as_ref().and_then(Json::as_str).unwrap_or("");
        // An error before anything else is a refusal that came too late for the status line.
        self.refused = self.events == 1 && (kind == "error" || event.get("error").is_some());
        match self.quote.api {
            Api::Responses => self.read_response(kind, &event),
            Api::Messages => self.read_message(kind, &event),
            Api::Chat | Api::Embeddings => return self.read_chunk(event),
        }
        Pass::Whole
    }

    fn read_chunk(&mut self, mut chunk: Members<'_>) -> Pass {
        if chunk.get("usage").is_some() {
            let choices = chunk.json("choices");
            let choices = choices.as_ref().and_then(Json::as_array).unwrap_or_default();
            self.usage = Usage::of_answer(self.quote.api, &chunk);
            self.is_final = choices.is_empty();
            if self.quote.hides_usage && choices.is_empty() && chunk.get("error").is_none() {
                return Pass::Nothing;
            }
        }
        if self.quote.hides_usage && chunk.remove("usage") {
            return Pass::Data(chunk.to_string());
        }
        Pass::Whole
    }

    fn read_response(&mut self, kind: &str, event: &Members<'_>) {
        if matches!(kind, "response.completed" | "response.incomplete" | "response.failed") {
            self.usage =
                event.object("response").and_then(|r| Usage::of_answer(Api::Responses, &r));
            (self.is_final, self.ended) = (true, true);
        }
    }

    fn read_message(&mut self, kind: &str, event: &Members<'_>) {
        self.ended |= kind == "message_stop";
        let report = match kind {
            "message_start" => event.object("message").and_then(|message| message.json("usage")),
            "message_delta" => event.json("usage"),
            _ => None,
        };
        let Some(Json::Object(report)) = report else { return };
        // The output count of `message_start` is a placeholder.
        self.is_final =
            kind == "message_delta" && report.get("output_tokens").is_some_and(|n| !n.is_null());
        self.counts.extend(report.into_iter().filter(|(_, count)| !count.is_null()));
        self.usage = Usage::read(Api::Messages, &Json::Object(self.counts.clone()));
    }
}

/// What the caller sees of an event.
enum Pass {
    Whole,
    Data(String),
    Nothing,
}
