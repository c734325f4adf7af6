//! A seeded simulation of the ledger, in the manner of TigerBeetle's.
//!
//! One seed draws an episode: policies, commands in batches over several connections, clock jumps
//! both ways around daylight-saving changes, restarts, storage faults, a store that goes back and
//! readers with wrong clocks. Each answer is compared with a naive model that scans its whole history, and the journal is audited at the end.

#![allow(missing_docs, reason = "it is not published")]
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "a panic is a failed simulation, and its seed is printed"
)]

mod alert;
mod dice;
mod episode;
mod faults;
mod grant;
mod judge;
mod model;
mod op;
mod plan;
mod year;

pub use dice::Dice;
pub use episode::{Coverage, run_episode};
pub use year::{Year, run_year};
