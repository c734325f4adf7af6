//! The built binary, as its users run it.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod analyze;
mod anchors;
mod bundles;
mod damage;
mod docs;
#[cfg(unix)]
mod exec;
mod first_use;
mod hook;
mod import;
#[cfg(all(feature = "postgres", feature = "server"))]
mod mishaps;
mod policy_files;
mod postgres;
mod races;
mod reconcile;
mod red_team;
mod replay;
mod report;
mod semantics;
#[cfg(all(unix, feature = "server"))]
mod server;
mod support;
