//! Checkpoints as signed notes, against `signed_note`.

use super::{ORIGIN, hashes, log_key, mutated, seeded};
use crate::{Checkpoint, PublicKey, TreeHead};
use proptest::prelude::*;
use signed_note::{Note, StandardSigner, StandardVerifier, VerifierList};

fn signed() -> Checkpoint {
    let mut checkpoint = Checkpoint::unsigned(ORIGIN, TreeHead::of(hashes(5)));
    checkpoint.sign(&log_key(1));
    checkpoint
}

#[test]
fn another_implementation_accepts_our_keys_and_notes() {
    let verifier = StandardVerifier::new(&log_key(1).public().to_string()).unwrap();
    let note = Note::from_bytes(signed().to_string().as_bytes()).unwrap();
    let (verified, others) = note.verify(&VerifierList::new(vec![Box::new(verifier)])).unwrap();
    assert_eq!((verified.len(), others.len()), (1, 0));
}

#[test]
fn its_notes_are_accepted_with_extension_lines_and_unknown_signatures() {
    let signer = |seed| StandardSigner::new(&log_key(seed).reveal()).unwrap();
    let text = signed().to_string().split("\n\n").next().unwrap().to_owned() + "\nmore\n";
    let mut note = Note::new(text.as_bytes(), &[]).unwrap();
    note.add_sigs(&[&signer(2), &signer(1)]).unwrap();
    let text = String::from_utf8(note.to_bytes()).unwrap();

    let checkpoint: Checkpoint = text.parse().unwrap();
    assert_eq!((checkpoint.origin(), checkpoint.head()), (ORIGIN, TreeHead::of(hashes(5))));
    assert!(checkpoint.is_signed_by(log_key(1).public()));
    assert!(!checkpoint.is_signed_by(log_key(3).public()));
    assert_eq!(checkpoint.to_string(), text);
}

#[test]
fn faults_are_named() {
    let good = signed().to_string();
    let line = good.lines().last().unwrap().to_owned() + "\n";
    for (text, cause) in [
        (good.replace("\n5\n", "\n05\n"), "line 2"),
        (good.replace("\n5\n", "\n+5\n"), "line 2"),
        (good.replace("\n5\n", "\n18446744073709551616\n"), "line 2"),
        (good.replace("\n5\n", "\n5\nAAAA\n"), "line 3"),
        (good.replace('\n', "\r\n"), "control character"),
        (good.replace(&line, ""), "no signature"),
        (good.clone() + &line.repeat(100), "more than 100"),
        (good.clone() + &"x".repeat(Checkpoint::MAX_BYTES), "longer than"),
    ] {
        let error = text.parse::<Checkpoint>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = log_key(1).reveal().parse::<PublicKey>().unwrap_err();
    assert_eq!(error.to_string(), "this is a secret key: give the public one");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_mutated_checkpoint_is_signed(text in mutated(signed().to_string())) {
        if let Ok(checkpoint) = text.parse::<Checkpoint>() {
            prop_assert_eq!(checkpoint.to_string(), text);
            prop_assert_eq!(checkpoint.is_signed_by(log_key(1).public()), checkpoint == signed());
        }
    }

    #[test]
    fn no_mutated_key_is_read(text in mutated(log_key(1).public().to_string())) {
        if let Ok(key) = text.parse::<PublicKey>() {
            prop_assert_eq!(key, log_key(1).public().clone());
        }
    }
}
