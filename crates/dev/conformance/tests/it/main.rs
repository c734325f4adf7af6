//! Records, the runner and our own vectors.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod records;
mod suite;
mod vectors;

use std::path::PathBuf;

/// The standard's own files, where they are at hand.
fn suite() -> Option<PathBuf> {
    std::env::var_os("OUTLAY_SHARED").map(|shared| PathBuf::from(shared).join("aegs"))
}
