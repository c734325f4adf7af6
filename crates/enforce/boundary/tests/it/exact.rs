//! Exactly the authorized operation runs, once.

use crate::shop::{Shop, json, refund};
use outlay_boundary::{Boundary, Refusal, Scope, Status, adapters::*};
use outlay_core_types::{Action, Number, Resource, agent::Failure};
use outlay_ledger::{Code, State};
use std::sync::{Arc, Barrier, Mutex};

#[test]
fn an_approval_covers_one_operation_and_one_delivery() {
    let shop = Shop::new();
    let approved = || refund("110").id("r");
    assert_eq!(shop.boundary.deliver(&shop.refunds, approved()).unwrap().status, Status::Pending);
    shop.command(r#"{"approve": {"id": "r", "by": "olga"}}"#);

    for changed in [
        approved().amount("111"),
        approved().amount("109"),
        approved().counterparty("eve"),
        approved().asset("USD"),
        approved().agent("other"),
        approved().args(json(r#"{"order": 18}"#)),
        approved().target(Resource::new("path", "/elsewhere")),
    ] {
        assert_eq!(
            shop.boundary.deliver(&shop.refunds, changed).unwrap_err().code,
            Code::IdConflict
        );
    }
    let twice = approved().args(json(r#"{"order": 17, "count": 2}"#));
    assert_eq!(shop.boundary.deliver(&shop.refunds, twice).unwrap_err().code, Code::Invalid);
    let elsewhere = Refunds::create(&shop.folder.path().join("other.db")).unwrap();
    assert_eq!(shop.boundary.deliver(&elsewhere, approved()).unwrap_err().code, Code::IdConflict);
    let process = approved().args(json(r#"{"argv": ["true"]}"#));
    assert_eq!(
        shop.boundary.deliver(&Process::new("refund"), process).unwrap_err().code,
        Code::IdConflict
    );
    assert!(shop.paid().is_empty());

    let start = Barrier::new(2);
    let deliver = || {
        start.wait();
        shop.boundary.deliver(&shop.refunds, approved()).unwrap().status == Status::Duplicate
    };
    let duplicates =
        std::thread::scope(|s| [s.spawn(deliver), s.spawn(deliver)].map(|t| t.join().unwrap()));
    assert_ne!(duplicates[0], duplicates[1]);
    assert_eq!(shop.paid(), ["acme ada 17 110.000000"]);
    assert_eq!(shop.show("r").state, Some(State::Settled));
    shop.assert_audited();
}

#[test]
fn spelling_does_not_make_another_operation() {
    let shop = Shop::new();
    let mut atomic = refund("0");
    (atomic.amount, atomic.amount_atomic) = (None, Some(Number::from(50_000_000u64)));
    let first = shop.boundary.deliver(&shop.refunds, refund("50")).unwrap();
    for same in [refund("50.0"), refund("$50").args(json(r#"{"order": 17.0}"#)), atomic] {
        let again = shop.boundary.deliver(&shop.refunds, same).unwrap();
        assert_eq!(
            (&again.status, &again.outcome.attempt),
            (&Status::Duplicate, &first.outcome.attempt)
        );
        assert!(again.is_applied());
    }
    assert_eq!(shop.paid().len(), 1);
}

#[test]
fn two_proposals_for_one_refund_make_one_effect_unless_intent_keys_are_off() {
    let shop = Shop::new();
    assert!(shop.boundary.deliver(&shop.refunds, refund("50").id("a")).unwrap().is_applied());
    let other = || refund("49").counterparty(" ADA").args(json(r#"{"order": "17"}"#));
    let second = shop.boundary.deliver(&shop.refunds, other().id("b")).unwrap();
    assert!(matches!(&second.status, Status::Refused(why) if why.contains("\"a\"")), "{second:?}");
    assert_eq!((second.outcome.state, shop.paid().len()), (Some(State::Voided), 1));

    let rival = Boundary::new(Mutex::new(shop.ledger()), Scope::new("rival", "support"));
    assert!(rival.deliver(&shop.refunds, other().id("c")).unwrap().is_applied());
    let lenient = shop.boundary.clone().without_intent_keys();
    assert!(lenient.deliver(&shop.refunds, other().id("d")).unwrap().is_applied());
}

#[test]
fn the_scope_is_the_resolvers_word_at_the_moment_of_effect() {
    let shop = Shop::new();
    let employer = Arc::new(Mutex::new(Some("acme")));
    let known = employer.clone();
    let resolver = move |_: &Action| -> Result<Scope, Failure> {
        Ok(Scope::new(known.lock().unwrap().ok_or("nobody employs it")?, "support"))
    };
    let boundary = Boundary::new(Mutex::new(shop.ledger()), resolver);
    let claimed = refund("5").args(json(r#"{"order": 17, "boundary": {"institution": "bank"}}"#));
    assert!(
        boundary.deliver(&shop.refunds, claimed).unwrap_err().message.contains("not the caller")
    );
    assert_eq!(
        boundary.deliver(&shop.refunds, refund("5").tool("read")).unwrap_err().code,
        Code::Invalid
    );

    assert_eq!(
        boundary.deliver(&shop.refunds, refund("500").id("r")).unwrap().status,
        Status::Pending
    );
    shop.command(r#"{"approve": {"id": "r", "by": "olga"}}"#);
    for (now, code) in [(Some("bank"), Code::IdConflict), (None, Code::Invalid)] {
        *employer.lock().unwrap() = now;
        assert_eq!(boundary.deliver(&shop.refunds, refund("500").id("r")).unwrap_err().code, code);
    }
    assert!(shop.paid().is_empty());
}

#[test]
fn freeze_revocation_and_expiry_are_checked_again_at_the_moment_of_effect() {
    for change in [
        r#"{"freeze": {"reason": "incident"}}"#,
        r#"{"revoke_agent": {"agent": "bot"}}"#,
        r#"{"suspend_agent": {"agent": "bot"}}"#,
        r#"{"register_agent": {"agent": "bot", "expires": "2020-01-01T00:00:00Z"}}"#,
        r#"{"revoke_intent": {"intent": "help"}}"#,
    ] {
        let shop = Shop::new();
        shop.command(r#"{"register_agent": {"agent": "bot"}}"#);
        shop.command(
            r#"{"declare_intent": {"intent": "help", "agent": "bot", "purpose": "refunds"}}"#,
        );
        let deliver = || shop.boundary.deliver(&shop.refunds, refund("500").id("r")).unwrap();
        assert_eq!(deliver().status, Status::Pending);
        shop.command(r#"{"approve": {"id": "r", "by": "olga"}}"#);
        shop.command(change);
        let stopped = deliver();
        assert!(matches!(stopped.status, Status::Stopped(_)), "{change}: {stopped:?}");
        assert_eq!((stopped.outcome.state, stopped.outcome.proceed), (Some(State::Held), false));
        assert!(shop.paid().is_empty());
    }
}

#[test]
fn a_reused_attempt_id_has_no_effect() {
    let shop = Shop::new();
    assert!(
        shop.boundary.deliver_as("t1", &shop.refunds, refund("5").id("a")).unwrap().is_applied()
    );
    let next = || refund("6").id("b").args(json(r#"{"order": 18}"#));
    assert_eq!(
        shop.boundary.deliver_as("t1", &shop.refunds, next()).unwrap_err().code,
        Code::IdConflict
    );
    assert_eq!(shop.paid().len(), 1);
    assert!(shop.boundary.deliver_as("t2", &shop.refunds, next()).unwrap().is_applied());
    assert_eq!(shop.show("a").attempt.unwrap().id, "t1");
}

#[test]
fn constraints_admit_a_refund_or_refuse_it() {
    for (constraints, admitted) in [
        (
            r#"{"max_rows": 1, "max_size_mb": 0.000013, "timeout_seconds": 600, "audit_required": true}"#,
            true,
        ),
        (r#"{"max_rows": 0}"#, false),
        (r#"{"max_size_mb": 0.000012}"#, false),
        (r#"{"timeout_seconds": 0}"#, false),
    ] {
        let shop = Shop::constrained(constraints);
        let delivery = shop.boundary.deliver(&shop.refunds, refund("5")).unwrap();
        let refusal = delivery.outcome.attempt.unwrap().refusal;
        assert_eq!(
            (shop.paid().len() == 1, refusal),
            (admitted, (!admitted).then_some(Refusal::Constraint))
        );
    }
}

#[test]
fn a_bad_amount_and_a_dry_run_have_no_effect() {
    let shop = Shop::new();
    for request in [refund("-1"), refund("NaN"), refund("5").dry_run()] {
        let delivery = shop.boundary.deliver(&shop.refunds, request).unwrap();
        assert!(matches!(delivery.status, Status::Refused(_)), "{delivery:?}");
    }
    assert!(shop.paid().is_empty());
}
