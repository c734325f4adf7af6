//! The witness's answers.

use super::{ORIGIN, hashes, log_key, mutated, seeded, trees::Listed};
use crate::{
    Checkpoint, Refusal, Witness,
    checkpoint::{encode_hash, origin_hash},
    key::{Role, SecretKey},
    tree::Tree,
};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use outlay_core_types::Digest;
use proptest::test_runner::TestRunner;
use std::{fs, path::Path, thread};

fn open(folder: &Path) -> Witness {
    Witness::open(folder, "example.org/witness", vec![log_key(1).public().clone()]).unwrap()
}

fn request_by(key: &SecretKey, old: u64, hashes: Vec<Digest>) -> String {
    let (size, source) = (hashes.len() as u64, Listed::new(hashes));
    let mut tree = Tree::new(&source);
    let mut checkpoint = Checkpoint::unsigned(key.public().name(), tree.head(size).unwrap());
    checkpoint.sign(key);
    let proof = tree.consistency_proof(old, size).unwrap().into_iter().map(encode_hash);
    format!("old {old}\n{}\n{checkpoint}", proof.map(|line| line + "\n").collect::<String>())
}

fn request(old: u64, hashes: Vec<Digest>) -> String {
    request_by(&log_key(1), old, hashes)
}

fn forked(size: u64) -> Vec<Digest> {
    [vec![Digest::default()], hashes(size - 1)].concat()
}

#[test]
fn it_cosigns_growth_and_refuses_forks_and_rollbacks_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    open(folder.path()).add_checkpoint(&request(0, hashes(5))).unwrap();
    let witness = open(folder.path());
    let refusal = |request: String| witness.add_checkpoint(&request).unwrap_err();

    assert_eq!(refusal(request(0, hashes(3))), Refusal::Conflict(5));
    assert!(matches!(refusal(request(5, hashes(3))), Refusal::Malformed(_)));
    assert_eq!(refusal(request(5, forked(5))), Refusal::Conflict(5));
    assert_eq!(refusal(request(5, forked(9))), Refusal::BadProof);
    assert_eq!(refusal(request_by(&log_key(2), 5, hashes(9))), Refusal::UntrustedSignature);
    let stranger = SecretKey::from_seed("example.org/other", Role::Log, &[1; 32]);
    assert_eq!(refusal(request_by(&stranger, 0, hashes(9))), Refusal::UnknownOrigin);

    witness.add_checkpoint(&request(5, hashes(9))).unwrap();
    let latest = witness.latest(origin_hash(ORIGIN)).unwrap().unwrap();
    assert_eq!(latest.head().size, 9);
    assert!(latest.is_signed_by(witness.key()) && latest.is_signed_by(log_key(1).public()));
}

#[test]
fn a_cosignature_has_the_bytes_that_c2sp_fixes() {
    let folder = tempfile::tempdir().unwrap();
    let (witness, request) = (open(folder.path()), request(0, hashes(5)));
    let line = witness.add_checkpoint(&request).unwrap();
    let encoded = line.strip_prefix("\u{2014} example.org/witness ").unwrap().trim_end();
    let bytes = BASE64_STANDARD.decode(encoded).unwrap();
    let key = witness.key().to_string();
    let key = BASE64_STANDARD.decode(key.splitn(3, '+').last().unwrap()).unwrap();

    assert_eq!((bytes.len(), key[0]), (4 + 8 + 64, 4));
    assert_eq!(bytes[..4], signed_note::key_id("example.org/witness", &key).to_be_bytes());
    let time = u64::from_be_bytes(bytes[4..12].try_into().unwrap());
    let text = request.split("\n\n").nth(1).unwrap();
    assert!(
        witness.key().verifies(&format!("cosignature/v1\ntime {time}\n{text}\n"), &bytes[12..])
    );
}

#[test]
fn of_two_branches_at_once_one_is_cosigned() {
    let folder = tempfile::tempdir().unwrap();
    let witness = &open(folder.path());
    let cosigned = thread::scope(|scope| {
        [request(0, hashes(4)), request(0, forked(6))]
            .map(|request| scope.spawn(move || witness.add_checkpoint(&request).is_ok()))
            .map(|thread| thread.join().unwrap())
    });
    assert_ne!(cosigned[0], cosigned[1]);
    assert!(Witness::open(folder.path(), "second", Vec::new()).is_err());
}

#[test]
fn a_damaged_record_is_never_taken_for_an_empty_one() {
    let folder = tempfile::tempdir().unwrap();
    let witness = open(folder.path());
    witness.add_checkpoint(&request(0, hashes(5))).unwrap();
    fs::write(folder.path().join(format!("{}.checkpoint", origin_hash(ORIGIN))), "").unwrap();
    assert!(matches!(witness.add_checkpoint(&request(0, forked(2))), Err(Refusal::Storage(_))));
}

#[test]
fn no_mutated_request_is_cosigned() {
    let folder = tempfile::tempdir().unwrap();
    let (witness, good) = (open(folder.path()), request(5, hashes(9)));
    witness.add_checkpoint(&request(0, hashes(5))).unwrap();
    let refused = |text: String| {
        assert!(text == good || witness.add_checkpoint(&text).is_err());
        Ok(())
    };
    TestRunner::new(seeded(300)).run(&mutated(good.clone()), refused).unwrap();
    witness.add_checkpoint(&good).unwrap();
}
