//! `outlay import` where no tesoro is needed. `tests/tesoro/` has the rest.

use crate::support::{Sandbox, at};

#[test]
fn a_pack_that_cannot_be_read_names_its_place_and_leaves_nothing() {
    let packs = [
        ("{version: 1, rules: [], config: {treasury: {daily_usd: 010}}}", "octal"),
        ("{version: 1, rules: [{id: a, when: {vendor.age: 3}, then: REJECT}]}", "vendor.age"),
        ("{version: 1, rules: [{id: a, then: MAYBE}]}", "pack.yaml:1:"),
    ];
    for (pack, complaint) in packs {
        let sandbox = Sandbox::empty();
        sandbox.write("old/tesoro.yaml", "policy: pack.yaml");
        sandbox.write("old/pack.yaml", pack);
        sandbox.run(&["import", "tesoro", "old", "--dir", "new"]).exits(1).says(complaint);
        assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
    }
    Sandbox::empty().run(&["import", "tesoro", "."]).exits(1).says("not a tesoro directory");
}

#[test]
fn the_outside_sample_comes_over() {
    let Ok(shared) = std::env::var("OUTLAY_SHARED") else { return };
    let sandbox = Sandbox::empty();
    let sample = format!("{shared}/tesoro/sample");
    let report = sandbox.run(&["import", "tesoro", &sample, "--json"]).exits(0).json();
    let figures = ["lines", "payments", "paid", "holds"].map(|key| at(&report, key));
    assert_eq!(figures, ["52", "20", "3.340051", "2"]);
    sandbox.run(&["audit"]).exits(0);
}
