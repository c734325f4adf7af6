//! A client's message: read once, strictly, and forwarded as it was read.

use crate::reply::{INVALID_PARAMS, INVALID_REQUEST, PARSE_ERROR, Reply};
use outlay_core_types::{Json, fold_case};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) const CALL: &str = "tools/call";
pub(crate) const LIST: &str = "tools/list";
pub(crate) const INITIALIZE: &str = "initialize";
pub(crate) const CANCELLED: &str = "notifications/cancelled";
pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// In either direction.
pub(crate) const MAX_BYTES: usize = 64 << 20;

const MEMBERS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

/// Its text is written from its parse, so the server can read nothing that the policy did not.
#[derive(Clone, Debug)]
pub(crate) struct Message(Json);

impl Message {
    /// Refuses, with the answer to give, whatever two parsers might read differently.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Reply> {
        let unreadable = |why: &dyn std::fmt::Display| {
            let id = str::from_utf8(bytes).ok().and_then(Reply::parse).and_then(|r| r.request_id());
            Reply::error(&id.unwrap_or_default(), PARSE_ERROR, &format!("cannot read this: {why}"))
        };
        let text = str::from_utf8(bytes).map_err(|error| unreadable(&error))?;
        let message = Self(text.parse().map_err(|error| unreadable(&error))?);
        let id = message.request_id().filter(|id| is_id(id)).unwrap_or(&Json::Null);
        message.check().map_err(|why| Reply::error(id, INVALID_REQUEST, why))?;
        message.check_call().map_err(|why| Reply::error(id, INVALID_PARAMS, why))?;
        Ok(message)
    }

    /// A request of our own, or with no id a notification.
    pub(crate) fn new(id: Option<Json>, method: &str, params: Json) -> Self {
        let members = [("jsonrpc", "2.0".into()), ("method", method.into()), ("params", params)];
        Self(Json::object(members.into_iter().chain(id.map(|id| ("id", id)))))
    }

    pub(crate) fn cancelling(id: &Json, reason: &str) -> Self {
        let params = [("requestId", id.clone()), ("reason", reason.into())];
        Self::new(None, CANCELLED, Json::object(params))
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.0.get("method")?.as_str()
    }

    /// Its id, if it expects an answer.
    pub(crate) fn request_id(&self) -> Option<&Json> {
        self.0.get("method").and(self.0.get("id"))
    }

    pub(crate) fn param(&self, key: &str) -> Option<&Json> {
        self.0.get("params")?.get(key).filter(|value| !value.is_null())
    }

    pub(crate) fn meta(&self, key: &str) -> Option<&Json> {
        self.param("_meta")?.get(key)
    }

    /// The protocol version, which only the generation without sessions puts in each request.
    pub(crate) fn version(&self) -> Option<&str> {
        self.meta(VERSION_KEY)?.as_str()
    }

    /// What the `Mcp-Name` header repeats.
    pub(crate) fn subject(&self) -> Option<&str> {
        let key = match self.method()? {
            CALL | "prompts/get" => "name",
            "resources/read" => "uri",
            task if task.starts_with("tasks/") => "taskId",
            _ => return None,
        };
        self.param(key)?.as_str()
    }

    pub(crate) fn arguments(&self) -> &Json {
        self.param("arguments").unwrap_or(&Json::Null)
    }

    /// Sets a member, if the mapping that is to hold it is there.
    pub(crate) fn set(&mut self, parents: &[&str], key: &str, value: Json) {
        let parent = (parents.iter())
            .try_fold(&mut self.0, |parent, &step| parent.as_object_mut()?.get_mut(step));
        if let Some(members) = parent.and_then(Json::as_object_mut) {
            members.insert(key.into(), value);
        }
    }

    pub(crate) fn text(&self) -> String {
        self.0.to_string()
    }

    fn check(&self) -> Result<(), &'static str> {
        let members = match &self.0 {
            Json::Object(members) => members,
            Json::Array(_) => return Err("a batch is not accepted: send one message at a time"),
            _ => return Err("a message is a JSON object"),
        };
        if !members.keys().all(|key| MEMBERS.contains(&key.as_str())) {
            return Err("the message has a member that JSON-RPC does not define");
        }
        if self.request_id().is_some_and(|id| !is_id(id)) {
            return Err("an id is a short text or a whole number");
        }
        let is_answer = members.contains_key("result") || members.contains_key("error");
        let is_call = |method: &str| method.eq_ignore_ascii_case(CALL);
        match members.get("method").map(Json::as_str) {
            None if is_answer => Ok(()),
            Some(Some(method)) if !is_answer => {
                match method.bytes().all(|b| b.is_ascii_graphic()) {
                    true if method == CALL || !is_call(method) => Ok(()),
                    _ => Err("the method is misspelt"),
                }
            }
            _ => Err("a message has a method or else an answer"),
        }
    }

    /// Some servers' parsers ignore letter case, and would take `Name` for `name`.
    fn check_call(&self) -> Result<(), &'static str> {
        if self.method() != Some(CALL) {
            return Ok(());
        }
        let none = BTreeMap::new();
        let params = self.0.get("params").and_then(Json::as_object).unwrap_or(&none);
        let passes_for = |key: &str, known: &str| key != known && fold_case(key) == known;
        let arguments = match self.arguments() {
            Json::Null => &none,
            other => other.as_object().ok_or("arguments must be an object")?,
        };
        let folded: BTreeSet<_> = arguments.keys().map(|key| fold_case(key)).collect();
        if self.request_id().is_none() {
            Err("a tool call needs an id")
        } else if self.subject().is_none() {
            Err("a tool call needs a name")
        } else if params.keys().any(|key| passes_for(key, "name") || passes_for(key, "arguments"))
            || folded.len() < arguments.len()
        {
            Err("two keys differ only in letter case")
        } else {
            Ok(())
        }
    }
}

/// A server in JavaScript would answer a larger number with a rounded one.
fn is_id(id: &Json) -> bool {
    match id {
        Json::String(text) => text.len() <= 1024,
        Json::Number(number) => number.to_i64().is_some_and(|id| id.unsigned_abs() < 1 << 53),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_forwarded_is_the_parse_on_one_line() {
        let sent = "{\"method\":\"ping\",\r\"params\":{\"n\":12345678901234.567891,\"\\u0061\":1}}";
        let forwarded = r#"{"method":"ping","params":{"a":1,"n":12345678901234.567891}}"#;
        assert_eq!(Message::parse(sent.as_bytes()).unwrap().text(), forwarded);
    }

    #[test]
    fn a_message_with_two_readings_is_refused() {
        let call = |params| format!(r#"{{"id":7,"method":"tools/call","params":{params}}}"#);
        for (text, why) in [
            (call(r#"{"name":"a","name":"b"}"#), "duplicate key"),
            (call(r#"{"name":"a","arguments":{"p":{"q":1,"\u0071":2}}}"#), "duplicate key"),
            (call(r#"{"name":"a","Name":"b"}"#), "letter case"),
            (call(r#"{"name":"a","argumentſ":{}}"#), "letter case"),
            (call(r#"{"name":"a","arguments":{"p":1,"P":2}}"#), "letter case"),
            (call(r#"{"name":"a","arguments":"{}"}"#), "must be an object"),
            (call(r#"["a"]"#), "needs a name"),
            (r#"{"id":7,"method":"ping","Method":"tools/call"}"#.into(), "does not define"),
            (r#"{"id":7,"method":"Tools/Call"}"#.into(), "misspelt"),
            (r#"{"id":7,"method":"tools/call\u0000"}"#.into(), "misspelt"),
            (r#"{"id":7,"method":["tools/call"]}"#.into(), "has a method"),
        ] {
            let reply = Message::parse(text.as_bytes()).unwrap_err();
            assert!(reply.text().contains(why), "{text}: {}", reply.text());
            assert_eq!(reply.answered_id(), Some(&7u64.into()), "{text}");
        }
        for (text, why) in [
            (format!("[{}]", call(r#"{"name":"a"}"#)), "batch"),
            (r#"{"method":"tools/call","params":{"name":"a"}}"#.into(), "needs an id"),
            (r#"{"id":null,"method":"tools/call","params":{"name":"a"}}"#.into(), "an id is"),
            (format!(r#"{{"method":"ping"}}{}"#, call("{}")), "trailing"),
            ("[".repeat(100_000), "cannot read"),
        ] {
            assert!(Message::parse(text.as_bytes()).unwrap_err().text().contains(why), "{why}");
        }
    }
}
