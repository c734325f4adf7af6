//! Narrowing and attribution.

use outlay_core_types::{Finding, Name, Verdict, control};

/// The controls that take the attribution whenever they have an opinion, in order of precedence.
pub const DISPOSITIVE: [&str; 2] = [control::SANCTIONS, control::FREEZE];

/// The most severe verdict among the findings, and the control to which it is attributed: the
/// first to reach it, unless one of [`DISPOSITIVE`] has an opinion. `None` when no finding has one.
#[inline]
pub fn fold(findings: &[Finding]) -> Option<(Verdict, &Name)> {
    fold_with(findings, &DISPOSITIVE)
}

/// [`fold`], with another list of dispositive controls.
#[inline]
pub fn fold_with<'a>(findings: &'a [Finding], dispositive: &[&str]) -> Option<(Verdict, &'a Name)> {
    let rank = |control: &str| dispositive.iter().rev().position(|name| *name == control);
    let opinions = findings.iter().filter_map(|finding| Some((finding.verdict?, &finding.control)));
    opinions.reduce(|standing, next| {
        let takes_over = (rank(next.1), next.0) > (rank(standing.1), standing.0);
        (standing.0.max(next.0), if takes_over { next.1 } else { standing.1 })
    })
}
