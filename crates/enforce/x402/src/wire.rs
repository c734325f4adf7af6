//! Reading the protocol's JSON, which comes from strangers.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use outlay_core_types::{Decoded, Json};
use outlay_protocol::Error;

const MAX_BYTES: usize = 1 << 20;
const MAX_FIELD_BYTES: usize = 200;

pub(crate) fn encode_header(json: &Json) -> String {
    STANDARD.encode(json.to_string())
}

pub(crate) fn decode_header(header: &str) -> Result<Json, String> {
    within_limit(header.as_bytes())?;
    let bytes = STANDARD_NO_PAD.decode(header.trim().trim_end_matches('='));
    decode_body(&bytes.map_err(|error| format!("it is not base64: {error}"))?)
}

pub(crate) fn decode_body(body: &[u8]) -> Result<Json, String> {
    within_limit(body)?;
    let text = Decoded::new(body).utf8().map_err(|error| error.to_string())?;
    text.parse().map_err(|error| format!("it is not JSON: {error}"))
}

fn within_limit(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > MAX_BYTES { Err(format!("it is over {MAX_BYTES} bytes long")) } else { Ok(()) }
}

/// The member at a dotted path.
pub(crate) fn at<'a>(json: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('.').try_fold(json, Json::get)
}

pub(crate) fn text<'a>(json: &'a Json, path: &str) -> Result<&'a str, Error> {
    let text = at(json, path).and_then(Json::as_str);
    text.filter(|text| (1..=MAX_FIELD_BYTES).contains(&text.len())).ok_or_else(|| {
        Error::invalid(format!("{path} must be a string of 1 to {MAX_FIELD_BYTES} bytes"))
    })
}

/// Plain digits only: signers differ over `0x10`, `1e3` and `1_000`.
pub(crate) fn units<'a>(json: &'a Json, path: &str) -> Result<&'a str, Error> {
    let digits = text(json, path)?;
    let is_padded = digits.len() > 1 && digits.starts_with('0');
    if is_padded || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(Error::invalid(format!("{path} must be plain digits, not {digits:?}")));
    }
    Ok(digits)
}

pub(crate) fn version(json: &Json) -> Option<u64> {
    json.get("x402Version")?.as_number()?.to_u64()
}

pub(crate) fn is_address(text: &str) -> bool {
    text.strip_prefix("0x")
        .is_some_and(|hex| hex.len() == 40 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
