//! What people see of a ledger: the inbox, the dashboard, and the report as HTML or CSV.
//!
//! Budgets come from the ledger's own counters. Totals over a period, and the search, come from an
//! [`Index`] that follows the journal. One set of scripts draws the served pages and the report.

mod arguments;
mod budgets;
mod calendar;
mod csv;
mod decision;
mod detail;
mod html;
mod inbox;
mod index;
mod keys;
mod report;
mod shorten;
mod span;
#[cfg(test)]
mod tests;
mod worst;

pub use budgets::{Bucket, Chart, Standing};
pub use detail::Detail;
pub use html::Page;
pub use inbox::{Card, Inbox};
pub use index::{Activity, Breakdown, Found, Index, Peaks, Search};
pub use keys::Keys;
pub use report::{Anchors, Piece, Report, Table};
pub use span::Span;
pub use worst::WorstDay;
