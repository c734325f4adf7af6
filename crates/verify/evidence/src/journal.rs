//! A ledger's journal as the leaves of a tree.

use crate::{Error, tree::Source};
use outlay_audit::Entry;
use outlay_core_types::Digest;
use outlay_ledger::{Ledger, needs_archive, store::Access};
use std::{cell::RefCell, ops::Range};

pub(crate) struct Journal<'a>(pub(crate) RefCell<&'a mut Ledger>);

impl Source for Journal<'_> {
    fn size(&self) -> Result<u64, Error> {
        Ok(self.0.borrow_mut().head()?.entries)
    }

    /// Nothing that is seen to be broken gets signed.
    fn hashes(&self, range: Range<u64>) -> Result<Vec<Digest>, Error> {
        let wanted = usize::try_from(range.end - range.start).map_err(Error::invalid)?;
        let mut lines = Vec::new().into_iter();
        let mut hashes: Vec<Digest> = Vec::with_capacity(wanted);
        for seq in range {
            if lines.len() == 0 {
                let mut ledger = self.0.borrow_mut();
                lines = match ledger.page(seq, wanted - hashes.len()) {
                    // The ledger keeps the hashes that a proof about its own entries needs.
                    Err(away) if needs_archive(&away) => {
                        hashes.push(ledger.archived_hash(seq)?.ok_or(away)?);
                        continue;
                    }
                    page => page?.into_iter(),
                };
            }
            let line = lines.next().map(|(_, line)| line).unwrap_or_default();
            let follows = |entry: &Entry<'_>| {
                entry.seq() == seq && hashes.last().is_none_or(|last| entry.prev() == Some(*last))
            };
            let entry = Entry::parse(&line).ok().filter(is_sound).filter(follows);
            let broken = || Error::damaged(format!("entry {seq} is missing or has been changed"));
            hashes.push(entry.ok_or_else(broken)?.hash());
        }
        Ok(hashes)
    }

    fn cached(&self, key: Digest) -> Option<Digest> {
        let root = self.0.borrow_mut().side(Access::Read, |side| side.get(&row(key))).ok()??;
        Some(Digest::from_bytes(root.try_into().ok()?))
    }

    fn cache(&self, roots: &[(Digest, Digest)]) {
        let _ = self.0.borrow_mut().side(Access::Write, |side| {
            roots.iter().try_for_each(|(key, root)| side.put(&row(*key), root.as_bytes()))
        });
    }
}

/// Whether its hash and every commitment hold.
pub(crate) fn is_sound(entry: &Entry<'_>) -> bool {
    entry.hash_matches() && entry.broken_openings().next().is_none()
}

fn row(key: Digest) -> String {
    format!("subtree/{key}")
}
