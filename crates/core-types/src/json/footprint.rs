//! How much memory a JSON text will take, told before it is parsed.

use super::Json;

/// A mapping with any member has a tree node with room for eleven.
const MAPPING_BYTES: usize = 640;
/// A member's key, and its share of the further nodes of a large mapping.
const MEMBER_BYTES: usize = 64;
/// A value's place, and the smallest allocation for its text.
const VALUE_BYTES: usize = 48;
/// A text this short is light however it is counted, so its strings are not told from its structure.
const SHORT_BYTES: usize = 8 << 10;

impl Json {
    /// About how many bytes of memory `text` takes once it is parsed. Long strings take their own
    /// length, and tiny mappings a hundred times theirs, so a limit on bytes alone bounds nothing.
    ///
    /// ```
    /// use outlay_core_types::Json;
    /// assert!(Json::footprint(format!("{:?}", "{".repeat(100_000)).as_bytes()) < 110_000);
    /// assert!(Json::footprint(r#"{"a":1},"#.repeat(12_500).as_bytes()) > 8_000_000);
    /// ```
    pub fn footprint(text: &[u8]) -> usize {
        if text.len() <= SHORT_BYTES {
            return text.iter().fold(text.len(), |sum, &byte| sum.wrapping_add(cost_of(byte)));
        }
        let (mut total, mut quoted, mut escaped) = (text.len(), false, false);
        for (&byte, &next) in text.iter().zip(text.iter().skip(1)) {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = true,
                b'"' => quoted = !quoted,
                _ if quoted || (byte, next) == (b'{', b'}') => {}
                _ => total = total.saturating_add(cost_of(byte)),
            }
        }
        total
    }
}

/// What a byte outside a string adds, beyond itself.
fn cost_of(byte: u8) -> usize {
    match byte {
        b'{' => MAPPING_BYTES,
        b':' => MEMBER_BYTES,
        b',' | b'[' => VALUE_BYTES,
        _ => 0,
    }
}
