//! A message for the client: the server's, as the server wrote it, or one of ours.

use crate::message::Message;
use outlay_core_types::{Json, unmarked};
use serde_json::value::RawValue;
use std::{collections::BTreeMap, sync::Arc};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
/// The user must first do something at a URL, and the request has not been processed.
const ELICITATION_REQUIRED: i64 = -32042;
pub(crate) const PROGRESS_TOKEN: [&str; 2] = ["params", "progressToken"];
pub(crate) const SUBSCRIPTION_KEY: &str = "io.modelcontextprotocol/subscriptionId";

/// Takes messages to a client.
pub(crate) type Sink = Arc<dyn Fn(Reply) + Send + Sync>;

#[derive(Clone, Debug)]
pub(crate) struct Reply {
    /// One line.
    text: String,
    id: Option<Json>,
    method: Option<String>,
    is_error: bool,
}

impl Reply {
    /// `None` unless it is a JSON-RPC message.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let text = unmarked(text).trim();
        let members = members(text)?;
        let read = |key| members.get(key).and_then(|raw| raw.get().parse::<Json>().ok());
        let (id, method) = (read("id"), read("method").and_then(|m| m.as_str().map(Into::into)));
        let is_error = members.get("error").is_some_and(|error| error.get() != "null");
        let is_message = method.is_some() || id.is_some() || is_error;
        // In valid JSON a line break is only ever white space.
        is_message.then(|| Self { text: text.replace(['\r', '\n'], " "), id, method, is_error })
    }

    pub(crate) fn error(id: &Json, code: i64, why: &str) -> Self {
        let error = [("code", code.into()), ("message", format!("outlay: {why}").into())];
        Self { is_error: true, ..Self::answer(id, "error", Json::object(error)) }
    }

    /// A tool's failure, which clients show to the model.
    pub(crate) fn tool_error(id: &Json, is_stateless: bool, why: &str) -> Self {
        let content = Json::object([("type", "text".into()), ("text", why.into())]);
        let result = [("content", Json::array([content])), ("isError", true.into())];
        let kind = is_stateless.then(|| ("resultType", "complete".into()));
        Self::answer(id, "result", Json::object(result.into_iter().chain(kind)))
    }

    pub(crate) fn notification(method: &str, params: Json) -> Self {
        let text = Message::new(None, method, params).text();
        Self { text, id: None, method: Some(method.into()), is_error: false }
    }

    fn answer(id: &Json, key: &str, value: Json) -> Self {
        let text = Json::object([("jsonrpc", "2.0".into()), ("id", id.clone()), (key, value)]);
        Self { text: text.to_string(), id: Some(id.clone()), method: None, is_error: false }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }

    pub(crate) fn is_answer(&self) -> bool {
        self.method.is_none()
    }

    pub(crate) fn is_error(&self) -> bool {
        self.is_error
    }

    pub(crate) fn answered_id(&self) -> Option<&Json> {
        self.id.as_ref().filter(|id| self.is_answer() && !id.is_null())
    }

    pub(crate) fn request_id(&self) -> Option<Json> {
        self.id.clone().filter(|_| !self.is_answer())
    }

    pub(crate) fn error_code(&self) -> Option<i64> {
        self.is_error.then(|| self.get(&["error", "code"]))??.as_number()?.to_i64()
    }

    /// Whether it is an error that says what is wrong with the request.
    pub(crate) fn is_rejection(&self) -> bool {
        self.is_unprocessed() || self.error_code() == Some(INVALID_PARAMS)
    }

    /// Whether it is an error that a server gives only before it starts on a request. "Invalid
    /// params" is not one: the official Python SDK gives it for any validation error inside a tool.
    pub(crate) fn is_unprocessed(&self) -> bool {
        matches!(
            self.error_code(),
            Some(
                PARSE_ERROR
                    | INVALID_REQUEST
                    | METHOD_NOT_FOUND
                    | ELICITATION_REQUIRED
                    | UNSUPPORTED_VERSION..=HEADER_MISMATCH,
            )
        )
    }

    pub(crate) fn get(&self, path: &[&str]) -> Option<Json> {
        self.raw(path)?.parse().ok().filter(|value: &Json| !value.is_null())
    }

    pub(crate) fn raw(&self, path: &[&str]) -> Option<&str> {
        path.iter()
            .try_fold(self.text.as_str(), |text, &key| Some(members(text)?.remove(key)?.get()))
    }

    /// The same answer under the id of the request whose HTTP response it was.
    pub(crate) fn answering(self, id: &Json) -> Self {
        let key = if self.is_error { "error" } else { "result" };
        let value = self.raw(&[key]).unwrap_or("{}");
        let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{value}}}"#);
        Self { text, id: Some(id.clone()), ..self }
    }

    /// Replaces the value at `path`, if there is one, and leaves every other byte alone.
    pub(crate) fn replace(&mut self, path: &[&str], value: &Json) {
        let Some(old) = self.raw(path) else { return };
        let start = old.as_ptr().addr() - self.text.as_ptr().addr();
        let end = start + old.len();
        self.text.replace_range(start..end, &value.to_string());
        if path == ["id"] {
            self.id = Some(value.clone());
        }
    }
}

fn members(text: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(text).ok()
}
