//! The versioned export.

use crate::shop::{Shop, json, refund};
use outlay_boundary::{Export, adapters::OnFailure, adapters::Process};
use outlay_core_types::{Digest, Domain, Json, Request};

#[test]
fn the_export_tells_each_operation_from_request_to_effect() {
    let shop = Shop::new();
    for id in ["paid", "again"] {
        drop(shop.boundary.deliver(&shop.refunds, refund("50").id(id).purpose("late")).unwrap());
    }
    let doubtful = Request::new().id("doubt").amount("3").args(json(r#"{"argv": ["false"]}"#));
    drop(
        shop.boundary.deliver(&Process::new("exec").on_failure(OnFailure::Hold), doubtful).unwrap(),
    );

    let mut ledger = shop.ledger();
    let export = Export::new(&mut ledger).unwrap();
    shop.boundary.resolve("doubt", "olga", outlay_boundary::Observation::applied()).unwrap();
    let records: Vec<Json> = export.map(Result::unwrap).collect();
    let brief = |record: &Json| {
        let words =
            ["type", "action", "state", "amount", "refusal"].map(|key| record.get(key)?.as_str());
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        records.iter().map(brief).collect::<Vec<_>>(),
        [
            "header",
            "operation paid",
            "attempt paid applied",
            "observation paid applied 50.000000",
            "effect paid applied 50.000000",
            "operation again",
            "attempt again absent intent-taken",
            "operation doubt",
            "attempt doubt unknown",
            "observation doubt unknown",
            "end",
        ]
    );
    assert_eq!(records[0].get("version"), Some(&json("1")));
    let effect =
        Digest::of_json(Domain::new("outlay/effect/v1"), records[1].get("request").unwrap());
    assert_eq!(records[4].get("effect"), Some(&effect.to_string().into()));
}
