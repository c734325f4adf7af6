//! Narrowing and attribution.

use outlay_core_types::{Finding, Name, Panel, Verdict, attribute};

/// The controls that take the attribution whenever they have an opinion, in order of precedence.
/// A policy may declare more.
pub const DISPOSITIVE: [&str; 2] = Panel::DISPOSITIVE;

/// The most severe verdict among the findings, and the control to which it is attributed: the
/// first to reach it, unless one of [`DISPOSITIVE`] has an opinion. `None` when no finding has one.
#[inline]
pub fn fold(findings: &[Finding]) -> Option<(Verdict, &Name)> {
    attribute(findings, &DISPOSITIVE)
}
