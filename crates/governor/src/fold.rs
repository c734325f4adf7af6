//! Narrowing and attribution.

use outlay_core_types::{Finding, Name, Verdict, control};

/// The most severe verdict among the findings, and the control to which it is attributed: the
/// first to reach it, unless `sanctions`, or else `freeze`, also did. `None` when no finding has
/// an opinion.
#[inline]
pub fn fold(findings: &[Finding]) -> Option<(Verdict, &Name)> {
    let dispositive = |control: &str| match control {
        control::SANCTIONS => 2u8,
        control::FREEZE => 1,
        _ => 0,
    };
    let opinions = findings.iter().filter_map(|finding| Some((finding.verdict?, &finding.control)));
    opinions.reduce(|standing, next| {
        let narrows = (next.0, dispositive(next.1)) > (standing.0, dispositive(standing.1));
        if narrows { next } else { standing }
    })
}
