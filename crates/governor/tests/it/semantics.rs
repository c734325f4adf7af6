//! Runs the vectors in `tests/semantics/`, which has a file for each [`Change`].
//!
//! A vector has a `policy` and a `request`, and may have a `standing`, and a `tally` that answers
//! every need. `before` and `after` give members of the decision without the change and with it.

use outlay_core_types::{Action, Change, Json, Keyword, Semantics, Standing, Tally, Timestamp};
use outlay_governor::Governor;
use std::convert::Infallible;

fn check(vector: &Json, semantics: Semantics, expected: &Json) {
    let about = format!("{} under semantics {semantics}", vector.get("about").unwrap());
    let loaded = Governor::builder().under(semantics).load(vector.get("policy").unwrap());
    let governor = loaded.unwrap();
    let again = Governor::builder().under(semantics).load(governor.document()).unwrap();
    assert_eq!(again.digest(), governor.digest(), "{about}");
    let action = Action::under(&vector.get("request").unwrap().decode().unwrap(), semantics);
    let standing: Standing =
        vector.get("standing").map(|s| s.decode().unwrap()).unwrap_or_default();
    let tally: Tally = vector.get("tally").map(|t| t.decode().unwrap()).unwrap_or_default();
    let now = Timestamp::EPOCH;
    let Ok(snapshot) = governor.snapshot(standing, &action, now, |_| Ok::<_, Infallible>(tally));
    let decision = Json::encode(governor.decide(&snapshot, &action, now).decision()).unwrap();
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(decision.get(key).unwrap_or(&Json::Null), value, "{key} of {about}");
    }
}

#[test]
fn each_change_has_vectors_that_show_both_sides_of_it() {
    // These are no part of a decision, and the ledger's own tests show both sides of them.
    let of_the_ledger = [Change::AlertsOnce, Change::EndedIntentsLeftOut, Change::ClaimsArePaced];
    for change in Change::ALL.iter().filter(|change| !of_the_ledger.contains(change)) {
        let path = format!("{}/tests/semantics/{change}.json", env!("CARGO_MANIFEST_DIR"));
        let vectors: Json = std::fs::read_to_string(&path).expect(&path).parse().unwrap();
        let vectors = vectors.as_array().unwrap();
        assert!(vectors.iter().any(|vector| vector.get("before") != vector.get("after")), "{path}");
        let before = Semantics::try_from(change.since().number() - 1).unwrap();
        for vector in vectors {
            check(vector, before, vector.get("before").unwrap());
            check(vector, change.since(), vector.get("after").unwrap());
        }
    }
}

#[test]
fn a_policy_has_one_digest_under_every_version() {
    let digest =
        |semantics| Governor::builder().under(semantics).load(&super::policy()).unwrap().digest();
    assert_eq!(digest(Semantics::V1), digest(Semantics::CURRENT));
}
