//! Reads a request's body.

use crate::{Api, QuoteError, features::stated, members::parse_leniently};
use outlay_core_types::{Json, Request};

/// A parsed value takes far more memory than its text. The largest batch of token ids fits.
const MAX_VALUES: usize = 1_000_000;

/// A request's body that has been parsed, and not yet priced.
#[derive(Debug)]
pub struct Prompt {
    pub(crate) api: Api,
    pub(crate) json: Json,
    pub(crate) bytes: u64,
    model: String,
}

impl Prompt {
    /// Parses the body of a call to `api`.
    pub fn parse(api: &Api, body: &[u8]) -> Result<Self, QuoteError> {
        let text = str::from_utf8(body).map_err(|_| invalid("the body is not UTF-8 text"))?;
        if body.len() > MAX_VALUES && separators(body) > MAX_VALUES {
            return Err(invalid(&format!("the body has more than {MAX_VALUES} JSON values")));
        }
        let json = parse_leniently(text)
            .map_err(|error| invalid(&format!("the body is not usable JSON: {error}")))?;
        if json.as_object().is_none() {
            return Err(invalid("the body must be a JSON object"));
        }
        let model = api.model.clone().or(word(&json, "model")?);
        let model = model.ok_or_else(|| invalid("model is required"))?;
        Request::check_name("model", &model).map_err(|error| invalid(&error.to_string()))?;
        Ok(Self { api: api.clone(), json, bytes: body.len() as u64, model })
    }

    /// The model that it names.
    pub fn model(&self) -> &str {
        &self.model
    }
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
