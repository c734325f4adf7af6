//! RFC 6962 Merkle trees. The data of each leaf is the 32 bytes of an entry's hash.

use outlay_core_types::Digest;
use std::ops::Range;

/// A tree of some size, by its root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeHead {
    /// How many entries the tree covers.
    pub size: u64,
    /// The tree's root hash.
    pub root: Digest,
}

impl TreeHead {
    /// The tree over these entry hashes.
    pub fn of(entry_hashes: impl IntoIterator<Item = Digest>) -> Self {
        let mut frontier = Frontier::default();
        entry_hashes.into_iter().for_each(|hash| frontier.push(hash));
        frontier.head()
    }

    /// Whether `proof` shows that the entry with this hash is leaf `index`.
    pub fn includes(&self, index: u64, entry_hash: Digest, proof: &[Digest]) -> bool {
        let path = inclusion_path(index, self.size);
        let climb = |hash, (range, sibling): (&Range<u64>, &Digest)| match range.start > index {
            true => node(hash, *sibling),
            false => node(*sibling, hash),
        };
        index < self.size
            && path.len() == proof.len()
            && path.iter().zip(proof).fold(leaf(entry_hash), climb) == self.root
    }

    /// Whether `proof` shows that this tree is `old` with leaves appended.
    pub(crate) fn extends(&self, old: &Self, proof: &[Digest]) -> bool {
        if old.size == 0 {
            let is_sound = |head: &Self| head.size > 0 || *head == Self::of([]);
            return proof.is_empty() && is_sound(old) && is_sound(self);
        }
        let path = consistency_path(old.size, self.size);
        if old.size > self.size || path.len() != proof.len() {
            return false;
        }
        let mut steps = path.iter().zip(proof.iter().copied()).peekable();
        // The old tree's last subtree is left out of the proof when it is the whole old tree.
        let start = steps.next_if(|(range, _)| range.end == old.size).map_or(old.root, |s| s.1);
        let roots = steps.fold((start, start), |(before, after), (range, sibling)| {
            match range.start >= old.size {
                true => (before, node(after, sibling)),
                false => (node(sibling, before), node(sibling, after)),
            }
        });
        roots == (old.root, self.root)
    }
}

/// The right edge of a growing tree: one hash for each set bit of its size.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frontier {
    size: u64,
    edge: Vec<Digest>,
}

impl Frontier {
    pub(crate) fn push(&mut self, entry_hash: Digest) {
        let kept = self.edge.len() - self.size.trailing_ones() as usize;
        let merged =
            self.edge.drain(kept..).rfold(leaf(entry_hash), |right, left| node(left, right));
        self.edge.push(merged);
        self.size += 1;
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    pub(crate) fn head(&self) -> TreeHead {
        let root = self.edge.iter().copied().rev().reduce(|right, left| node(left, right));
        TreeHead { size: self.size, root: root.unwrap_or_else(|| Digest::untagged(&[])) }
    }
}

/// The subtrees whose roots prove that leaf `index` is in a tree, from the leaf upwards.
pub(crate) fn inclusion_path(index: u64, size: u64) -> Vec<Range<u64>> {
    let (mut path, mut within) = (Vec::new(), 0..size);
    while let Some((left, right)) = halves(&within) {
        let (inner, sibling) = if index < left.end { (left, right) } else { (right, left) };
        path.push(sibling);
        within = inner;
    }
    path.reverse();
    path
}

/// The subtrees whose roots prove that a tree of `size` extends one of `old` leaves.
pub(crate) fn consistency_path(old: u64, size: u64) -> Vec<Range<u64>> {
    let (mut path, mut within) = (Vec::new(), 0..size);
    while old > 0
        && within.end > old
        && let Some((left, right)) = halves(&within)
    {
        let (inner, sibling) = if old <= left.end { (left, right) } else { (right, left) };
        path.push(sibling);
        within = inner;
    }
    if within.start > 0 {
        path.push(within);
    }
    path.reverse();
    path
}

/// Splits two or more leaves after the largest power of two that is less than their number.
pub(crate) fn halves(range: &Range<u64>) -> Option<(Range<u64>, Range<u64>)> {
    let last = (range.end - range.start).checked_sub(1)?;
    let middle = range.start + (1 << last.checked_ilog2()?);
    Some((range.start..middle, middle..range.end))
}

pub(crate) fn node(left: Digest, right: Digest) -> Digest {
    Digest::untagged(&[&[1], left.as_bytes(), right.as_bytes()])
}

fn leaf(entry_hash: Digest) -> Digest {
    Digest::untagged(&[&[0], entry_hash.as_bytes()])
}
