//! Runs an engine that is a WebAssembly module.
//!
//! A module is as pure as a built-in engine. It imports nothing and has no floats, each decision
//! gets a fresh instance, and its work is bounded by counted fuel and memory, never by time. So it
//! decides the same way on every machine, and that includes failing: a trap, a loop or an answer
//! that makes no sense refuses the action.

mod engine;
mod machine;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use outlay_core_types::{Digest, Engine};
use std::sync::{Arc, Mutex, PoisonError};

/// The code of the finding with which a module's failure refuses an action.
pub const FAILED: &str = "engine-failed";

const MAX_MODULE_BYTES: usize = 4 << 20;
/// A policy is compiled more than once in a process, so the last few modules are kept.
const KEPT_MODULES: usize = 8;

type Loaded = (Digest, Arc<dyn Engine>);

/// Compiles a module, and gives the SHA-256 of its bytes with the engine in it.
pub fn load(bytes: &[u8]) -> Result<Loaded, String> {
    static KEPT: Mutex<Vec<Loaded>> = Mutex::new(Vec::new());
    if bytes.len() > MAX_MODULE_BYTES {
        return Err(format!(
            "a module is at most {} MiB: build it with --release",
            MAX_MODULE_BYTES >> 20
        ));
    }
    let (digest, kept) =
        (Digest::untagged(&[bytes]), || KEPT.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some(known) = kept().iter().find(|(known, _)| *known == digest) {
        return Ok(known.clone());
    }
    let loaded: Loaded =
        (digest, Arc::new(engine::Module::new(machine::Program::compile(bytes)?)?));
    let mut kept = kept();
    kept.truncate(KEPT_MODULES - 1);
    kept.insert(0, loaded.clone());
    Ok(loaded)
}

/// The same for a module as a policy holds it. Give this to `Builder::modules` in `outlay-governor`.
pub fn load_base64(code: &str) -> Result<Loaded, String> {
    load(
        &BASE64_STANDARD
            .decode(code)
            .map_err(|error| format!("the module is not base64: {error}"))?,
    )
}
