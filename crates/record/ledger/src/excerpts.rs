//! A long policy, kept in pieces in the side table, so that a process that makes one decision reads
//! only the rules and listed names that bear on it.
//!
//! The journal stays the truth. The pieces are used only while they are of the policy in force and
//! its files are as they were. Each carries a checksum, and one that fails it is never used.

use crate::policies::stored_document;
use crate::state::{ActivePolicy, Books};
use crate::{Error, Result};
use outlay_core_types::{Action, Digest, Domain, Json, Semantics, Standing};
use outlay_governor::{Builder, Filing, Governor, Part};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The version of the pieces' format is in their keys, so a program never meets another's.
const PREFIX: &str = "policy/1/";
const HEAD: &str = "policy/1/head";
const CHECKSUM: Domain = Domain::new("outlay/excerpt/v1");
/// A policy with fewer rules and names than this is read whole as quickly.
const MIN_PARTS: usize = 200;
const KEYS_IN_A_ROW: usize = 32;

/// What every decision needs, and where the rest is.
#[derive(Serialize, Deserialize)]
struct Head {
    semantics: Semantics,
    /// The policy file's digest, with its source's word for how its files then stood.
    source: Option<(Digest, String)>,
    rest: Json,
    always: Vec<Part>,
    lengths: BTreeSet<usize>,
    rows: u64,
}

/// Pieces, each with the hash of a key that it is filed under.
type Row = Vec<(u64, Part)>;

/// The pieces of the policy in force.
pub(crate) struct Excerpts {
    /// It has all of the policy but its filed rules and names, so it must decide nothing.
    pub(crate) outline: Arc<Governor>,
    head: Head,
    builder: Builder,
}

impl Excerpts {
    /// `None` unless the pieces are whole and of the policy in force, and `is_current` takes their
    /// note of its source. `builder` is given the policy without its rules and names.
    pub(crate) fn open(
        books: &mut Books<'_>,
        active: &ActivePolicy,
        is_current: impl FnOnce(Option<&(Digest, String)>) -> bool,
        builder: impl FnOnce(&Json) -> Option<Builder>,
    ) -> Result<Option<Self>> {
        let head = read::<Head>(books, HEAD, active.digest)?;
        let head = head
            .filter(|head| head.semantics == active.semantics && is_current(head.source.as_ref()));
        Ok(head.and_then(|head| {
            let builder = builder(&head.rest)?;
            let outline = load(&builder, active.digest, &head, Vec::new())?;
            Some(Self { outline, head, builder })
        }))
    }

    /// A governor that decides this action as the whole policy does.
    pub(crate) fn governor_for(
        &self,
        books: &mut Books<'_>,
        action: &Action,
        standing: &Standing,
    ) -> Result<Arc<Governor>> {
        let (digest, keys) =
            (self.outline.digest(), Filing::keys_for(action, standing, &self.head.lengths));
        let hashes: BTreeSet<u64> = keys.iter().map(|key| hash(key)).collect();
        let mut pieces = Vec::new();
        for number in
            hashes.iter().map(|hash| hash % self.head.rows.max(1)).collect::<BTreeSet<_>>()
        {
            let Some(row) = read::<Row>(books, &row_key(number), digest)? else {
                return self.whole(books);
            };
            pieces.extend(
                row.into_iter().filter(|(hash, _)| hashes.contains(hash)).map(|(_, piece)| piece),
            );
        }
        match pieces.is_empty() {
            true => Ok(self.outline.clone()),
            false => load(&self.builder, digest, &self.head, pieces)
                .map_or_else(|| self.whole(books), Ok),
        }
    }

    /// The journal's copy, for when a piece is damaged. The next process makes the pieces afresh.
    fn whole(&self, books: &mut Books<'_>) -> Result<Arc<Governor>> {
        books.side().delete(HEAD)?;
        let governor = self.builder.load(&stored_document(books, self.outline.digest())?);
        let governor = governor.ok().filter(|governor| governor.digest() == self.outline.digest());
        governor
            .map(Arc::new)
            .ok_or_else(|| Error::damaged("the stored policy does not give its digest"))
    }
}

/// Keeps the policy in force in pieces, if it is long.
pub(crate) fn keep(
    books: &mut Books<'_>,
    governor: &Governor,
    source: Option<(Digest, String)>,
) -> Result<()> {
    let (digest, document) = (governor.digest(), governor.document());
    let lists = document.get("sanctions").and_then(Json::as_object).into_iter().flatten();
    let lists = lists.map(|(_, names)| names).chain(document.get("rules"));
    if lists.filter_map(Json::as_array).map(<[_]>::len).sum::<usize>() < MIN_PARTS {
        return Ok(());
    }
    if let Some(head) =
        read::<Head>(books, HEAD, digest)?.filter(|head| head.semantics == governor.semantics())
    {
        return if head.source == source {
            Ok(())
        } else {
            write(books, HEAD, digest, &Head { source, ..head })
        };
    }
    let (Filing { always, filed, lengths, .. }, rest) = governor.filing();
    let rows =
        filed.iter().map(|(keys, _)| keys.len()).sum::<usize>().div_ceil(KEYS_IN_A_ROW).max(1)
            as u64;
    let mut by_row: BTreeMap<u64, Row> = (0..rows).map(|number| (number, Row::new())).collect();
    for (keys, part) in filed {
        for hash in keys.iter().map(|key| hash(key)) {
            by_row.entry(hash % rows).or_default().push((hash, part.clone()));
        }
    }
    books.side().clear(PREFIX)?;
    let rows_sealed = by_row.iter().map(|(&number, row)| sealed(row_key(number), digest, row));
    books.side().put_all(rows_sealed.collect())?;
    write(
        books,
        HEAD,
        digest,
        &Head { semantics: governor.semantics(), source, rest, always, lengths, rows },
    )
}

fn load(
    builder: &Builder,
    digest: Digest,
    head: &Head,
    pieces: Vec<Part>,
) -> Option<Arc<Governor>> {
    builder.load_excerpt(digest, &head.rest, head.always.iter().chain(&pieces)).ok().map(Arc::new)
}

fn hash(key: &[u8]) -> u64 {
    Digest::of(CHECKSUM, &[key])
        .as_bytes()
        .first_chunk()
        .map_or(0, |bytes| u64::from_be_bytes(*bytes))
}

fn row_key(number: u64) -> String {
    format!("{PREFIX}{number:08x}")
}

/// The checksum covers the policy's digest and the row's key, so no row can stand in for another.
fn checksum(key: &str, policy: Digest, text: &[u8]) -> Digest {
    Digest::of(CHECKSUM, &[policy.as_bytes(), key.as_bytes(), text])
}

fn sealed(key: String, policy: Digest, value: &impl Serialize) -> (String, Vec<u8>) {
    let text = serde_json::to_vec(value).unwrap_or_default();
    let row = [checksum(&key, policy, &text).as_bytes().as_slice(), &text].concat();
    (key, row)
}

fn write(books: &mut Books<'_>, key: &str, policy: Digest, value: &impl Serialize) -> Result<()> {
    books.side().put_all(vec![sealed(key.into(), policy, value)])
}

fn read<T: DeserializeOwned>(
    books: &mut Books<'_>,
    key: &str,
    policy: Digest,
) -> Result<Option<T>> {
    Ok(books.side().get(key)?.and_then(|row| {
        let (stated, text) = row.split_first_chunk()?;
        serde_json::from_slice(text)
            .ok()
            .filter(|_| checksum(key, policy, text).as_bytes() == stated)
    }))
}
