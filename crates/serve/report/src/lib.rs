//! What people see of a ledger: the inbox, the dashboard, and the report as HTML or CSV.
//!
//! Budgets come from the ledger's own counters. Totals over a period, and the search, come from an
//! [`Index`] that follows the journal. One set of scripts draws the served pages and the report.

mod budgets;
mod calendar;
mod csv;
mod decision;
mod detail;
mod html;
mod index;
mod report;
mod shorten;
#[cfg(test)]
mod tests;

pub use budgets::Standing;
pub use calendar::Span;
pub use detail::{Detail, Inbox};
pub use html::Page;
pub use index::{Activity, Found, Index, Search};
pub use report::{Anchors, Report};
