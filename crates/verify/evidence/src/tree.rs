//! Roots and proofs of a stored journal, from a cache of its larger subtrees.

use crate::{
    Error, TreeHead,
    merkle::{consistency_path, halves, inclusion_path, node},
};
use outlay_core_types::{Digest, Domain};
use std::ops::Range;

/// The smallest subtree that is cached, and the most entries that are read at once.
const TILE: u64 = 128;
const SAVE_EVERY: usize = 1024;
const SUBTREE: Domain = Domain::new("outlay/subtree/v1");

/// What a tree needs of a journal.
pub(crate) trait Source {
    fn size(&self) -> Result<u64, Error>;

    /// The hash of each of these entries.
    fn hashes(&self, range: Range<u64>) -> Result<Vec<Digest>, Error>;

    fn cached(&self, key: Digest) -> Option<Digest>;

    /// May fail in silence, as on storage that is read-only: the cache only saves time.
    fn cache(&self, roots: &[(Digest, Digest)]);
}

pub(crate) struct Tree<'a> {
    source: &'a dyn Source,
    unsaved: Vec<(Digest, Digest)>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(source: &'a dyn Source) -> Self {
        Self { source, unsaved: Vec::new() }
    }

    pub(crate) fn size(&self) -> Result<u64, Error> {
        self.source.size()
    }

    pub(crate) fn head(&mut self, size: u64) -> Result<TreeHead, Error> {
        let root = self.root(0..size);
        self.save();
        Ok(TreeHead { size, root: root? })
    }

    pub(crate) fn inclusion_proof(&mut self, index: u64, size: u64) -> Result<Vec<Digest>, Error> {
        self.roots(inclusion_path(index, size))
    }

    pub(crate) fn consistency_proof(&mut self, old: u64, size: u64) -> Result<Vec<Digest>, Error> {
        self.roots(consistency_path(old, size))
    }

    fn roots(&mut self, path: Vec<Range<u64>>) -> Result<Vec<Digest>, Error> {
        let roots = path.into_iter().map(|range| self.root(range)).collect();
        self.save();
        roots
    }

    fn root(&mut self, range: Range<u64>) -> Result<Digest, Error> {
        let leaves = range.end - range.start;
        if leaves < TILE || !leaves.is_power_of_two() {
            return self.compute(range);
        }
        // The last entry's hash covers all before it, so a rewritten journal misses the cache.
        let last = self.source.hashes(range.end - 1..range.end)?.pop().unwrap_or_default();
        let key = Digest::of(SUBTREE, &[&leaves.to_be_bytes(), last.as_bytes()]);
        if let Some(root) = self.source.cached(key) {
            return Ok(root);
        }
        let root = self.compute(range)?;
        self.unsaved.push((key, root));
        if self.unsaved.len() >= SAVE_EVERY {
            self.save();
        }
        Ok(root)
    }

    fn compute(&mut self, range: Range<u64>) -> Result<Digest, Error> {
        match halves(&range).filter(|_| range.end - range.start > TILE) {
            Some((left, right)) => Ok(node(self.root(left)?, self.root(right)?)),
            None => Ok(TreeHead::of(self.source.hashes(range)?).root),
        }
    }

    fn save(&mut self) {
        if !self.unsaved.is_empty() {
            self.source.cache(&std::mem::take(&mut self.unsaved));
        }
    }
}
