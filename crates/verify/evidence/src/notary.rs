//! A ledger with its keys: what signs checkpoints and bundles.

use crate::{
    Anchor, AnchorReport, Bundle, BundleOptions, Checkpoint, Error, Keyring, bundle,
    journal::Journal, tree::Tree,
};
use outlay_ledger::Ledger;
use std::path::Path;

/// Signs for one ledger, with the keys in one folder.
#[derive(Debug)]
pub struct Notary<'a> {
    ledger: &'a mut Ledger,
    keys_folder: &'a Path,
}

impl<'a> Notary<'a> {
    /// A notary for this ledger, which signs with the keys in this folder.
    pub fn new(ledger: &'a mut Ledger, keys_folder: &'a Path) -> Self {
        Self { ledger, keys_folder }
    }

    /// The keys, which are made if there never were any.
    pub fn keys(&mut self) -> Result<Keyring, Error> {
        Keyring::open_or_create(self.keys_folder)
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
        let keys = Keyring::public_keys(self.keys_folder)?;
        anchor.status(&mut Tree::new(&self.journal()), &keys)
    }

    /// Everything about one action, signed.
    pub fn bundle(&mut self, id: &str, options: &BundleOptions) -> Result<Bundle, Error> {
        let actions = bundle::gather(self.ledger, id, options)?;
        let keys = self.keys()?;
        bundle::seal(actions, &mut Tree::new(&self.journal()), &keys, options)
    }

    /// Fills the cache of the journal's tree, so that checkpoints and proofs of later entries need
    /// none of the present ones. It is called before those are archived.
    pub fn prepare_proofs(&mut self) -> Result<(), Error> {
        let journal = self.journal();
        let mut tree = Tree::new(&journal);
        tree.head(tree.size()?).map(drop)
    }

    fn journal(&mut self) -> Journal<'_> {
        Journal((&mut *self.ledger).into())
    }
}
