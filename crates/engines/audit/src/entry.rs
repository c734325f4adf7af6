//! Reads one entry, and checks it against itself.

use crate::{ENTRY, FORMAT, MAX_ENTRY_BYTES, SEALED};
use alloc::{
    format,
    string::{String, ToString},
    vec::Vec,
};
use core::{fmt, marker::PhantomData};
use outlay_core_types::{Digest, Json, Timestamp};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

/// A journal entry, borrowed from its text. Reading one checks its shape, not its hash.
#[derive(Debug)]
pub struct Entry<'a> {
    pub(crate) parts: Parts<'a>,
    pub(crate) at: Timestamp,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parts<'a> {
    pub(crate) at: &'a str,
    #[serde(borrow)]
    pub(crate) body: &'a RawValue,
    pub(crate) hash: Digest,
    pub(crate) kind: &'a str,
    #[serde(borrow)]
    pub(crate) open: Named<'a, &'a RawValue>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub(crate) prev: Option<Digest>,
    #[serde(borrow)]
    pub(crate) sealed: Named<'a, Digest>,
    pub(crate) seq: u64,
    pub(crate) v: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Opening<'a> {
    #[serde(rename = "salt")]
    _salt: &'a str,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// Text that is not an entry that this version can read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    /// The text is not an entry.
    #[error("not a journal entry: {0}")]
    Malformed(String),
    /// The entry is in this newer format.
    #[error("the entry is in format {0}, and this outlay reads format {FORMAT}: upgrade outlay")]
    Newer(u64),
    /// The entry is longer than the limit.
    #[error("the entry is longer than {MAX_ENTRY_BYTES} bytes")]
    TooLong,
}

impl<'a> Entry<'a> {
    /// Reads one entry's text.
    pub fn parse(text: &'a str) -> Result<Self, EntryError> {
        #[derive(Deserialize)]
        struct Version {
            v: u64,
        }
        if text.len() > MAX_ENTRY_BYTES {
            return Err(EntryError::TooLong);
        }
        // serde would also take the fields as a list, which no other verifier reads.
        if text.trim_start().starts_with('[') {
            return Err(EntryError::Malformed("expected an object, found a list".into()));
        }
        let cause = match serde_json::from_str::<Parts<'a>>(text) {
            Ok(parts) if parts.v == FORMAT => {
                let at = parts.at.parse().map_err(|e| EntryError::Malformed(format!("{e}")))?;
                return Ok(Self { parts, at });
            }
            Ok(parts) => format!("there is no format {}", parts.v),
            Err(error) => error.to_string(),
        };
        Err(match serde_json::from_str(text) {
            Ok(Version { v }) if v > FORMAT.into() => EntryError::Newer(v),
            _ => EntryError::Malformed(cause),
        })
    }

    /// The entry's number in the journal.
    pub fn seq(&self) -> u64 {
        self.parts.seq
    }

    /// When it was written.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// What sort of entry it is.
    pub fn kind(&self) -> &'a str {
        self.parts.kind
    }

    /// The hash that the entry states.
    pub fn hash(&self) -> Digest {
        self.parts.hash
    }

    /// The hash of the entry before it, which the first lacks.
    pub fn prev(&self) -> Option<Digest> {
        self.parts.prev
    }

    /// The body's JSON text.
    pub fn body(&self) -> &'a str {
        self.parts.body.get()
    }

    /// The JSON text of a sealed value, unless there is none or it is withheld.
    pub fn opened(&self, name: &str) -> Option<&'a str> {
        let opening: Opening<'a> = serde_json::from_str(self.parts.open.get(name)?.get()).ok()?;
        Some(opening.value.get())
    }

    /// The sealed values whose openings have been removed.
    pub fn withheld(&self) -> impl Iterator<Item = &'a str> {
        let sealed = self.parts.sealed.0.iter().map(|(name, _)| *name);
        sealed.filter(|name| self.parts.open.get(name).is_none())
    }

    /// Whether the stated hash is the hash of the entry without its `hash` and `open`.
    pub fn hash_matches(&self) -> bool {
        matches_as_canonical(self.body(), |body| self.hash_with(body) == self.parts.hash)
    }

    /// The openings that do not match their commitments, or have none.
    pub fn broken_openings(&self) -> impl Iterator<Item = &'a str> {
        let broken = |(name, opening): &&(&str, &RawValue)| {
            let commitment = self.parts.sealed.get(name);
            !matches_as_canonical(opening.get(), |text| {
                commitment == Some(&Digest::of(SEALED, &[text.as_bytes()]))
            })
        };
        self.parts.open.0.iter().filter(broken).map(|(name, _)| *name)
    }

    pub(crate) fn hash_with(&self, body: &str) -> Digest {
        let Parts { at, kind, prev, sealed, seq, .. } = &self.parts;
        let mut tail = Vec::with_capacity(384);
        let mut put =
            |pieces: &[&[u8]]| pieces.iter().for_each(|piece| tail.extend_from_slice(piece));
        put(&[br#","kind":""#, kind.as_bytes(), br#"","prev":"#]);
        match prev {
            Some(prev) => put(&[b"\"", &prev.hex(), b"\""]),
            None => put(&[b"null"]),
        }
        put(&[br#","sealed":{"#]);
        for (index, (name, commitment)) in sealed.0.iter().enumerate() {
            let opening: &[u8] = if index == 0 { b"\"" } else { b",\"" };
            put(&[opening, name.as_bytes(), b"\":\"", &commitment.hex(), b"\""]);
        }
        put(&[br#"},"seq":"#, seq.to_string().as_bytes(), br#","v":1}"#]);
        Digest::of(ENTRY, &[br#"{"at":""#, at.as_bytes(), br#"","body":"#, body.as_bytes(), &tail])
    }
}

/// Journals are written canonically, so the text as it stands is tried first.
fn matches_as_canonical(text: &str, matches: impl Fn(&str) -> bool) -> bool {
    matches(text) || text.parse::<Json>().is_ok_and(|json| matches(&json.to_string()))
}

/// A small object's members, in order of name, with no name twice.
#[derive(Debug)]
pub(crate) struct Named<'a, T>(pub(crate) Vec<(&'a str, T)>);

impl<T> Named<'_, T> {
    const MAX_MEMBERS: usize = 64;

    pub(crate) fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Named<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(NamedVisitor(PhantomData))
    }
}

struct NamedVisitor<'a, T>(PhantomData<Named<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> de::Visitor<'de> for NamedVisitor<'a, T> {
    type Value = Named<'a, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members: Vec<(&str, T)> = Vec::new();
        while let Some((name, value)) = map.next_entry::<&str, T>()? {
            match members.binary_search_by_key(&name, |(known, _)| known) {
                Err(at) if members.len() < Named::<T>::MAX_MEMBERS => {
                    members.insert(at, (name, value))
                }
                Err(_) => return Err(de::Error::custom("too many sealed values")),
                Ok(_) => return Err(de::Error::custom(format!("duplicate key {name:?}"))),
            }
        }
        Ok(Named(members))
    }
}
