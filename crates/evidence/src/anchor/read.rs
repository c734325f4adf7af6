//! Reads what an anchor attests, and reports how a journal stands to it.

use super::{Anchor, Place, client, folder};
use crate::{AnchorCheck, AnchorState, Checkpoint, Comparison, Error, PublicKey, TreeHead};
use serde::Serialize;

/// How a journal stands to one anchor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AnchorReport {
    /// Where the anchor is.
    pub at: String,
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
    unreadable: Option<Error>,
    unchecked_signatures: bool,
}

impl AnchorAudit {
    /// Takes the journal's next line.
    pub fn push(&mut self, line: impl AsRef<[u8]>) {
        self.check.push(line);
    }

    pub fn finish(self) -> AnchorReport {
        let mut report = self.anchor.report(self.check.finish(), self.unreadable);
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
    /// Reads all that the anchor attests about `origin`. Call it before reading a journal that is
    /// still growing. If `keys` has any, one of them must have signed each checkpoint.
    pub fn audit(&self, origin: &str, keys: &[PublicKey]) -> AnchorAudit {
        let (heads, unreadable) = match self.heads(origin, keys, Depth::All) {
            Ok(heads) => (heads, None),
            Err(error) => (Vec::new(), Some(error)),
        };
        let check = AnchorCheck::new(heads);
        AnchorAudit {
            anchor: self.clone(),
            check,
            unreadable,
            unchecked_signatures: keys.is_empty(),
        }
    }

    pub(super) fn heads(
        &self,
        origin: &str,
        keys: &[PublicKey],
        depth: Depth,
    ) -> Result<Vec<TreeHead>, Error> {
        let accept = |checkpoint: Checkpoint| {
            self.require_cosignature(&checkpoint)?;
            // A checkpoint of another origin stays in: a journal that was replaced has diverged.
            let is_ours = checkpoint.origin() == origin;
            if is_ours && !keys.is_empty() && !keys.iter().any(|key| checkpoint.is_signed_by(key)) {
                let size = checkpoint.head().size;
                return Err(Error::invalid(format!(
                    "none of this journal's keys signed its checkpoint of size {size}"
                )));
            }
            Ok(checkpoint.head())
        };
        match &self.0 {
            Place::Folder(path) => {
                let newest_first = folder::sizes(path)?.into_iter().rev();
                let wanted = newest_first.take(if depth == Depth::All { usize::MAX } else { 1 });
                wanted.map(|size| accept(folder::read(path, size)?)).collect()
            }
            Place::Witness { url, .. } => {
                client::latest(url, origin)?.into_iter().map(accept).collect()
            }
        }
    }

    pub(super) fn require_cosignature(&self, checkpoint: &Checkpoint) -> Result<(), Error> {
        match &self.0 {
            Place::Witness { url, key: Some(key) } if !checkpoint.is_signed_by(key) => {
                Err(Error::invalid(format!("the answer of {url} is not cosigned by {key}")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn report(&self, comparison: Comparison, unreadable: Option<Error>) -> AnchorReport {
        let Comparison { state, attested, unattested } = comparison;
        let detail = match (state, unreadable) {
            (_, Some(cause)) => format!("the anchor cannot be read: {cause}"),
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
