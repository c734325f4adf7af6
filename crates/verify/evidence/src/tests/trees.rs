//! Roots and proofs, against `ct-merkle`.

use super::hashes;
use crate::{
    Error, TreeHead,
    tree::{Source, Tree},
};
use ct_merkle::{digest, mem_backed_tree::MemoryBackedTree};
use outlay_core_types::Digest;
use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    ops::Range,
};

#[derive(Default)]
pub(super) struct Listed {
    hashes: Vec<Digest>,
    cache: RefCell<BTreeMap<Digest, Digest>>,
    reads: Cell<u64>,
}

impl Listed {
    pub(super) fn new(hashes: Vec<Digest>) -> Self {
        Self { hashes, ..Self::default() }
    }
}

impl Source for Listed {
    fn size(&self) -> Result<u64, Error> {
        Ok(self.hashes.len() as u64)
    }

    fn hashes(&self, range: Range<u64>) -> Result<Vec<Digest>, Error> {
        self.reads.set(self.reads.get() + range.end - range.start);
        Ok(self.hashes[range.start as usize..range.end as usize].into())
    }

    fn cached(&self, key: Digest) -> Option<Digest> {
        self.cache.borrow().get(&key).copied()
    }

    fn cache(&self, roots: &[(Digest, Digest)]) {
        self.cache.borrow_mut().extend(roots.iter().copied());
    }
}

/// Lends the other implementation a bare SHA-256.
#[derive(Clone, Default)]
struct Sha256(Vec<u8>);

impl digest::HashMarker for Sha256 {}

impl digest::OutputSizeUser for Sha256 {
    type OutputSize = digest::consts::U32;
}

impl digest::Update for Sha256 {
    fn update(&mut self, data: &[u8]) {
        self.0.extend(data);
    }
}

impl digest::FixedOutput for Sha256 {
    fn finalize_into(self, out: &mut digest::Output<Self>) {
        out.copy_from_slice(Digest::untagged(&[&self.0]).as_bytes());
    }
}

fn bytes(proof: &[Digest]) -> Vec<u8> {
    proof.iter().flat_map(|hash| *hash.as_bytes()).collect()
}

#[test]
fn roots_and_proofs_are_those_of_another_implementation() {
    let source = Listed::new(hashes(700));
    let (mut ours, mut theirs) = (Tree::new(&source), MemoryBackedTree::<Sha256, [u8; 32]>::new());
    assert_eq!(ours.head(0).unwrap().root.as_bytes(), theirs.root().as_bytes().as_slice());
    for (size, hash) in (1..).zip(&source.hashes) {
        theirs.push(*hash.as_bytes());
        let step = match size {
            ..=20 => 1,
            128 | 257 | 512 | 700 => 64,
            _ => continue,
        };
        let head = ours.head(size).unwrap();
        assert_eq!(head.root.as_bytes(), theirs.root().as_bytes().as_slice());
        for index in (0..size).step_by(step).chain([size - 1]) {
            let proof = ours.inclusion_proof(index, size).unwrap();
            assert_eq!(bytes(&proof), theirs.prove_inclusion(index as usize).as_bytes());
            assert!(head.includes(index, source.hashes[index as usize], &proof));

            let old = if index == 0 { size } else { index };
            let proof = ours.consistency_proof(old, size).unwrap();
            assert_eq!(bytes(&proof), theirs.prove_consistency((size - old) as usize).as_bytes());
            assert!(head.extends(&ours.head(old).unwrap(), &proof), "{old} to {size}");
        }
    }
}

fn spoiled(proof: &[Digest]) -> Vec<Vec<Digest>> {
    let mut all = vec![[proof, &[Digest::default()]].concat()];
    for at in 0..proof.len() {
        all.push([&proof[..at], &proof[at + 1..]].concat());
        all.push([&proof[..at], &[Digest::default()], &proof[at + 1..]].concat());
    }
    all
}

#[test]
fn a_spoiled_proof_or_another_leaf_is_refused() {
    let source = Listed::new(hashes(13));
    let mut tree = Tree::new(&source);
    for size in 1..=13 {
        let head = tree.head(size).unwrap();
        for index in 0..size {
            let (hash, proof) =
                (source.hashes[index as usize], tree.inclusion_proof(index, size).unwrap());
            assert!(spoiled(&proof).iter().all(|proof| !head.includes(index, hash, proof)));
            assert!(!head.includes(index + 1, hash, &proof));
            assert!(!head.includes(index, Digest::default(), &proof));

            let old = tree.head(index + 1).unwrap();
            let proof = tree.consistency_proof(old.size, size).unwrap();
            assert!(spoiled(&proof).iter().all(|proof| !head.extends(&old, proof)));
            assert!(!head.extends(&TreeHead { root: Digest::default(), ..old }, &proof));
            assert_eq!(old.extends(&head, &proof), old == head);
        }
    }
    let huge = TreeHead { size: u64::MAX, root: Digest::default() };
    assert!(!huge.includes(u64::MAX - 1, Digest::default(), &[]));
    assert!(!TreeHead { size: 0, ..huge }.extends(&TreeHead::of([]), &[]));
}

#[test]
fn a_second_root_and_proof_read_few_entries_and_a_rewrite_misses_the_cache() {
    let mut source = Listed::new(hashes(5000));
    assert_eq!(Tree::new(&source).head(5000).unwrap(), TreeHead::of(hashes(5000)));
    source.reads.set(0);
    Tree::new(&source).head(5000).unwrap();
    Tree::new(&source).inclusion_proof(1234, 5000).unwrap();
    assert!(source.reads.get() < 400, "{}", source.reads.get());

    source.hashes[1000..].reverse();
    assert_eq!(Tree::new(&source).head(5000).unwrap(), TreeHead::of(source.hashes.clone()));
}
