//! Runs every check on every bundle in a file.

use crate::{
    ActionReport, Derivation, Problem, Report, Status, course,
    derive::{self, Deriver, Policies},
    integrity,
    report::Examined,
    upstream,
};
use outlay_core_types::Engine;
use outlay_evidence::{Bundle, BundleError};
use outlay_ledger::Recorded;
use std::{cmp::Reverse, sync::Arc};

/// Verifies bundles.
#[derive(Clone, Default)]
pub struct Verifier {
    engines: Vec<Arc<dyn Engine>>,
}

/// A file about which nothing can be said: it is no bundle, a newer one, or beyond a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

impl Verifier {
    /// Re-derives decisions that were made with these custom engines. Each is picked by its name
    /// and version, so several versions of one may be given.
    pub fn with_engines(engines: Vec<Arc<dyn Engine>>) -> Self {
        Self { engines }
    }

    /// Checks the text of a bundle. [`Report::under`] adds a trust policy.
    pub fn verify(&self, text: &str) -> Result<Report, Unreadable> {
        let bundle: Bundle = match text.parse() {
            Ok(bundle) => bundle,
            Err(BundleError::Unreadable(cause)) => return Err(Unreadable(cause)),
            Err(malformed) => {
                let problem =
                    Problem { status: Status::Tampered, id: None, detail: malformed.to_string() };
                return Ok(Report { problems: vec![problem], ..Report::empty() });
            }
        };
        let mut deriver = Deriver::new(&self.engines);
        let (top, attached) = (open(&bundle), Vec::from_iter(bundle.attached().values().map(open)));
        let all = [&top].into_iter().chain(&attached);
        let shared: Vec<&Recorded> = all.flat_map(|(_, contents, _)| &contents.policies).collect();
        let shared = derive::policies(shared).0;
        let mut top = examine(&top, &shared, &mut deriver);
        let depths = upstream::link(&bundle, &mut top);
        let mut report = Report::empty();
        let mut finish = |Examined { action, problems }| {
            report.problems.extend(problems);
            ActionReport {
                depth: depths.get(&action.digest).copied().unwrap_or_default(),
                ..action
            }
        };
        report.action = Some(finish(top));
        report.upstream =
            attached.iter().map(|one| finish(examine(one, &shared, &mut deriver))).collect();
        report.upstream.sort_by_key(|action| Reverse((action.depth, action.at)));
        report.problems.sort_by_key(|problem| Reverse(problem.status));
        Ok(report)
    }
}

/// A bundle, the entries of it that could be read, and what has been found so far.
type Opened<'a> = (&'a Bundle, integrity::Contents, Examined);

fn open(bundle: &Bundle) -> Opened<'_> {
    let action = ActionReport {
        id: bundle.id().clone(),
        digest: bundle.digest(),
        derivation: Derivation::Rederived,
        ..ActionReport::default()
    };
    let mut out = Examined { action, problems: Vec::new() };
    let contents = integrity::check(bundle, &mut out);
    (bundle, contents, out)
}

/// `shared` has the policies of the whole file. A digest names each, so it matters not who holds it.
fn examine(
    (bundle, contents, found): &Opened<'_>,
    shared: &Policies<'_>,
    deriver: &mut Deriver<'_>,
) -> Examined {
    let mut out = found.clone();
    course::follow(&contents.entries, &mut out);
    let (own, false_entries) = derive::policies(&contents.policies);
    for seq in false_entries {
        out.fall_short(
            Derivation::Differs,
            format!("entry {seq} holds no policy that gives its digest"),
        );
    }
    deriver.check(
        &contents.entries,
        if bundle.shares_policies() { shared } else { &own },
        &mut out,
    );
    upstream::check_names(bundle, &contents.entries, &mut out);
    out
}

impl std::fmt::Debug for Verifier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Verifier").finish_non_exhaustive()
    }
}
