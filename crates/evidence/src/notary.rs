//! A ledger with its keys: what signs checkpoints and bundles.

use crate::{
    Anchor, AnchorAudit, AnchorReport, Bundle, BundleOptions, Checkpoint, Error, Keyring,
    PublicKey, bundle, journal::Journal, leaf_of, tree::Tree,
};
use outlay_ledger::{Command, Ledger};
use std::path::Path;

/// Signs for one ledger, with the keys in one folder.
#[derive(Debug)]
pub struct Notary<'a> {
    ledger: &'a mut Ledger,
    keys_folder: &'a Path,
}

impl<'a> Notary<'a> {
    pub fn new(ledger: &'a mut Ledger, keys_folder: &'a Path) -> Self {
        Self { ledger, keys_folder }
    }

    /// The keys, which are made if there are none yet.
    pub fn keys(&mut self) -> Result<Keyring, Error> {
        if self.ledger.entries(0, 1)?.is_empty() {
            // The first command journals the policy file, and that entry gives the keys their name.
            self.ledger.execute(Command::Overview(Default::default()))?;
        }
        let (origin, _) = self.identity()?;
        Keyring::open_or_create(self.keys_folder, &origin)
    }

    /// Publishes a checkpoint of the whole journal. If the anchor shows that the journal has been
    /// cut or changed, the error is [`outlay_ledger::Code::Damaged`] and the anchor keeps what it has.
    pub fn publish(&mut self, anchor: &Anchor) -> Result<Checkpoint, Error> {
        let keys = self.keys()?;
        anchor.publish(&mut Tree::new(&self.journal()), &keys)
    }

    /// How the journal stands to the anchor's latest checkpoint. It is quick enough for a
    /// dashboard, because it trusts the cached tree: only an audit reads every entry.
    pub fn status(&mut self, anchor: &Anchor) -> Result<AnchorReport, Error> {
        let (origin, keys) = self.identity()?;
        anchor.status(&mut Tree::new(&self.journal()), &origin, &keys)
    }

    /// Reads the anchor, ready to be compared with every line of the journal.
    pub fn audit(&mut self, anchor: &Anchor) -> Result<AnchorAudit, Error> {
        let (origin, keys) = self.identity()?;
        Ok(anchor.audit(&origin, &keys))
    }

    /// Everything about one action, signed.
    pub fn bundle(&mut self, id: &str, options: &BundleOptions) -> Result<Bundle, Error> {
        let actions = bundle::gather(self.ledger, id, options)?;
        let keys = self.keys()?;
        bundle::seal(actions, &mut Tree::new(&self.journal()), &keys, options)
    }

    fn journal(&mut self) -> Journal<'_> {
        Journal((&mut *self.ledger).into())
    }

    /// The keys' name outlives the journal, so that a journal that was replaced is seen to diverge.
    fn identity(&mut self) -> Result<(String, Vec<PublicKey>), Error> {
        let keys = Keyring::public_keys(self.keys_folder)?;
        let origin = match keys.first() {
            Some(key) => key.name().into(),
            None => origin_of(self.ledger.entries(0, 1)?.pop().unwrap_or_default().1),
        };
        Ok((origin, keys))
    }
}

/// The origin that is given to the journal that begins with this line.
pub fn origin_of(first_line: impl AsRef<[u8]>) -> String {
    format!("outlay/{:.32}", leaf_of(first_line))
}
