//! Blocking and awaiting callers in one queue.

use super::*;
use crate::{Code, Outlay, Request};
use std::thread;

fn with_limit(limit: u32) -> Outlay {
    let policy = format!(
        r#"{{"version": 1, "name": "p", "rules": [{{"id": "all", "when": {{}}, "then": "APPROVE"}}],
            "envelopes": {{"external": [{{"name": "all", "limit": {limit}, "window": "lifetime", "hard": true}}]}}}}"#
    );
    Outlay::in_memory(policy.parse().unwrap()).unwrap()
}

fn pay(id: &str) -> Command {
    Request::new().id(id).amount("1").into()
}

fn answer(pending: Pending) -> Result<Outcome, Error> {
    pending.wait(|| panic!("a caller that awaits never leads")).pop().unwrap()
}

struct Allow(bool);

impl Check for Allow {
    fn check_all(_: &mut Ledger, waiting: &[(&Self, &Command)]) -> Vec<Result<(), Error>> {
        let refusal = || Error::new(Code::Forbidden, format!("one of {}", waiting.len()));
        waiting.iter().map(|(allow, _)| allow.0.then_some(()).ok_or_else(refusal)).collect()
    }
}

struct Panics;

impl Check for Panics {
    fn check_all(_: &mut Ledger, _: &[(&Self, &Command)]) -> Vec<Result<(), Error>> {
        panic!("a check panics")
    }
}

#[test]
fn what_waits_shares_one_check_and_one_transaction_unless_it_is_withdrawn() {
    let (outlay, sizes) = (with_limit(100), Arc::new(Mutex::new(Vec::new())));
    let seen = sizes.clone();
    outlay.after_each_transaction(move |_, commands, _| lock(&seen).push(commands.len()));
    let [plain, allowed, refused] = outlay.with_ledger(|_| {
        assert!(outlay.submit(vec![pay("withdrawn")]).withdraw());
        drop(outlay.submit(vec![pay("dropped")]));
        [
            outlay.submit(vec![pay("plain"), Command::claim("plain")]),
            outlay.submit_checked(pay("allowed"), Allow(true)),
            outlay.submit_checked(pay("refused"), Allow(false)),
        ]
    });
    assert!(answer(plain).unwrap().into_action().unwrap().claimed);
    assert_eq!(answer(allowed).unwrap().into_action().unwrap().id, "allowed");
    assert_eq!(answer(refused).unwrap_err().message, "one of 2");
    assert_eq!(*lock(&sizes), [3]);
    for id in ["withdrawn", "dropped", "refused"] {
        assert_eq!(outlay.show(id).unwrap_err().code, Code::UnknownId);
    }
}

#[test]
fn what_has_run_cannot_be_withdrawn() {
    let outlay = with_limit(1);
    let pending = outlay.submit(vec![pay("a")]);
    outlay.show("a").unwrap();
    assert!(!pending.withdraw());
}

#[test]
fn a_panic_leaves_its_group_uncertain_and_the_next_one_runs() {
    let outlay = with_limit(1);
    assert_eq!(answer(outlay.submit_checked(pay("a"), Panics)).unwrap_err().code, Code::Uncertain);
    answer(outlay.submit(vec![pay("a")])).unwrap();
}

#[test]
fn blocking_and_awaiting_callers_get_their_own_answers_and_exactly_the_limit() {
    let outlay = &with_limit(150);
    let call = |caller: usize, turn: usize| {
        let id = format!("{caller}-{turn}");
        let answer = match (caller + turn) % 3 {
            0 => answer(outlay.submit(vec![pay(&id)])),
            _ => outlay.execute(pay(&id)),
        };
        let action = answer.unwrap().into_action().unwrap();
        assert_eq!(action.id, id.as_str());
        action.proceed
    };
    let granted: usize = thread::scope(|scope| {
        let start = |caller| scope.spawn(move || (0..25).filter(|&n| call(caller, n)).count());
        let callers: Vec<_> = (0..8).map(start).collect();
        callers.into_iter().map(|caller| caller.join().unwrap()).sum()
    });
    assert_eq!(granted, 150);
}

#[test]
fn the_committer_waits_for_half_of_all_callers_and_never_for_a_lone_one() {
    const FOR_EVER: Duration = Duration::from_secs(3600);
    let group = Group::new(Ledger::new(outlay_ledger::MemoryStore::default()));
    lock(&group.0.queue).is_led = true;
    let mut pending = vec![group.submit(vec![pay("a")], None)];
    assert!(group.0.wait_for_callers(1, FOR_EVER));
    thread::scope(|scope| {
        let committer = scope.spawn(|| group.0.wait_for_callers(9, FOR_EVER));
        while lock(&group.0.queue).awaited != Some(5) {
            thread::yield_now();
        }
        pending.extend((0..4).map(|_| group.submit(vec![pay("a")], None)));
        assert!(committer.join().unwrap());
    });
}
