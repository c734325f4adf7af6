//! The execution boundary: runs exactly the operation that was authorized, at most once.
//!
//! This is enforcement inside an application, not an operating-system sandbox. Code that can reach
//! a destination by another way is not stopped.
//!
//! ```
//! use outlay_boundary::{Boundary, Scope, Status, adapters::Process};
//! use outlay_core_types::{Json, Request};
//! use outlay_ledger::{Command, Ledger, MemoryStore};
//!
//! let mut ledger = Ledger::new(MemoryStore::default());
//! let policy = r#"{"version": 1, "name": "demo", "rules": [{"id": "all", "when": {}, "then": "APPROVE"}]}"#;
//! ledger.execute(Command::apply(policy.parse()?))?;
//! let boundary = Boundary::new(std::sync::Mutex::new(ledger), Scope::new("acme", "reports"));
//!
//! let request = Request::new().amount("2").args(Json::object([("argv", Json::array(["true"]))]));
//! assert!(boundary.deliver(&Process::new("exec"), request.clone())?.is_applied());
//! assert_eq!(boundary.deliver(&Process::new("exec"), request)?.status, Status::Duplicate);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adapter;
pub mod adapters;
mod boundary;
mod delivery;
mod export;
mod operation;
mod reconcile;

pub use adapter::{Adapter, Dispatch, Inquiry};
pub use boundary::Boundary;
pub use delivery::{Delivery, Status};
pub use export::Export;
pub use operation::{Operation, Resolver, Scope};
pub use outlay_gate::{Authority, Limit, Limits};
pub use outlay_ledger::effects::{Attempt, EffectState, Observation, Refusal, Source};
pub use reconcile::{Reconciled, Unresolved};
