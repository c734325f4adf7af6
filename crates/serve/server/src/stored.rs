//! Rows of the side table: JSON, with the version of its format.

use outlay::Error;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    value: T,
}

pub(crate) fn encode(version: u32, value: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(&Versioned { version, value }).map_err(Error::invalid)
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, known: u32, row: &[u8]) -> Result<T, Error> {
    let damaged = |error| Error::damaged(format!("{what} cannot be read: {error}"));
    match serde_json::from_slice::<Versioned<()>>(row).map_err(damaged)?.version {
        version if (1..=known).contains(&version) => serde_json::from_slice(row).map_err(damaged),
        version => Err(Error::unavailable(format!(
            "{what} is stored in version {version}, and this outlay reads version {known}"
        ))),
    }
}
