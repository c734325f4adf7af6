//! The vocabulary of outlay, and the contract that an engine implements.
//!
//! A [`Request`] becomes an [`Action`]. Each [`Engine`] asks for [`Tally`]s, publishes [`Facts`]
//! and adds [`Finding`]s; the most severe [`Verdict`] among them makes the [`Decision`]. A
//! [`Panel`] takes engines through those steps, and [`Standalone`] adds counters in memory.
//!
//! Nothing here reads a clock, a file or a random number, and nothing is a float.
//!
//! Stored types declare their fields in alphabetical order, so that `serde_json` writes them as
//! canonical [`Json`] directly.

#![no_std]
#![forbid(unsafe_code)]
#![deny(clippy::arithmetic_side_effects, clippy::float_arithmetic, clippy::as_conversions)]

extern crate alloc;

pub mod agent;

mod action;
mod alone;
mod amount;
mod calendar;
mod constraints;
mod counters;
mod decision;
mod decode;
mod engine;
mod envelope;
mod facts;
mod filter;
mod finding;
mod fixed;
mod glob;
mod grant;
mod hash;
mod invisible;
mod json;
mod key;
mod labels;
mod meter;
mod name;
mod number;
mod output;
mod panel;
mod reading;
mod registry;
mod request;
mod resource;
#[cfg(feature = "schema")]
mod schema;
mod semantics;
mod setting;
mod snapshot;
mod standalone;
mod steps;
mod text;
mod thresholds;
mod time;

pub use action::{Action, Channel, Risk};
pub use agent::Budget;
pub use alone::{Opinion, run_alone};
pub use amount::{Amount, AmountError};
pub use calendar::{LocalTime, Weekday, Window, Zone};
pub use constraints::Constraints;
pub use decision::{Decision, Edit, Review};
pub use decode::{DecodeError, Decoded, unmarked};
pub use engine::{Case, Configured, Engine};
pub use envelope::{EnvelopeReading, Quantity};
pub use facts::{FactSpec, Facts};
pub use filter::Filter;
pub use finding::{Finding, Mode, ObservedVerdict, Verdict, control};
pub use fixed::{Fixed, FixedError};
pub use glob::Glob;
pub use grant::BudgetGrant;
pub use hash::{Digest, DigestError, Domain};
pub use invisible::{is_invisible, is_unprintable};
pub use json::{Json, JsonError};
pub use key::Key;
pub use labels::{
    Labels, Quantities, check_label_name, check_labels, check_quantities, named_once,
};
pub use meter::{Event, Meter, MeterId, Need, Needs, Per, Sum, Tally};
pub use name::Name;
pub use number::{Number, NumberError};
pub use output::{Conclusion, Findings, Measures};
pub use panel::{Panel, PanelError, attribute};
pub use reading::{Reading, ReadingState, Value, ValueKind};
pub use registry::{Agent, AgentStatus, Grant, Intent, Standing};
pub use request::{AmountText, Claim, Request, RequestError, amount_text};
pub use resource::{Resource, fold, fold_case, normalize};
pub use semantics::{Change, Semantics, UnknownSemantics};
pub use setting::{Setting, SettingError};
pub use snapshot::{Advice, Snapshot};
pub use standalone::{Standalone, Ticket, WrongStep};
pub use steps::{Role, Steps};
pub use text::{Keyword, KeywordError, is_default};
pub use thresholds::Thresholds;
pub use time::{Duration, TimeError, Timestamp};
