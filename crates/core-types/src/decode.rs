//! The one place where bytes become text.

use alloc::borrow::Cow;
use encoding_rs::UTF_8;

/// Bytes read as text, with no byte order mark.
///
/// ```
/// use outlay_core_types::Decoded;
///
/// assert_eq!(Decoded::new(b"\xef\xbb\xbfname").text().unwrap(), "name");
/// assert_eq!(Decoded::new(b"\xff\xfea\0").text().unwrap(), "a");
/// assert!(Decoded::new(b"\xff\xfea\0").utf8().is_err());
/// assert!(Decoded::new(b"caf\xe9").text().is_err());
/// ```
#[derive(Clone, Debug)]
pub struct Decoded<'a> {
    text: Cow<'a, str>,
    is_utf16: bool,
    is_damaged: bool,
}

/// Why bytes are not taken as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They hold a sequence that UTF-8 does not have.
    #[error("it is not UTF-8")]
    NotUtf8,
    /// They begin with UTF-16's mark, where only UTF-8 is read.
    #[error("it has been saved as UTF-16, not UTF-8")]
    Utf16,
    /// They begin with UTF-16's mark, and do not go on as UTF-16.
    #[error("it begins as UTF-16, but is damaged")]
    DamagedUtf16,
}

impl<'a> Decoded<'a> {
    /// Reads UTF-8, or UTF-16 where a byte order mark says so.
    pub fn new(bytes: &'a [u8]) -> Self {
        let (text, encoding, is_damaged) = UTF_8.decode(bytes);
        Self { text, is_utf16: encoding != UTF_8, is_damaged }
    }

    /// The text of a whole file, in either encoding.
    pub fn text(self) -> Result<Cow<'a, str>, DecodeError> {
        match (self.is_damaged, self.is_utf16) {
            (false, _) => Ok(self.text),
            (true, false) => Err(DecodeError::NotUtf8),
            (true, true) => Err(DecodeError::DamagedUtf16),
        }
    }

    /// The text of a message, or of one line of a stream, which can only be UTF-8.
    pub fn utf8(self) -> Result<Cow<'a, str>, DecodeError> {
        if self.is_utf16 { Err(DecodeError::Utf16) } else { self.text() }
    }

    /// The text with U+FFFD in the place of whatever is damaged.
    pub fn lossy(self) -> Cow<'a, str> {
        self.text
    }
}

/// Text that a caller has decoded, without the byte order mark that their decoder may have left.
pub fn unmarked(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
