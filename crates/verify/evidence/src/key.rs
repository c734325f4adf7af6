//! Ed25519 keys, named and written as C2SP signed notes have them.

use crate::Error;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use outlay_core_types::Digest;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use std::{fmt, str::FromStr};

/// What a key signs. The number is its C2SP signature type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Log = 1,
    Witness = 4,
}

/// A public key, written `NAME+ID+KEY`.
#[derive(Clone, PartialEq, Eq)]
pub struct PublicKey {
    name: String,
    role: Role,
    bytes: [u8; 32],
}

impl PublicKey {
    /// For a journal's key, the origin of its checkpoints.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is a witness's key rather than a journal's.
    pub fn is_witness(&self) -> bool {
        self.role == Role::Witness
    }

    pub(crate) fn id(&self) -> [u8; 4] {
        let digest =
            Digest::untagged(&[self.name.as_bytes(), &[b'\n', self.role as u8], &self.bytes]);
        let [a, b, c, d, ..] = *digest.as_bytes();
        [a, b, c, d]
    }

    pub(crate) fn verifies(&self, message: &str, signature: &[u8]) -> bool {
        let check = || {
            let signature = Signature::from_slice(signature)?;
            VerifyingKey::from_bytes(&self.bytes)?.verify_strict(message.as_bytes(), &signature)
        };
        check().is_ok()
    }

    fn spell(&self, bytes: &[u8; 32]) -> String {
        let key = BASE64_STANDARD.encode([&[self.role as u8], bytes.as_slice()].concat());
        format!("{}+{:08x}+{key}", self.name, u32::from_be_bytes(self.id()))
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.trim_start().starts_with(SECRET_PREFIX) {
            return Err(Error::invalid("this is a secret key: give the public one"));
        }
        let (name, role, bytes) = split(text.trim())?;
        let key = Self { name: name.into(), role, bytes };
        if key.to_string() != text.trim() {
            return Err(Error::invalid("the key's id does not fit its name and bytes"));
        }
        Ok(key)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spell(&self.bytes))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for PublicKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for PublicKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

const SECRET_PREFIX: &str = "PRIVATE+KEY+";
const MAX_NAME_BYTES: usize = 255;

/// A key that signs.
#[derive(Clone)]
pub(crate) struct SecretKey {
    public: PublicKey,
    secret: SigningKey,
}

impl SecretKey {
    pub(crate) fn generate(name: &str, role: Role) -> Result<Self, Error> {
        check_name(name)?;
        Ok(Self::from_seed(name, role, &random()?))
    }

    pub(crate) fn from_seed(name: &str, role: Role, seed: &[u8; 32]) -> Self {
        let secret = SigningKey::from_bytes(seed);
        let bytes = secret.verifying_key().to_bytes();
        Self { public: PublicKey { name: name.into(), role, bytes }, secret }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let (name, role, seed) = split(text.strip_prefix(SECRET_PREFIX).unwrap_or_default())?;
        Ok(Self::from_seed(name, role, &seed))
    }

    pub(crate) fn reveal(&self) -> String {
        format!("{SECRET_PREFIX}{}", self.public.spell(&self.secret.to_bytes()))
    }

    pub(crate) fn public(&self) -> &PublicKey {
        &self.public
    }

    pub(crate) fn sign(&self, message: &str) -> [u8; 64] {
        self.secret.sign(message.as_bytes()).to_bytes()
    }
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::unavailable(format!("no random bytes for a key: {cause}")))?;
    Ok(bytes)
}

pub(crate) fn check_name(name: &str) -> Result<(), Error> {
    let forbidden = |c: char| c == '+' || c.is_whitespace() || c.is_control();
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(forbidden) {
        return Err(Error::invalid(format!(
            "a key's name has 1 to {MAX_NAME_BYTES} bytes, with no space and no plus sign"
        )));
    }
    Ok(())
}

fn split(text: &str) -> Result<(&str, Role, [u8; 32]), Error> {
    let malformed = || Error::invalid("expected a key written NAME+ID+KEY, as `outlay key` shows");
    let (name, rest) = text.split_once('+').ok_or_else(malformed)?;
    let (_id, key) = rest.split_once('+').ok_or_else(malformed)?;
    check_name(name)?;
    let key = BASE64_STANDARD.decode(key).map_err(|_| malformed())?;
    let (role, bytes) = match key.split_first().ok_or_else(malformed)? {
        (1, bytes) => (Role::Log, bytes),
        (4, bytes) => (Role::Witness, bytes),
        (other, _) => {
            return Err(Error::invalid(format!(
                "the key is of type {other}, and outlay reads Ed25519 keys (types 1 and 4)"
            )));
        }
    };
    Ok((name, role, bytes.try_into().map_err(|_| malformed())?))
}
