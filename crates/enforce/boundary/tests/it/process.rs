//! The process adapter. The command line's tests cover its streams and signals.

use crate::shop::Shop;
use outlay_boundary::{EffectState, Status, adapters::OnFailure, adapters::Process};
use outlay_core_types::{Json, Request};
use outlay_ledger::State;

fn command(shop: &Shop, argv: &[&str]) -> Request {
    let cwd = shop.folder.path().to_str().unwrap().into();
    Request::new()
        .amount("1")
        .args(Json::object([("argv", Json::array(argv.iter().copied())), ("cwd", cwd)]))
}

#[test]
fn arguments_stay_text() {
    let (shop, name) = (Shop::new(), "a b; touch $HOME");
    let request = command(&shop, &["touch", name]);
    let operation = shop.boundary.prepare(&Process::new("exec"), request.clone()).unwrap();
    let lines = Json::array(["touch 'a b; touch $HOME'"]);
    assert_eq!(operation.action().arg("command"), Some(&lines));
    assert!(shop.boundary.deliver(&Process::new("exec"), request).unwrap().is_applied());
    assert!(shop.folder.path().join(name).exists());
}

#[test]
fn how_a_command_ends_decides_its_hold() {
    for (argv, on_failure, state) in [
        (&["false"][..], OnFailure::Void, State::Voided),
        (&["false"], OnFailure::Settle, State::Settled),
        (&["false"], OnFailure::Hold, State::Held),
        (&["no-such-program"], OnFailure::Settle, State::Voided),
        (&["./ledger.db"], OnFailure::Settle, State::Voided),
        (&["sh", "-c", "kill -9 $$"], OnFailure::Void, State::Held),
    ] {
        let shop = Shop::new();
        let delivery = shop
            .boundary
            .deliver(&Process::new("exec").on_failure(on_failure), command(&shop, argv));
        assert_eq!(delivery.unwrap().outcome.state, Some(state), "{argv:?}");
    }
}

#[test]
fn a_time_out_is_unknown_and_a_limit_on_rows_refuses() {
    let shop = Shop::constrained(r#"{"timeout_seconds": 0.1}"#);
    let delivery =
        shop.boundary.deliver(&Process::new("exec"), command(&shop, &["sleep", "600"])).unwrap();
    assert_eq!(delivery.outcome.attempt.unwrap().state, EffectState::Unknown);

    let shop = Shop::constrained(r#"{"max_rows": 5}"#);
    let delivery =
        shop.boundary.deliver(&Process::new("exec"), command(&shop, &["touch", "ran"])).unwrap();
    assert_eq!(delivery.status, Status::Refused("this adapter cannot enforce max_rows".into()));
    assert!(!shop.folder.path().join("ran").exists());
}
