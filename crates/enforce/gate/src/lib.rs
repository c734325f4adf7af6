//! The one course of an action: hold, claim, run, close.
//!
//! Every way into outlay goes through a [`Gate`], and supplies only what is particular to it: a
//! [`Runner`] that says which constraints it can enforce, and the effect itself. The gate works on
//! any [`Authority`], so a ledger in this process and a server's behave alike. It decides nothing,
//! and knows no engine and no store.
//!
//! ```
//! use outlay_core_types::Request;
//! use outlay_gate::{Admission, Gate, Observation, Runner};
//! use outlay_protocol::Error;
//!
//! fn buy(gate: &Gate) -> Result<(), Error> {
//!     let request = Request::new().amount("0.25").counterparty("acme");
//!     match gate.admit(request, &Runner::new("the shop").one_off())? {
//!         Admission::Running(running) => {
//!             // Pay here, and then say what happened.
//!             running.close(Observation::applied())?;
//!         }
//!         Admission::Pending(review) => println!("{} waits for a person", review.id),
//!         Admission::Refused(refused) => println!("{refused}"),
//!     }
//!     Ok(())
//! }
//! ```

mod gate;
mod limits;
mod recorder;
mod refused;
mod runner;
mod running;

pub use gate::{Admission, Gate, fresh_id};
pub use limits::{Limit, Limits};
pub use outlay_protocol::Authority;
pub use outlay_protocol::effects::Observation;
pub use recorder::Unrecorded;
pub use refused::{Objection, Reason, Refused};
pub use runner::Runner;
pub use running::Running;
