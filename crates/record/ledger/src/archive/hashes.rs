//! The few hashes of archived entries that stay in the store, so that checkpoints and the bundles
//! of later actions need no archive.
//!
//! The journal's tree caches the root of each whole tile under its last entry's hash. A proof also
//! needs every hash of a tile that is not yet whole, or that holds the policy which it proves.

use super::catalog::Listed;
use crate::Result;
use crate::state::{decode, keys};
use crate::store::{Store, Table, end_of};
use outlay_core_types::Digest;
use std::collections::BTreeSet;

/// The smallest subtree that `outlay-evidence` caches.
const TILE: u64 = 128;

/// Stores those of a new file's hashes that are needed, and deletes those that no longer are.
pub(super) fn keep(store: &mut dyn Store, file: &Listed, hashes: &[Digest]) -> Result<()> {
    let mut whole_tiles = BTreeSet::from([(file.last + 1) / TILE]);
    for (key, seq) in
        store.scan(Table::State, keys::POLICIES, &end_of(keys::POLICIES), usize::MAX)?
    {
        whole_tiles.insert(decode::<u64>(&key, &seq)? / TILE);
    }
    let is_needed =
        |seq: u64| (seq + 1).is_multiple_of(TILE) || whole_tiles.contains(&(seq / TILE));
    let stale = (file.first / TILE * TILE..file.first).filter(|seq| !is_needed(*seq));
    let needed = (file.first..).zip(hashes).filter(|(seq, _)| is_needed(*seq));
    let needed = needed.map(|(seq, hash)| (key(seq), Some(hash.as_bytes().to_vec())));
    store.write(Table::Side, &Vec::from_iter(stale.map(|seq| (key(seq), None)).chain(needed)))
}

pub(super) fn key(seq: u64) -> Vec<u8> {
    keys::numbered(b"archive/hash/", seq)
}
