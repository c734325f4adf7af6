//! Writes an entry again with parts left out. Its hash stays the same.

use crate::entry::{Named, Parts};
use crate::{Entry, EntryError, FORMAT, SEALED};
use alloc::{format, string::String, string::ToString, vec::Vec};
use core::fmt::Display;
use outlay_core_types::Digest;
use serde::Deserialize;
use serde_json::value::RawValue;

/// An entry without what follows from the rest of it and from the entry before it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condensed<'a> {
    at: &'a str,
    #[serde(borrow)]
    body: &'a RawValue,
    kind: &'a str,
    #[serde(borrow)]
    open: Named<'a, &'a RawValue>,
    #[serde(borrow)]
    withheld: Named<'a, Digest>,
}

impl<'a> Entry<'a> {
    /// The sealed values that the entry opens.
    pub fn openings(&self) -> impl Iterator<Item = &'a str> {
        self.parts.open.0.iter().map(|(name, _)| *name)
    }

    /// The entry's text without the openings that `is_removed` picks.
    pub fn without(&self, is_removed: impl Fn(&str) -> bool) -> String {
        let Parts { at, body, hash, kind, open, prev, sealed, seq, .. } = &self.parts;
        let open = members(open.0.iter().filter(|(name, _)| !is_removed(name)), "");
        let sealed = members(sealed.0.iter(), "\"");
        let prev = prev.map_or("null".into(), |prev| format!("\"{prev}\""));
        format!(
            r#"{{"at":"{at}","body":{body},"hash":"{hash}","kind":"{kind}","open":{{{open}}},"prev":{prev},"sealed":{{{sealed}}},"seq":{seq},"v":{FORMAT}}}"#
        )
    }

    /// The entry's text without its number and the digests that can be computed again, which no
    /// compression could make shorter.
    #[doc(hidden)]
    pub fn condensed(&self) -> String {
        let Parts { at, body, kind, open, sealed, .. } = &self.parts;
        let withheld = members(sealed.0.iter().filter(|(name, _)| open.get(name).is_none()), "\"");
        let open = members(open.0.iter(), "");
        format!(
            r#"{{"at":"{at}","body":{body},"kind":"{kind}","open":{{{open}}},"withheld":{{{withheld}}}}}"#
        )
    }

    /// Reads what [`Entry::condensed`] gave, as the entry `seq` that follows the hash `prev`.
    #[doc(hidden)]
    pub fn from_condensed(text: &'a str, seq: u64, prev: Digest) -> Result<Self, EntryError> {
        let malformed = |error: &dyn Display| EntryError::Malformed(error.to_string());
        let Condensed { at, body, kind, open, withheld: mut sealed } =
            serde_json::from_str(text).map_err(|error| malformed(&error))?;
        for (name, opening) in &open.0 {
            sealed.0.push((name, Digest::of(SEALED, &[opening.get().as_bytes()])));
        }
        sealed.0.sort_by_key(|(name, _)| *name);
        let hash = Digest::default();
        let parts = Parts { at, body, hash, kind, open, prev: Some(prev), sealed, seq, v: FORMAT };
        let mut entry = Self { parts, at: at.parse().map_err(|error| malformed(&error))? };
        entry.parts.hash = entry.hash_with(body.get());
        Ok(entry)
    }
}

fn members<'a, T: Display + 'a>(
    all: impl Iterator<Item = &'a (&'a str, T)>,
    quote: &str,
) -> String {
    let member = |(name, value): &(&str, T)| format!("\"{name}\":{quote}{value}{quote}");
    all.map(member).collect::<Vec<_>>().join(",")
}
