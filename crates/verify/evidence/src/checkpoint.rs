//! Checkpoints: tree heads as C2SP signed notes, with the cosignatures of witnesses.

use crate::{
    Error, PublicKey, TreeHead,
    key::{SecretKey, check_name},
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use outlay_core_types::Digest;
use std::{fmt, str::FromStr};

const MAX_SIGNATURES: usize = 100;

/// A statement that a journal had some size and root. Reading one checks no signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    origin: String,
    head: TreeHead,
    /// What is signed: origin, size, root and any extension lines.
    text: String,
    signatures: Vec<SignatureLine>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct SignatureLine {
    name: String,
    id: [u8; 4],
    signature: Vec<u8>,
}

impl Checkpoint {
    /// The longest checkpoint, in bytes. It leaves room for 16 post-quantum signatures.
    pub(crate) const MAX_BYTES: usize = 128 << 10;

    /// Names the journal.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The tree that it signs.
    pub fn head(&self) -> TreeHead {
        self.head
    }

    /// Whether this key signed it, or cosigned it if it is a witness's. One bad signature under
    /// the key's name and id spoils any good one.
    pub fn is_signed_by(&self, key: &PublicKey) -> bool {
        let verifies = |line: &SignatureLine| match line.signature.split_first_chunk() {
            Some((time, signature)) if key.is_witness() => {
                key.verifies(&self.cosigned_text(u64::from_be_bytes(*time)), signature)
            }
            _ => key.verifies(&self.text, &line.signature) && !key.is_witness(),
        };
        let mut lines = self.signatures.iter().filter(|line| line.is_from(key)).peekable();
        lines.peek().is_some() && lines.all(verifies)
    }

    pub(crate) fn unsigned(origin: &str, head: TreeHead) -> Self {
        let text = format!("{origin}\n{}\n{}\n", head.size, encode_hash(head.root));
        Self { origin: origin.into(), head, text, signatures: Vec::new() }
    }

    pub(crate) fn sign(&mut self, key: &SecretKey) {
        self.signatures.push(SignatureLine::new(key, key.sign(&self.text).into()));
    }

    /// Adds a witness's cosignature, and gives its line.
    pub(crate) fn cosign(&mut self, key: &SecretKey, unix_seconds: u64) -> String {
        let signature = key.sign(&self.cosigned_text(unix_seconds));
        let line = SignatureLine::new(key, [&unix_seconds.to_be_bytes(), &signature[..]].concat());
        self.signatures.push(line.clone());
        line.to_string()
    }

    /// Drops the signatures of all other keys.
    pub(crate) fn keep_signatures_of(&mut self, keys: &[&PublicKey]) {
        self.signatures.retain(|line| keys.iter().any(|key| line.is_from(key)));
        self.signatures.dedup();
    }

    fn cosigned_text(&self, unix_seconds: u64) -> String {
        format!("cosignature/v1\ntime {unix_seconds}\n{}", self.text)
    }
}

impl FromStr for Checkpoint {
    type Err = Error;

    fn from_str(note: &str) -> Result<Self, Error> {
        let read = || {
            if note.len() > Self::MAX_BYTES {
                return Err("it is longer than 128 KiB");
            }
            if note.contains(|c: char| c < ' ' && c != '\n') {
                return Err("it holds a control character");
            }
            let note = note.strip_suffix('\n').ok_or("it does not end with a line feed")?;
            let (text, signatures) = note.rsplit_once("\n\n").ok_or("it has no signature")?;
            let mut lines = text.split('\n');
            if lines.clone().any(str::is_empty) {
                return Err("its text holds an empty line");
            }
            let origin = lines.next().unwrap_or_default().into();
            let size = lines.next().and_then(parse_size).ok_or("line 2 is not a size")?;
            let root = lines.next().and_then(parse_hash).ok_or("line 3 is not a root hash")?;
            if signatures.split('\n').count() > MAX_SIGNATURES {
                return Err("it has more than 100 signatures");
            }
            let signatures: Option<_> = signatures.split('\n').map(SignatureLine::parse).collect();
            let signatures = signatures.ok_or("a signature line is malformed")?;
            Ok(Self {
                origin,
                head: TreeHead { size, root },
                text: format!("{text}\n"),
                signatures,
            })
        };
        read().map_err(|cause| Error::invalid(format!("not a checkpoint: {cause}")))
    }
}

impl fmt::Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.text)?;
        self.signatures.iter().try_for_each(|line| line.fmt(f))
    }
}

impl SignatureLine {
    fn new(key: &SecretKey, signature: Vec<u8>) -> Self {
        Self { name: key.public().name().into(), id: key.public().id(), signature }
    }

    fn parse(line: &str) -> Option<Self> {
        let (name, encoded) = line.strip_prefix("\u{2014} ")?.split_once(' ')?;
        check_name(name).ok()?;
        let bytes = BASE64_STANDARD.decode(encoded).ok()?;
        let (id, signature) = bytes.split_first_chunk().filter(|(_, rest)| !rest.is_empty())?;
        Some(Self { name: name.into(), id: *id, signature: signature.into() })
    }

    fn is_from(&self, key: &PublicKey) -> bool {
        self.name == key.name() && self.id == key.id()
    }
}

impl fmt::Display for SignatureLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let encoded = BASE64_STANDARD.encode([&self.id[..], &self.signature].concat());
        writeln!(f, "\u{2014} {} {encoded}", self.name)
    }
}

/// Decimal, with no sign and no leading zero.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    text.parse().ok().filter(|size: &u64| size.to_string() == text)
}

pub(crate) fn parse_hash(text: &str) -> Option<Digest> {
    Some(Digest::from_bytes(BASE64_STANDARD.decode(text).ok()?.try_into().ok()?))
}

pub(crate) fn encode_hash(hash: Digest) -> String {
    BASE64_STANDARD.encode(hash.as_bytes())
}

/// How a witness's URLs name a journal.
pub(crate) fn origin_hash(origin: &str) -> Digest {
    Digest::untagged(&[origin.as_bytes()])
}
