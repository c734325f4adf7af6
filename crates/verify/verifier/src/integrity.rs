//! Signatures, hashes, commitments and proofs.

use crate::{Derivation, Status, report::Examined};
use outlay_audit::{Entry, EntryError};
use outlay_core_types::Digest;
use outlay_evidence::{Bundle, Checkpoint, Proven, TreeHead};
use outlay_ledger::{Code, Recorded};

/// The entries of a bundle that could be read.
pub(crate) struct Contents {
    pub(crate) entries: Vec<Recorded>,
    pub(crate) policies: Vec<Recorded>,
}

pub(crate) fn check(bundle: &Bundle, out: &mut Examined) -> Contents {
    if bundle.is_signed() {
        out.action.signer = bundle.signer().cloned();
    } else if bundle.has_signature() {
        out.note(Status::Tampered, "the signature does not fit the bundle's content and signer");
    } else {
        out.note(Status::Degraded, "it is not signed");
    }
    let head = signed_head(bundle, out);
    out.action.included = head.is_some();
    let mut read =
        |list: &[Proven]| list.iter().filter_map(|one| read_entry(one, head, out)).collect();
    let contents = Contents { entries: read(bundle.entries()), policies: read(bundle.policies()) };
    if !out.action.withheld.is_empty() {
        out.note(Status::Degraded, format!("withheld: {}", out.action.withheld.join(", ")));
    }
    contents
}

fn signed_head(bundle: &Bundle, out: &mut Examined) -> Option<TreeHead> {
    let (Some(text), Some(signer)) = (bundle.checkpoint(), bundle.signer()) else {
        out.note(Status::Degraded, "no signed checkpoint ties its entries to a journal");
        return None;
    };
    match text.parse::<Checkpoint>() {
        Ok(checkpoint)
            if checkpoint.origin() == signer.name() && checkpoint.is_signed_by(signer) =>
        {
            return Some(checkpoint.head());
        }
        Ok(_) => out.note(Status::Tampered, "the bundle's signer did not sign its checkpoint"),
        Err(error) => out.note(Status::Tampered, error.message),
    }
    None
}

fn read_entry(proven: &Proven, head: Option<TreeHead>, out: &mut Examined) -> Option<Recorded> {
    let text = proven.entry.to_string();
    let entry = match Entry::parse(&text) {
        Ok(entry) => entry,
        Err(error) => {
            out.action.included = false;
            match error {
                EntryError::Newer(_) => unknown_entry(error, out),
                _ => out.note(Status::Tampered, error.to_string()),
            }
            return None;
        }
    };
    let seq = entry.seq();
    if !entry.hash_matches() {
        out.note(Status::Tampered, format!("entry {seq} does not give its hash"));
    }
    for name in entry.broken_openings() {
        out.note(Status::Tampered, format!("{name:?} in entry {seq} does not fit its commitment"));
    }
    if let Some(head) = head {
        check_inclusion(&entry, proven.proof.as_deref(), head, out);
    }
    let withheld = entry.withheld().filter(|name| *name != Bundle::NEVER_OPENED);
    out.action.withheld.extend(withheld.map(|name| format!("{seq}.{name}")));
    match Recorded::from_entry(&entry) {
        Ok(recorded) => return Some(recorded),
        Err(error) if error.code == Code::Invalid => unknown_entry(error, out),
        Err(_) => out.fall_short(
            Derivation::Differs,
            format!("entry {seq} is not a well-formed {:?} entry", entry.kind()),
        ),
    }
    None
}

fn check_inclusion(
    entry: &Entry<'_>,
    proof: Option<&[Digest]>,
    head: TreeHead,
    out: &mut Examined,
) {
    let seq = entry.seq();
    match proof {
        Some(proof) if head.includes(seq, entry.hash(), proof) => return,
        Some(_) => {
            out.note(Status::Tampered, format!("the checkpoint does not include entry {seq}"))
        }
        None => out.note(Status::Degraded, format!("entry {seq} has no proof of inclusion")),
    }
    out.action.included = false;
}

fn unknown_entry(cause: impl std::fmt::Display, out: &mut Examined) {
    out.action.sends.push("it has an entry that this outlay cannot read".into());
    out.fall_short(Derivation::NotEvaluable, cause);
}
