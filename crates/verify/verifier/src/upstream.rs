//! The links between a bundle and those attached to it.

use crate::{Derivation, Status, report::Examined};
use outlay_core_types::Digest;
use outlay_evidence::Bundle;
use outlay_ledger::Recorded;
use std::collections::{BTreeMap, BTreeSet};

/// Checks that a bundle accounts for exactly the upstream actions that its request names.
pub(crate) fn check_names(bundle: &Bundle, entries: &[Recorded], out: &mut Examined) {
    let Some(request) = entries.first().and_then(|first| first.body.request()) else { return };
    let named: BTreeSet<_> = request.upstream.iter().collect();
    if bundle.upstream().keys().any(|id| !named.contains(id)) {
        out.fall_short(
            Derivation::Differs,
            "it has an upstream action that its request does not name",
        );
    }
    for id in named {
        if bundle.upstream().get(id).is_none_or(Option::is_none) {
            out.action.missing_upstream.push(id.clone());
            out.note(
                Status::Degraded,
                format!("the bundle of its upstream action {id:?} is not attached"),
            );
        }
    }
}

/// Checks that the attached bundles are exactly those that are linked to, and gives the length of
/// the longest path from each. Links are digests of content, so there is no cycle.
pub(crate) fn link(top: &Bundle, out: &mut Examined) -> BTreeMap<Digest, u64> {
    let attached =
        |digest: &Digest| top.attached().get(digest).filter(|one| one.digest() == *digest);
    let (mut depths, mut entered) = (BTreeMap::new(), BTreeSet::new());
    let mut stack = vec![top];
    while let Some(&bundle) = stack.last() {
        let links =
            bundle.upstream().iter().filter_map(|(id, digest)| Some((id, digest.as_ref()?)));
        if entered.insert(bundle.digest()) {
            for (id, digest) in links {
                match attached(digest).filter(|one| one.id() == id) {
                    Some(upstream) => stack.push(upstream),
                    None => out.note(
                        Status::Tampered,
                        format!("the attached bundle of {id:?} has been changed or removed"),
                    ),
                }
            }
        } else {
            if !depths.contains_key(&bundle.digest()) {
                let longest = links.filter_map(|(_, digest)| depths.get(digest)).max();
                depths.insert(bundle.digest(), longest.map_or(0, |depth: &u64| depth + 1));
            }
            stack.pop();
        }
    }
    let is_stray = |digest: &&Digest| **digest == top.digest() || !entered.contains(*digest);
    for digest in top.attached().keys().filter(is_stray) {
        out.note(Status::Tampered, format!("no signed link leads to the attached bundle {digest}"));
    }
    depths
}
