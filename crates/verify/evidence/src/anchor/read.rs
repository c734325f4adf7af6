//! Reads what an anchor attests, and reports how a journal stands to it.

use super::{Anchor, Place, client, folder};
use crate::{
    AnchorState, Checkpoint, Comparison, Error, PublicKey, TreeHead, compare::AnchorCheck,
};
use outlay_audit::Entry;
use serde::Serialize;

/// How a journal stands to one anchor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AnchorReport {
    /// Where the anchor is.
    pub at: String,
    /// How the journal compares with the anchor.
    pub state: AnchorState,
    /// The size of the largest tree that the anchor attests.
    pub attested: u64,
    /// How many of the journal's entries no matching tree covers.
    pub unattested: u64,
    /// A sentence for people.
    pub detail: String,
}

/// Compares a journal with an anchor while the journal is streamed.
#[derive(Debug)]
pub struct AnchorAudit {
    anchor: Anchor,
    check: AnchorCheck,
    doubt: Option<Error>,
    unchecked_signatures: bool,
}

impl AnchorAudit {
    /// Takes the next entry that can be read.
    pub fn push(&mut self, entry: &Entry<'_>) {
        self.check.push(Some(entry));
    }

    /// `entries` counts the journal's lines, those that could not be read too.
    pub fn finish(mut self, entries: u64) -> AnchorReport {
        (self.check.size()..entries).for_each(|_| self.check.push(None));
        let mut report = self.anchor.report(self.check.finish(), self.doubt);
        if self.unchecked_signatures && report.state == AnchorState::Consistent {
            report.detail += "; no key was given, so its signatures were not checked";
        }
        report
    }
}

/// Which of a folder's checkpoints to read. A witness keeps only its latest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Latest,
    All,
}

impl Anchor {
    /// Reads all that the anchor attests. Call it before reading a journal that is still growing.
    ///
    /// One of the journal's `keys` must have signed each checkpoint. With no key, a folder is
    /// taken on trust, and a witness cannot be asked.
    pub fn audit(&self, keys: &[PublicKey]) -> AnchorAudit {
        let (heads, doubt) = self.read(keys, Depth::All);
        let check = AnchorCheck::new(heads);
        AnchorAudit { anchor: self.clone(), check, doubt, unchecked_signatures: keys.is_empty() }
    }

    /// The heads that it holds, newest first, and any reason why they cannot confirm the journal.
    pub(super) fn read(&self, keys: &[PublicKey], depth: Depth) -> (Vec<TreeHead>, Option<Error>) {
        let (mut heads, mut doubt) = (Vec::new(), None);
        // One bad checkpoint must not hide what the others show.
        let mut take = |checkpoint: Result<Checkpoint, Error>| {
            let checkpoint = checkpoint?;
            self.require_cosignature(&checkpoint)?;
            let is_signed = keys.is_empty() || keys.iter().any(|key| checkpoint.is_signed_by(key));
            // Another origin's head stays in, so that a journal that was replaced whole diverges.
            if is_signed || keys.iter().all(|key| key.name() != checkpoint.origin()) {
                heads.push(checkpoint.head());
            }
            let size = checkpoint.head().size;
            is_signed.then_some(()).ok_or_else(|| {
                Error::invalid(format!(
                    "none of this journal's keys signed its checkpoint of size {size}"
                ))
            })
        };
        let mut visit = |checkpoint| doubt = doubt.take().or(take(checkpoint).err());
        match (&self.0, keys.first()) {
            (Place::Folder(path), _) => match folder::sizes(path) {
                Ok(sizes) => (sizes.into_iter().rev())
                    .take(if depth == Depth::All { usize::MAX } else { 1 })
                    .for_each(|size| visit(folder::read(path, size))),
                Err(error) => visit(Err(error)),
            },
            (Place::Witness { url, .. }, Some(key)) => {
                client::latest(url, key.name()).transpose().into_iter().for_each(visit);
            }
            (Place::Witness { .. }, None) => {
                visit(Err(Error::invalid(
                    "a witness finds a journal by its public key, and none was given",
                )));
            }
        }
        (heads, doubt)
    }

    pub(super) fn require_cosignature(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        match &self.0 {
            Place::Witness { url, key: Some(key) } if !checkpoint.is_signed_by(key) => {
                Err(Error::invalid(format!("the answer of {url} is not cosigned by {key}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn report(&self, mut comparison: Comparison, doubt: Option<Error>) -> AnchorReport {
        if doubt.is_some() && comparison.state == AnchorState::Consistent {
            comparison = Comparison::new(comparison.attested + comparison.unattested, 0, 0, false);
        }
        let Comparison { state, attested, unattested } = comparison;
        let detail = match (state, doubt) {
            (AnchorState::Unknown, Some(cause)) => format!("the anchor cannot be used: {cause}"),
            (AnchorState::Unknown, _) => "the anchor holds no checkpoint of this journal".into(),
            (AnchorState::Consistent, _) => {
                format!("the anchor attests the journal up to size {attested}")
            }
            (AnchorState::Truncated, _) => {
                format!("the anchor attests size {attested}, and the journal is shorter")
            }
            (AnchorState::Diverged, _) => format!(
                "the journal differs from the one of size {attested} that the anchor attests"
            ),
        };
        AnchorReport { at: self.to_string(), state, attested, unattested, detail }
    }
}
