//! A C2SP witness: it cosigns a checkpoint only if that extends the last one that it cosigned.

#[cfg(feature = "witness-server")]
mod http;

use crate::{
    Checkpoint, Error, Keyring, PublicKey, TreeHead,
    checkpoint::{origin_hash, parse_hash, parse_size},
    files::{self, Readers},
    key::Role,
};
use outlay_core_types::Digest;
use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{SystemTime, UNIX_EPOCH},
};

const MAX_PROOF_LINES: usize = 63;

/// A witness, with its key and the latest checkpoint of each journal in one folder.
#[derive(Debug)]
pub struct Witness {
    folder: PathBuf,
    keys: Keyring,
    logs: Vec<PublicKey>,
    /// The file lock keeps other processes out; the mutex makes check-then-store one step.
    turn: Mutex<File>,
}

/// Why a witness does not cosign.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The request cannot be read.
    #[error("{0}")]
    Malformed(String),
    /// The witness does not know this log.
    #[error("this witness does not know the checkpoint's origin")]
    UnknownOrigin,
    /// No key that the witness trusts has signed the checkpoint.
    #[error("no key that this witness trusts for the origin has signed the checkpoint")]
    UntrustedSignature,
    /// The witness stands at this size: the request names another, or another root for it.
    #[error("this witness has cosigned a tree of size {0}")]
    Conflict(u64),
    /// The checkpoint does not extend the last one.
    #[error("the checkpoint does not extend the last one that this witness cosigned")]
    BadProof,
    /// The witness cannot use its folder.
    #[error("the witness cannot use its folder: {0}")]
    Storage(#[from] Error),
}

impl Witness {
    /// Opens a witness for the journals with these keys. If the folder has no key yet, one is made
    /// and given `name`.
    pub fn open(folder: &Path, name: &str, logs: Vec<PublicKey>) -> Result<Self, Error> {
        if let Some(key) = logs.iter().find(|key| key.is_witness()) {
            return Err(Error::invalid(format!("{key} is a witness's key, not a journal's")));
        }
        let keys = Keyring::open_as(folder, name, Role::Witness)?;
        let lock = files::lock_file(&folder.join("witness.lock"))?;
        lock.try_lock().map_err(|cause| {
            Error::unavailable(format!("{}: another witness uses it: {cause}", folder.display()))
        })?;
        Ok(Self { folder: folder.into(), keys, logs, turn: Mutex::new(lock) })
    }

    /// The key that checks its cosignatures.
    pub fn key(&self) -> &PublicKey {
        self.keys.current()
    }

    /// Answers the body of an `add-checkpoint` request with a cosignature line, once the
    /// checkpoint is durable.
    pub fn add_checkpoint(&self, request: &str) -> Result<String, Refusal> {
        let (old_size, proof, mut checkpoint) = parse_request(request)?;
        let signers = self.signers_of(&checkpoint)?;
        checkpoint.keep_signatures_of(&signers);
        let (origin, head) = (origin_hash(checkpoint.origin()), checkpoint.head());
        if old_size > head.size {
            return Err(Refusal::Malformed("the old size is above the checkpoint's".into()));
        }

        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let old = self.latest(origin)?.map_or_else(|| TreeHead::of([]), |latest| latest.head());
        if old.size != old_size || (old.size == head.size && old != head) {
            return Err(Refusal::Conflict(old.size));
        }
        if !head.extends(&old, &proof) {
            return Err(Refusal::BadProof);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let line = checkpoint.cosign(self.keys.secret(), now.as_secs());
        files::replace(&self.file_of(origin), &checkpoint.to_string(), Readers::Anyone)?;
        Ok(line)
    }

    /// The last checkpoint that it cosigned for the origin with this SHA-256.
    pub fn latest(&self, origin_hash: Digest) -> Result<Option<Checkpoint>, Error> {
        let path = self.file_of(origin_hash);
        let text = files::read(&path, Checkpoint::MAX_BYTES)?;
        text.map(|text| text.parse().map_err(|error: Error| files::invalid(&path, error)))
            .transpose()
    }

    fn signers_of(&self, checkpoint: &Checkpoint) -> Result<Vec<&PublicKey>, Refusal> {
        let mut keys: Vec<_> =
            self.logs.iter().filter(|key| key.name() == checkpoint.origin()).collect();
        if keys.is_empty() {
            return Err(Refusal::UnknownOrigin);
        }
        keys.retain(|key| checkpoint.is_signed_by(key));
        if keys.is_empty() { Err(Refusal::UntrustedSignature) } else { Ok(keys) }
    }

    fn file_of(&self, origin_hash: Digest) -> PathBuf {
        self.folder.join(format!("{origin_hash}.checkpoint"))
    }
}

fn parse_request(request: &str) -> Result<(u64, Vec<Digest>, Checkpoint), Refusal> {
    let malformed = |cause: &str| Refusal::Malformed(cause.into());
    let (header, note) = request
        .split_once("\n\n")
        .ok_or_else(|| malformed("expected an empty line before the checkpoint"))?;
    let mut lines = header.split('\n');
    let old_size = (lines.next().and_then(|line| parse_size(line.strip_prefix("old ")?)))
        .ok_or_else(|| malformed("expected `old SIZE` on the first line"))?;
    let proof: Option<Vec<_>> = lines.take(MAX_PROOF_LINES + 1).map(parse_hash).collect();
    let proof = (proof.filter(|proof| proof.len() <= MAX_PROOF_LINES))
        .ok_or_else(|| malformed("expected at most 63 proof lines, each a hash in base64"))?;
    // Leave room for the cosignature, or the stored checkpoint could not be read again.
    if note.len() > Checkpoint::MAX_BYTES - 1024 {
        return Err(malformed("the checkpoint is too long"));
    }
    Ok((old_size, proof, note.parse().map_err(|error: Error| malformed(&error.to_string()))?))
}
