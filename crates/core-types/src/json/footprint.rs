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
    /// assert!(Json::footprint(format!("{:?}", r#""{"#.repeat(50_000)).as_bytes()) < 160_000);
    /// assert!(Json::footprint(r#"{"\\":1},"#.repeat(12_500).as_bytes()) > 8_000_000);
    /// assert!(Json::footprint(r#"{"a":1},"#.repeat(12_500).as_bytes()) > 8_000_000);
    /// ```
    pub fn footprint(text: &[u8]) -> usize {
        if text.len() <= SHORT_BYTES {
            return text.iter().fold(text.len(), |sum, &byte| sum.wrapping_add(cost_of(byte)));
        }
        // A parser stops at the first byte that is not UTF-8.
        let valid = str::from_utf8(text)
            .or_else(|error| str::from_utf8(text.get(..error.valid_up_to()).unwrap_or_default()));
        let (mut total, mut quoted) = (text.len(), false);
        // Most of a long text is inside strings, and a search for the next quote is quick.
        for piece in valid.unwrap_or_default().split('"').map(str::as_bytes) {
            if quoted {
                quoted = piece.iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
                continue;
            }
            let next = piece.iter().skip(1).chain(b"\"");
            let costly = piece.iter().zip(next).filter(|&pair| pair != (&b'{', &b'}'));
            total = costly.fold(total, |sum, (&byte, _)| sum.saturating_add(cost_of(byte)));
            quoted = true;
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
