//! The ledger: commands in, journal entries and outcomes out.
//!
//! The journal is the only truth. A command is first *planned*, which reads the state and gives an
//! entry or an error, and the entry is then *projected* onto counters, holds, queues and
//! registries. An audit runs the same two steps over a stored journal.
//!
//! ```
//! use outlay_core_types::Request;
//! use outlay_ledger::{Command, Ledger, MemoryStore, State};
//!
//! let mut ledger = Ledger::new(MemoryStore::default());
//! let policy = r#"{"version": 1, "name": "demo", "rules": [{"id": "all", "when": {}, "then": "APPROVE"}]}"#;
//! ledger.execute(Command::apply(policy.parse()?))?;
//!
//! let held = ledger.execute(Request::new().id("a").amount("4").into())?.into_action()?;
//! assert!(held.proceed);
//! let settled = ledger.execute(Command::settle("a", Some("1.5".parse()?)))?.into_action()?;
//! assert_eq!(settled.state, Some(State::Settled));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod arguments;
mod audit;
mod budgets;
mod clock;
pub mod effects;
pub mod entry;
mod erase;
mod excerpts;
mod ledger;
mod memory;
mod parallel;
mod plan;
mod policies;
mod preview;
mod query;
mod random;
mod recorded;
mod reissue;
mod respond;
mod scan;
mod seen;
mod session;
mod side;
mod state;
pub mod store;
mod trail;
mod upkeep;

pub use archive::{Archived, needs_archive};
pub use audit::{Audit, Auditor, Shorter, Underived};
pub use clock::{Clock, ScriptedClock, SystemClock};
pub use erase::{Erase, Erasure};
pub use ledger::Ledger;
pub use memory::MemoryStore;
pub use outlay_protocol::{
    ActionOutcome, Authority, Code, Command, Error, Outcome, Permit, State, command, view,
};
pub use parallel::in_parallel;
pub use policies::PolicySource;
pub use recorded::Recorded;
pub use side::SideTable;
pub use state::Course;
pub use store::Store;
pub use trail::{Projection, Trail};
pub use upkeep::Preparation;

/// A builder of governors that runs WebAssembly engines too, if the feature `wasm` is on.
pub fn governor_builder() -> outlay_governor::Builder {
    let builder = outlay_governor::Governor::builder();
    #[cfg(feature = "wasm")]
    let builder = builder.modules(outlay_wasm::load_base64);
    builder
}

type Result<T> = std::result::Result<T, Error>;
