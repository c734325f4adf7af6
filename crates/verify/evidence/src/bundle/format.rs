//! The file format of a bundle, and its signature.

use crate::{Keyring, PublicKey};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use outlay_core_types::{Digest, Domain, Json, Name};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt, str::FromStr};

const TAG: &str = "outlay/bundle/v1";
/// A part in format 2 leaves out a policy that another part of the file holds. Any other part is
/// written in the first format, which every release reads.
pub(super) const FORMAT: u64 = 2;
pub(super) const FIRST_FORMAT: u64 = 1;
/// Bounds the memory that a file of tiny values would take.
const MAX_COMMAS: usize = 2_000_000;

/// A bundle as it stands in a file. Reading one checks its shape alone; `outlay-verifier` does the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    /// What the signature covers, just as it was read.
    signed: Json,
    content: Content,
    digest: Digest,
    signature: Option<String>,
    pub(super) attached: BTreeMap<Digest, Self>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Content {
    pub(super) bundle: u64,
    pub(super) checkpoint: Option<String>,
    pub(super) entries: Vec<Proven>,
    pub(super) id: Name,
    pub(super) policies: Vec<Proven>,
    pub(super) signer: Option<PublicKey>,
    pub(super) upstream: BTreeMap<Name, Option<Digest>>,
}

/// A journal entry, with the proof that the bundle's checkpoint includes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Proven {
    /// The entry.
    pub entry: Json,
    /// The hashes that lead from it to the checkpoint's root.
    pub proof: Option<Vec<Digest>>,
}

/// Text that is not a bundle.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BundleError {
    /// It is some other file, a newer bundle, or beyond a limit.
    #[error("{0}")]
    Unreadable(String),
    /// It says that it is a bundle, but no outlay wrote it so.
    #[error("the bundle is malformed: {0}")]
    Malformed(String),
}

impl Bundle {
    /// The longest text that is read as a bundle.
    pub const MAX_BYTES: usize = 32 << 20;
    /// The one sealed value that no bundle opens, because it is another action's id.
    pub const NEVER_OPENED: &str = "owner";
    /// The most upstream bundles in one file.
    pub(crate) const MAX_ATTACHED: usize = 4096;

    /// The action's id.
    pub fn id(&self) -> &Name {
        &self.content.id
    }

    /// Covers all but the signature and the attached bundles, which it names by their digests.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The action's entries, in order.
    pub fn entries(&self) -> &[Proven] {
        &self.content.entries
    }

    /// Whether it leaves out a policy, because another bundle in the same file holds it.
    pub fn shares_policies(&self) -> bool {
        self.content.bundle > FIRST_FORMAT
    }

    /// The entries that hold the policies under which it was decided, but for those that it shares.
    pub fn policies(&self) -> &[Proven] {
        &self.content.policies
    }

    /// The text of the checkpoint to which the proofs lead.
    pub fn checkpoint(&self) -> Option<&str> {
        self.content.checkpoint.as_deref()
    }

    /// The key that it names. Anyone can make a key.
    pub fn signer(&self) -> Option<&PublicKey> {
        self.content.signer.as_ref()
    }

    /// Whether it carries a signature, good or bad.
    pub fn has_signature(&self) -> bool {
        self.signature.is_some()
    }

    /// Whether the key that it names has signed it.
    pub fn is_signed(&self) -> bool {
        let signature = self.signature.as_ref().and_then(|text| BASE64_STANDARD.decode(text).ok());
        (self.signer().filter(|key| !key.is_witness()).zip(signature))
            .is_some_and(|(key, signature)| key.verifies(&self.message(), &signature))
    }

    /// Each action that it builds on, with the digest of that one's bundle if it is attached.
    pub fn upstream(&self) -> &BTreeMap<Name, Option<Digest>> {
        &self.content.upstream
    }

    /// The bundles of every action upstream, at any depth, by the digests that the file states.
    pub fn attached(&self) -> &BTreeMap<Digest, Self> {
        &self.attached
    }

    pub(super) fn sign(content: &Content, keys: &Keyring) -> Result<Self, BundleError> {
        let mut bundle = Self::from_json(Json::encode(content).map_err(malformed)?)?;
        bundle.signature = Some(BASE64_STANDARD.encode(keys.secret().sign(&bundle.message())));
        Ok(bundle)
    }

    /// Refuses text that is beyond the limits, without parsing it.
    pub(super) fn check_size(text: &str) -> Result<(), BundleError> {
        let limit = if text.len() > Self::MAX_BYTES {
            format!("{} MiB", Self::MAX_BYTES >> 20)
        } else if text.bytes().filter(|byte| *byte == b',').count() > MAX_COMMAS {
            format!("{MAX_COMMAS} values")
        } else {
            return Ok(());
        };
        Err(BundleError::Unreadable(format!("a bundle holds at most {limit}")))
    }

    fn message(&self) -> String {
        format!("{TAG}\n{}\n", self.digest)
    }

    fn from_json(mut signed: Json) -> Result<Self, BundleError> {
        let signature = match take(&mut signed, "signature") {
            Some(Json::String(signature)) => Some(signature),
            Some(Json::Null) | None => None,
            Some(other) => return Err(malformed(format!("its signature is {}", other.kind()))),
        };
        let content: Content = signed.decode().map_err(malformed)?;
        if content.bundle > FORMAT {
            return Err(newer(content.bundle));
        }
        if content.bundle < FIRST_FORMAT {
            return Err(malformed(format!("a part of it is in format {}", content.bundle)));
        }
        let digest = Digest::of_json(Domain::new(TAG), &signed);
        Ok(Self { signed, content, digest, signature, attached: BTreeMap::new() })
    }

    fn to_json(&self) -> Json {
        let mut json = self.signed.clone();
        put(&mut json, "signature", self.signature.clone().into());
        json
    }
}

impl FromStr for Bundle {
    type Err = BundleError;

    fn from_str(text: &str) -> Result<Self, BundleError> {
        Self::check_size(text)?;
        let not_a_bundle = |cause| BundleError::Unreadable(format!("not a bundle: {cause}"));
        let mut json: Json = text.parse().map_err(|error| not_a_bundle(format!("{error}")))?;
        match json.get("bundle").and_then(|format| format.as_number()?.to_u64()) {
            None => return Err(not_a_bundle(r#"it lacks "bundle": 1"#.into())),
            Some(format) if format > FORMAT => return Err(newer(format)),
            Some(_) => {}
        }
        let Some(Json::Object(attached)) = take(&mut json, "attached") else {
            return Err(malformed("`attached` is not a mapping"));
        };
        if attached.len() > Self::MAX_ATTACHED {
            let limit = format!("a bundle has at most {} others attached", Self::MAX_ATTACHED);
            return Err(BundleError::Unreadable(limit));
        }
        let read = |(digest, json): (String, Json)| {
            Ok((digest.parse().map_err(malformed)?, Self::from_json(json)?))
        };
        let attached = attached.into_iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self { attached, ..Self::from_json(json)? })
    }
}

/// The file's text, indented for people.
impl fmt::Display for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let attached =
            self.attached.iter().map(|(digest, one)| (digest.to_string(), one.to_json()));
        let mut json = self.to_json();
        put(&mut json, "attached", Json::object(attached));
        writeln!(f, "{json:#}")
    }
}

fn newer(format: u64) -> BundleError {
    BundleError::Unreadable(format!(
        "the bundle is in format {format}, and this outlay reads format {FORMAT}: upgrade outlay"
    ))
}

fn malformed(cause: impl fmt::Display) -> BundleError {
    BundleError::Malformed(cause.to_string())
}

fn take(object: &mut Json, key: &str) -> Option<Json> {
    object.as_object_mut()?.remove(key)
}

fn put(object: &mut Json, key: &str, value: Json) {
    if let Some(members) = object.as_object_mut() {
        members.insert(key.into(), value);
    }
}
