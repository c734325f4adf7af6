//! Each command's flags, and what it does with them. None decides anything.

pub(crate) mod action;
pub(crate) mod aegs;
pub(crate) mod agents;
pub(crate) mod analyze;
pub(crate) mod anchor;
pub(crate) mod audit;
pub(crate) mod backup;
pub(crate) mod batch;
pub(crate) mod bundle;
#[cfg(feature = "wasm")]
pub(crate) mod check_engine;
mod coverage;
pub(crate) mod effects;
pub(crate) mod exec;
pub(crate) mod exported;
mod files;
#[cfg(feature = "server")]
mod forgetting;
pub(crate) mod grants;
pub(crate) mod hook;
pub(crate) mod import;
pub(crate) mod journal;
pub(crate) mod key;
pub(crate) mod listing;
pub(crate) mod mcp;
pub(crate) mod migrate;
mod pairs;
pub(crate) mod policy;
#[cfg(feature = "server")]
pub(crate) mod prices;
pub(crate) mod replay;
pub(crate) mod report;
pub(crate) mod request;
pub(crate) mod retention;
mod secrets;
#[cfg(feature = "server")]
pub(crate) mod serve;
pub(crate) mod setup;
pub(crate) mod simulate;
pub(crate) mod tesoro;
#[cfg(feature = "server")]
pub(crate) mod token;
pub(crate) mod verify;
pub(crate) mod witness;
