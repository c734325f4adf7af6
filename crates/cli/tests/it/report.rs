//! `outlay report`: its files, and what it leaves alone.

use crate::support::{Sandbox, at};

fn with_a_payment() -> Sandbox {
    let sandbox = Sandbox::with_policy(
        "version: 1\nname: '<b>'\nenvelopes: {external: [{name: none, limit: 0, window: day}]}",
    );
    sandbox.run(&["authorize", "--amount", "2", "--counterparty", "</script>"]).exits(2);
    sandbox
}

#[test]
fn an_unset_limit_is_absent_and_a_limit_of_zero_is_zero() {
    (with_a_payment().run(&["report", "--out", "-", "--table", "budgets"]).exits(0))
        .says("external,none,day,all,,0,money,0.000000,0.000000,0.000000\r\n")
        .says("internal,,,,,,money,absent,absent,absent\r\n");
}

#[test]
fn no_text_ends_an_element_of_the_page() {
    let html = with_a_payment().run(&["report", "--out", "-"]).exits(0).stdout;
    assert_eq!((html.matches("</script>").count(), html.matches("<b>").count()), (2, 0));
}

#[test]
fn it_replaces_a_report_and_nothing_else() {
    let sandbox = with_a_payment();
    for out in ["r.html", "r.html", "r.CSV", "r.CSV"] {
        assert_eq!(
            at(&sandbox.run(&["report", "--out", out, "--json"]).exits(0).json(), "entries"),
            "2"
        );
    }
    assert!(
        std::fs::read_to_string(sandbox.path("r.CSV")).unwrap().starts_with("\u{feff}entry,id,")
    );
    for out in ["policy.yaml", ".outlay/ledger.db", ".outlay"] {
        sandbox.run(&["report", "--out", out]).exits(1).says("is not a report");
    }
    sandbox.run(&["report", "--out", "nowhere/r.html"]).exits(1).says("nowhere/r.html");
    sandbox.run(&["report", "--out", "r.html", "--days", "0"]).exits(1).says("from 1 to 3660");
    sandbox.run(&["audit"]).exits(0);
}

#[test]
fn a_period_or_key_that_cannot_be_meant_is_refused_by_name() {
    let sandbox = with_a_payment();
    for (flags, why) in [
        ("--month 2026-13", "not a month"),
        ("--from 2026-02-30", "not a date"),
        ("--from 2026-02-03T10:00", "not a date"),
        ("--from 2026-11-09 --to 2026-11-03", "before it begins"),
        ("--by purpose", "labels.NAME"),
        ("--by team,team", "named twice"),
        ("--by team --table decisions", "--table spend"),
        ("--month 2026-11 --table budgets", "how they stand now"),
    ] {
        sandbox
            .run(&Vec::from_iter(["report"].into_iter().chain(flags.split(' '))))
            .exits(1)
            .says(why);
    }
    sandbox.run(&["report", "--month", "2026-11", "--days", "3"]).exits(4).says("cannot be used");
    assert!(!sandbox.path("report.html").exists());
}

#[test]
fn spend_goes_to_the_screen_or_replaces_an_earlier_table() {
    let sandbox =
        Sandbox::with_policy("version: 1\nname: p\nrules: [{id: all, when: {}, then: APPROVE}]");
    sandbox.run(&["authorize", "--amount", "2", "--label", "customer=-acme"]).exits(0);
    (sandbox.run(&["report", "--table", "spend", "--by", "team,labels.customer"]).exits(0))
        .says("team,labels.customer,channel,spent,actions,tokens,")
        .says("\r\n,'-acme,external,2.000000,1,0,0,0\r\n");
    for by in ["agent", "team"] {
        sandbox.run(&["report", "--by", by, "--out", "spend.csv"]).exits(0);
    }
    sandbox.run(&["report", "--month", "2020-02"]).exits(0).says("Wrote report.html");
}
