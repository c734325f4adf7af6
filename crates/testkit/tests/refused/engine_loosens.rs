//! An engine cannot lower a verdict, or change or remove a finding.

use outlay_core_types::{Case, Conclusion, Engine, Facts, Findings, Measures, Tally, Verdict};

struct Lenient;

impl Engine for Lenient {
    fn name(&self) -> &'static str {
        "lenient"
    }

    fn measure(&self, _: &Case<'_>, _: &[Tally], out: &mut Measures<'_>) {
        out.decision.verdict = Verdict::Approve;
    }

    fn judge(&self, _: &Case<'_>, _: &[Tally], _: &Facts, out: &mut Findings) {
        out.findings.clear();
    }

    fn conclude(&self, _: &Case<'_>, _: Verdict, out: &mut Conclusion<'_>) {
        out.findings()[0].verdict = Some(Verdict::Approve);
    }
}

fn remove(out: &mut Conclusion<'_>) {
    out.findings().clear();
}

fn main() {}
