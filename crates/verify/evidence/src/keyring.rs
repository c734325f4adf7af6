//! The file that holds a signer's keys, past and present.

use crate::{
    Checkpoint, Error, PublicKey, TreeHead,
    files::{self, Readers},
    key::{Role, SecretKey, random},
};
use outlay_core_types::Json;
use serde::{Deserialize, Serialize};
use std::{
    fmt,
    path::{Path, PathBuf},
};

const FILE: &str = "keys.json";
/// What `init` leaves in a state directory once it has made the keys there.
const MADE_MARKER: &str = ".gitignore";
const FORMAT: u64 = 1;
const MAX_FILE_BYTES: usize = 1 << 20;
/// Readers of notes need accept only 16 signatures, and witnesses add theirs.
const MAX_SIGNING: usize = 8;

/// A signer's keys. They share one name, which is the origin of its checkpoints.
#[derive(Clone)]
pub struct Keyring {
    path: PathBuf,
    current: SecretKey,
    previous: Vec<SecretKey>,
    retired: Vec<PublicKey>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    current: String,
    previous: Vec<String>,
    retired: Vec<PublicKey>,
    v: u64,
}

impl Keyring {
    /// Opens the keys in a folder. If it has never had any, makes one with a random name.
    ///
    /// A state directory whose keys are lost is refused: its anchors and auditors know the old key.
    pub fn open_or_create(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE);
        if folder.join(MADE_MARKER).exists()
            && !path.try_exists().map_err(files::failed_at(&path))?
        {
            let advice = "the signing keys are gone: put the file back from a backup, or run \
                          `outlay key new` and give the new key to your witnesses and auditors";
            return Err(files::invalid(&path, advice));
        }
        Self::open_or_replace(folder)
    }

    /// Opens the keys in a folder. If it has none, makes one even if earlier ones have been lost.
    pub fn open_or_replace(folder: &Path) -> Result<Self, Error> {
        let name = format!("outlay/{:032x}", u128::from_be_bytes(random()?));
        Self::open_as(folder, &name, Role::Log)
    }

    /// Every public key that a folder's keyring has held, newest first. None if it has no keyring.
    pub fn public_keys(folder: &Path) -> Result<Vec<PublicKey>, Error> {
        let Some(ring) = Self::read(&folder.join(FILE))? else { return Ok(Vec::new()) };
        Ok([ring.current()]
            .into_iter()
            .chain(ring.previous())
            .chain(ring.retired())
            .cloned()
            .collect())
    }

    /// The key that signs bundles and checkpoints.
    pub fn current(&self) -> &PublicKey {
        self.current.public()
    }

    /// Keys that still sign checkpoints, for witnesses that do not know the current one yet.
    pub fn previous(&self) -> impl Iterator<Item = &PublicKey> {
        self.previous.iter().map(SecretKey::public)
    }

    /// Keys whose secrets are erased. They check what they once signed.
    pub fn retired(&self) -> impl Iterator<Item = &PublicKey> {
        self.retired.iter()
    }

    /// Makes a new current key. The one that it replaces signs checkpoints until it is retired.
    pub fn rotate(&mut self) -> Result<(), Error> {
        self.change(|ring| {
            if ring.previous.len() + 1 >= MAX_SIGNING {
                return Err(Error::invalid(format!(
                    "{MAX_SIGNING} keys already sign checkpoints: run `outlay key retire` first"
                )));
            }
            let fresh = SecretKey::generate(ring.current().name(), Role::Log)?;
            ring.previous.insert(0, std::mem::replace(&mut ring.current, fresh));
            Ok(())
        })
    }

    /// Erases the secret of every key but the current one.
    pub fn retire(&mut self) -> Result<(), Error> {
        self.change(|ring| {
            ring.retired.splice(..0, ring.previous.drain(..).map(|key| key.public().clone()));
            Ok(())
        })
    }

    /// Signs a tree head with the current key and the previous ones.
    pub(crate) fn checkpoint(&self, head: TreeHead) -> Checkpoint {
        let mut checkpoint = Checkpoint::unsigned(self.current().name(), head);
        [&self.current].into_iter().chain(&self.previous).for_each(|key| checkpoint.sign(key));
        checkpoint
    }

    pub(crate) fn secret(&self) -> &SecretKey {
        &self.current
    }

    pub(crate) fn open_as(folder: &Path, name: &str, role: Role) -> Result<Self, Error> {
        let path = folder.join(FILE);
        if !path.try_exists().map_err(files::failed_at(&path))? {
            let current = SecretKey::generate(name, role)?;
            let ring = Self { path: path.clone(), current, previous: vec![], retired: vec![] };
            // Whoever loses a race to make the first key reads the winner's.
            files::create(&path, &ring.to_text()?, Readers::Owner)?;
        }
        let ring = Self::read_to_sign(&path)?;
        if ring.current().is_witness() != (role == Role::Witness) {
            let problem = "a witness and a journal cannot share their keys: use another folder";
            return Err(files::invalid(&path, problem));
        }
        Ok(ring)
    }

    fn change(&mut self, edit: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let lock = files::lock_file(&self.path.with_extension("lock"))?;
        lock.lock().map_err(files::failed_at(&self.path))?;
        let mut ring = Self::read_to_sign(&self.path)?;
        edit(&mut ring)?;
        files::replace(&self.path, &ring.to_text()?, Readers::Owner)?;
        *self = ring;
        Ok(())
    }

    fn read_to_sign(path: &Path) -> Result<Self, Error> {
        files::require_private(path)?;
        Self::read(path)?.ok_or_else(|| files::invalid(path, "the keys are gone"))
    }

    fn read(path: &Path) -> Result<Option<Self>, Error> {
        let text = files::read(path, MAX_FILE_BYTES)?;
        text.map(|text| Self::parse(path, &text).map_err(|error| files::invalid(path, error)))
            .transpose()
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let json: Json = text.parse().map_err(Error::invalid)?;
        if let Some(v) = json.get("v").filter(|v| **v != Json::from(FORMAT)) {
            return Err(Error::invalid(format!(
                "the keys are in format {v}, and this outlay reads format {FORMAT}"
            )));
        }
        // The cause is left out, since it could quote a secret.
        let stored: Stored = json.decode().map_err(|_| Error::invalid("not a file of keys"))?;
        Ok(Self {
            path: path.into(),
            current: SecretKey::parse(&stored.current)?,
            previous: stored
                .previous
                .iter()
                .map(|key| SecretKey::parse(key))
                .collect::<Result<_, _>>()?,
            retired: stored.retired,
        })
    }

    fn to_text(&self) -> Result<String, Error> {
        let stored = Stored {
            current: self.current.reveal(),
            previous: self.previous.iter().map(SecretKey::reveal).collect(),
            retired: self.retired.clone(),
            v: FORMAT,
        };
        let json = Json::encode(&stored).map_err(Error::invalid)?;
        Ok(format!("{json:#}\n"))
    }
}

impl fmt::Debug for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Keyring({})", self.current())
    }
}
