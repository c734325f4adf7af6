//! The HTTP headers that repeat parts of a message.

use crate::message::Message;
use base64::{Engine, engine::general_purpose::STANDARD};

pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const VERSION: &str = "mcp-protocol-version";

/// The headers that a request without a session must have.
pub(crate) fn mirrored(message: &Message) -> impl Iterator<Item = (&'static str, &str)> {
    let headers = [
        (VERSION, message.version()),
        ("mcp-method", message.method()),
        ("mcp-name", message.subject()),
    ];
    headers.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

pub(crate) fn encode(value: &str) -> String {
    let is_plain = value.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
    if is_plain && value == value.trim() && wrapped(value).is_none() {
        return value.into();
    }
    format!("=?base64?{}?=", STANDARD.encode(value))
}

pub(crate) fn decode(value: &str) -> Option<String> {
    match wrapped(value) {
        Some(base64) => String::from_utf8(STANDARD.decode(base64).ok()?).ok(),
        None => Some(value.into()),
    }
}

fn wrapped(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_a_header() {
        assert_eq!(encode("read file"), "read file");
        for text in ["a\r\nX: b", " a", "größe", "=?base64?YQ==?="] {
            let encoded = encode(text);
            assert!(encoded.bytes().all(|byte| byte.is_ascii_graphic()), "{encoded}");
            assert_eq!(decode(&encoded).as_deref(), Some(text));
        }
    }
}
