//! Cedar decides, and a budget and the audit stand around it.

use cedar_engine::Cedar;
use outlay::types::Setting;
use outlay::{Command, Engine, Home, Json, Request, Verdict};

#[test]
fn it_keeps_the_laws() {
    let settings = Json::object([(
        "policies",
        "permit (principal, action, resource) when { context has amount };".into(),
    )]);
    let engine = Cedar::default().configure(&Setting::root(&settings)).unwrap().unwrap();
    outlay_testkit::Check::new(&*engine).cases(100).run().assert_passed();
}

#[test]
fn cedar_approves_within_a_budget_and_the_audit_derives_it_again() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::init_with(&folder, include_str!("../policy.yaml"))
        .unwrap()
        .with_engine(Cedar::default());
    let outlay = home.open().unwrap();
    let register =
        Command::from_parts("register_agent", r#"{"agent": "buyer", "team": "purchasing"}"#);
    outlay.execute(register.unwrap()).unwrap();
    let pay = |request: Request| {
        let outcome = outlay.authorize(request.tool("pay")).unwrap();
        (outcome.verdict, outcome.control.to_string(), outcome.reason().to_owned())
    };
    let buyer = || Request::new().agent("buyer").counterparty("acme");
    let by_cedar = |verdict, reason: &str| (verdict, "cedar".into(), reason.into());

    assert_eq!(pay(buyer().amount("30")), by_cedar(Verdict::Approve, "buyers-pay permits it"));
    assert_eq!(pay(buyer().amount("30")).1, "treasury");
    assert_eq!(
        pay(buyer().amount("1").counterparty("Initech")),
        by_cedar(Verdict::Reject, "never-initech forbids it")
    );
    assert_eq!(
        pay(buyer().amount("1").agent("intern")),
        by_cedar(Verdict::Reject, "no Cedar policy permits it")
    );
    assert_eq!(pay(buyer()), by_cedar(Verdict::Reject, "Cedar could not evaluate its policies"));

    let audit = home.audit().unwrap();
    assert_eq!((audit.valid, audit.rederived, audit.not_rederived), (true, 5, 0));
}
