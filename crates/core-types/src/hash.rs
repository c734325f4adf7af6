//! The only module that computes hashes: SHA-256, all 256 bits.

use crate::Json;
use alloc::string::ToString;
use core::{fmt, str::FromStr};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

/// What a hash is for. Equal bytes hashed for two uses never give the same digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Domain(&'static str);

impl Domain {
    /// A tag such as `outlay/entry/v1`. It holds no NUL.
    pub const fn new(tag: &'static str) -> Self {
        Self(tag)
    }
}

/// A SHA-256 digest, written as 64 lower-case hexadecimal digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// SHA-256 of the tag, a NUL, and one message given in pieces.
    pub fn of(domain: Domain, pieces: &[&[u8]]) -> Self {
        Self::finish(Sha256::new().chain_update(domain.0).chain_update([0]), pieces)
    }

    /// [`Digest::of`] a value's canonical JSON.
    pub fn of_json(domain: Domain, value: &Json) -> Self {
        Self::of(domain, &[value.to_string().as_bytes()])
    }

    /// Bare SHA-256, only for outside formats that fix the bytes, such as RFC 6962.
    pub fn untagged(pieces: &[&[u8]]) -> Self {
        Self::finish(Sha256::new(), pieces)
    }

    fn finish(mut hasher: Sha256, pieces: &[&[u8]]) -> Self {
        pieces.iter().for_each(|piece| hasher.update(piece));
        Self(hasher.finalize().into())
    }

    /// The digest with these bytes.
    pub const fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The digest's bytes.
    pub const fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// The hexadecimal digits, without allocating.
    pub fn hex(&self) -> [u8; 64] {
        let digit = |nibble: u8| nibble.wrapping_add(if nibble < 10 { b'0' } else { b'W' });
        let mut text = [0; 64];
        for (pair, byte) in text.as_chunks_mut::<2>().0.iter_mut().zip(self.0) {
            *pair = [digit(byte >> 4), digit(byte & 0x0f)];
        }
        text
    }
}

/// Text that is not a digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected 64 lower-case hexadecimal digits")]
#[non_exhaustive]
pub struct DigestError;

impl FromStr for Digest {
    type Err = DigestError;

    fn from_str(text: &str) -> Result<Self, DigestError> {
        // Checked at once and decoded without a branch: on random digits, branches are mispredicted.
        let is_digit = |digit: u8| digit.is_ascii_digit() | (digit.wrapping_sub(b'a') < 6);
        if text.len() != 64 || !text.bytes().fold(true, |all, digit| all & is_digit(digit)) {
            return Err(DigestError);
        }
        let nibble = |digit: u8| (digit & 0x0f).wrapping_add((digit >> 6).wrapping_mul(9));
        let mut bytes = [0; 32];
        for (byte, [high, low]) in bytes.iter_mut().zip(text.as_bytes().as_chunks::<2>().0) {
            *byte = nibble(*high) << 4 | nibble(*low);
        }
        Ok(Self(bytes))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(core::str::from_utf8(&self.hex()).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(core::str::from_utf8(&self.hex()).unwrap_or_default())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize(deserializer, "a digest", str::parse)
    }
}
