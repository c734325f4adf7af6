//! Writes entries.

use crate::{ENTRY, FORMAT, SEALED};
use alloc::{string::String, vec::Vec};
use core::fmt::Write as _;
use outlay_core_types::{Digest, Timestamp};
use serde::{Deserialize, Serialize};

/// Random bytes that hide a sealed value from guessing. The caller supplies them.
pub type Salt = [u8; 16];

/// An entry that has no place in the chain yet.
#[derive(Clone, Debug)]
pub struct Draft<'a> {
    kind: &'static str,
    body: &'a str,
    /// Each name with its opening, `{"salt":…,"value":…}`, in order of name.
    openings: Vec<(&'static str, String)>,
}

impl<'a> Draft<'a> {
    /// `kind` is a plain word, and `body` canonical JSON. White space around it is left out.
    pub fn new(kind: &'static str, body: &'a str) -> Self {
        Self { kind, body: body.trim_ascii(), openings: Vec::new() }
    }

    /// Adds a value, in canonical JSON, that enters the hash only as a salted commitment.
    pub fn seal(&mut self, name: &'static str, value: &str, salt: Salt) {
        let value = value.trim_ascii();
        let mut opening = String::with_capacity(value.len().saturating_add(56));
        let _ =
            write!(opening, r#"{{"salt":"{:032x}","value":{value}}}"#, u128::from_be_bytes(salt));
        self.openings
            .insert(self.openings.partition_point(|(other, _)| *other < name), (name, opening));
    }
}

/// The end of a chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Head {
    /// The last entry's time.
    pub at: Timestamp,
    /// How many entries there are, which is the next one's `seq`.
    pub entries: u64,
    /// The last entry's hash.
    pub hash: Option<Digest>,
}

impl Head {
    /// Gives the next entry as one line of canonical JSON, and moves on to it.
    pub fn append(&mut self, at: Timestamp, draft: &Draft<'_>) -> String {
        let opened: usize =
            draft.openings.iter().map(|(_, text)| text.len().saturating_add(100)).sum();
        let mut line =
            String::with_capacity(draft.body.len().saturating_add(opened).saturating_add(300));
        let _ = write!(line, r#"{{"at":"{at}","body":{}"#, draft.body);

        let mut tail = String::with_capacity(320);
        let _ = match self.hash {
            Some(prev) => write!(tail, r#","prev":"{prev}","sealed":{{"#),
            None => write!(tail, r#","prev":null,"sealed":{{"#),
        };
        for (index, (name, opening)) in draft.openings.iter().enumerate() {
            let commitment = Digest::of(SEALED, &[opening.as_bytes()]);
            let _ = write!(tail, r#"{}"{name}":"{commitment}""#, comma(index));
        }
        let _ = write!(tail, r#"}},"seq":{},"v":{FORMAT}}}"#, self.entries);

        let kind = draft.kind;
        let hashed = [line.as_str(), r#","kind":""#, kind, "\"", &tail].map(str::as_bytes);
        let hash = Digest::of(ENTRY, &hashed);
        let _ = write!(line, r#","hash":"{hash}","kind":"{kind}","open":{{"#);
        for (index, (name, opening)) in draft.openings.iter().enumerate() {
            let _ = write!(line, r#"{}"{name}":{opening}"#, comma(index));
        }
        line.push('}');
        line.push_str(&tail);
        *self = Self { at, entries: self.entries.saturating_add(1), hash: Some(hash) };
        line
    }
}

fn comma(index: usize) -> &'static str {
    if index == 0 { "" } else { "," }
}
