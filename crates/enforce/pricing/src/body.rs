//! Reads a request's body, and makes the few changes that its hold depends on.

use crate::{Api, QuoteError, features::stated, members::Members};
use outlay_core_types::Json;

/// A parsed value takes far more memory than its text. The largest batch of token ids fits.
const MAX_VALUES: usize = 1_000_000;

/// A member to set in the request, with its value as JSON text.
pub(crate) type Edit = (&'static str, String);

pub(crate) fn parse(body: &[u8]) -> Result<(&str, Json), QuoteError> {
    let text = str::from_utf8(body).map_err(|_| invalid("the body is not UTF-8 text"))?;
    if body.len() > MAX_VALUES && separators(body) > MAX_VALUES {
        return Err(invalid(&format!("the body has more than {MAX_VALUES} JSON values")));
    }
    let json =
        text.parse().map_err(|error| invalid(&format!("the body is not usable JSON: {error}")))?;
    Ok((text, json))
}

/// A chat stream reports its usage only when asked to.
pub(crate) fn usage_option(api: Api, body: &Json) -> Result<Option<Edit>, QuoteError> {
    let streams = stated(body, "stream").map_or(Some(false), Json::as_bool);
    if !streams.ok_or_else(|| invalid("stream must be true or false"))? || api != Api::Chat {
        return Ok(None);
    }
    let options =
        stated(body, "stream_options").map_or(Some(Default::default()), |o| o.as_object().cloned());
    let mut options = options.ok_or_else(|| invalid("stream_options must be an object"))?;
    let asked = options.insert("include_usage".into(), true.into()) == Some(true.into());
    Ok((!asked).then(|| ("stream_options", Json::Object(options).to_string())))
}

pub(crate) fn rewrite(body: &str, edits: &[Edit]) -> Result<String, QuoteError> {
    let mut members = Members::parse(body).map_err(|error| invalid(&error.to_string()))?;
    for (field, value) in edits {
        members.set(field, value);
    }
    Ok(members.to_string())
}

pub(crate) fn word(body: &Json, field: &str) -> Result<Option<String>, QuoteError> {
    let read = |value: &Json| {
        value.as_str().map(Into::into).ok_or_else(|| invalid(&format!("{field} must be a string")))
    };
    stated(body, field).map(read).transpose()
}

pub(crate) fn count(body: &Json, field: &str, least: u64) -> Result<Option<u64>, QuoteError> {
    let read = |value: &Json| {
        (value.as_number().and_then(|number| number.to_u64()).filter(|&count| count >= least))
            .ok_or_else(|| invalid(&format!("{field} must be a whole number from {least} up")))
    };
    stated(body, field).map(read).transpose()
}

pub(crate) fn invalid(message: &str) -> QuoteError {
    QuoteError::Invalid(message.into())
}

/// The commas and opening brackets outside strings: about one for each value.
fn separators(body: &[u8]) -> usize {
    let (mut count, mut quoted, mut bytes) = (0, false, body.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => quoted = !quoted,
            b',' | b'[' | b'{' if !quoted => count += 1,
            _ => {}
        }
    }
    count
}
