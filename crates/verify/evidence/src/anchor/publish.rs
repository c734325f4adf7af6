//! Publishes a checkpoint, unless it would contradict what the anchor holds.

use super::{
    Anchor, AnchorReport, Place,
    client::{self, Answer},
    folder,
    read::Depth,
};
use crate::{
    AnchorState, Checkpoint, Comparison, Error, Keyring, PublicKey, TreeHead, files, tree::Tree,
};
use outlay_ledger::Code;
use std::path::Path;

/// How often to start again when someone else publishes at the same moment.
const ATTEMPTS: usize = 8;

impl Anchor {
    pub(crate) fn publish(&self, tree: &mut Tree<'_>, keys: &Keyring) -> Result<Checkpoint, Error> {
        match &self.0 {
            Place::Folder(path) => self.publish_to_folder(path, tree, keys),
            Place::Witness { url, .. } => self.publish_to_witness(url, tree, keys),
        }
    }

    /// Compares the latest checkpoint with the journal's cached tree, without reading the journal.
    pub(crate) fn status(
        &self,
        tree: &mut Tree<'_>,
        keys: &[PublicKey],
    ) -> Result<AnchorReport, Error> {
        let (heads, doubt) = self.read(keys, Depth::Latest);
        Ok(self.report(compare_with(tree, heads.first())?, doubt))
    }

    fn publish_to_folder(
        &self,
        path: &Path,
        tree: &mut Tree<'_>,
        keys: &Keyring,
    ) -> Result<Checkpoint, Error> {
        std::fs::create_dir_all(path).map_err(files::failed_at(path))?;
        for _ in 0..ATTEMPTS {
            let latest =
                folder::sizes(path)?.pop().map(|size| folder::read(path, size)).transpose()?;
            if let Some(latest) = latest {
                if latest.origin() != keys.current().name() {
                    return Err(Error::new(
                        Code::Damaged,
                        format!(
                            "{self} anchors another journal, {}: each needs a folder of its own",
                            latest.origin()
                        ),
                    ));
                }
                let comparison = compare_with(tree, Some(&latest.head()))?;
                match comparison.state {
                    AnchorState::Truncated | AnchorState::Diverged => {
                        return Err(self.refusal(comparison));
                    }
                    _ if comparison.unattested == 0 => return Ok(latest),
                    _ => {}
                }
            }
            let checkpoint = keys.checkpoint(tree.head(tree.size()?)?);
            if folder::write(path, &checkpoint)? {
                return Ok(checkpoint);
            }
        }
        Err(self.busy())
    }

    fn publish_to_witness(
        &self,
        url: &str,
        tree: &mut Tree<'_>,
        keys: &Keyring,
    ) -> Result<Checkpoint, Error> {
        let mut old_size = 0;
        for _ in 0..ATTEMPTS {
            let size = tree.size()?;
            if old_size > size {
                return Err(self.refusal(Comparison::new(size, old_size, 0, false)));
            }
            let (proof, head) = (tree.consistency_proof(old_size, size)?, tree.head(size)?);
            let checkpoint = keys.checkpoint(head);
            match client::add_checkpoint(url, old_size, &proof, &checkpoint, keys.current())? {
                Answer::Cosigned(cosigned) => {
                    return self.require_cosignature(&cosigned).map(|()| cosigned);
                }
                Answer::Conflict(known) if known != old_size => old_size = known,
                _ if old_size == 0 => {
                    return Err(Error::unavailable(format!("{url} refuses a first checkpoint")));
                }
                _ => return Err(self.refusal(Comparison::new(size, old_size, 0, true))),
            }
        }
        Err(self.busy())
    }

    fn refusal(&self, comparison: Comparison) -> Error {
        let AnchorReport { state, detail, .. } = self.report(comparison, None);
        Error::new(Code::Damaged, format!("nothing was published to {self}: {state}: {detail}"))
    }

    fn busy(&self) -> Error {
        Error::unavailable(format!("{self} changed during each of {ATTEMPTS} attempts to publish"))
    }
}

fn compare_with(tree: &mut Tree<'_>, attested: Option<&TreeHead>) -> Result<Comparison, Error> {
    let entries = tree.size()?;
    Ok(match attested {
        None => Comparison::new(entries, 0, 0, false),
        Some(head) if head.size > entries => Comparison::new(entries, head.size, 0, false),
        Some(head) if tree.head(head.size)? != *head => {
            Comparison::new(entries, head.size, 0, true)
        }
        Some(head) => Comparison::new(entries, head.size, head.size, false),
    })
}
